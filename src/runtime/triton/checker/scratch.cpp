// The arrays through which `tl.gather`, `tl.histogram` and printing pass their elements.
#include "runtime/cuda_sim/steps.h"
#include "runtime/triton/checker/launch.h"
#include "support/errors.h"

namespace iron::device::triton_checker {
namespace {

// The importer masks every index that the author chose.
std::uint32_t place_in(const Tile& array, Word index) {
  if (index >= array.count) throw internal_error("a program's own array has no element {}", index);
  return static_cast<std::uint32_t>(index);
}

}  // namespace

void make_scratch(Program& program, const Step& step) {
  Held array = program.pool->make(static_cast<std::uint32_t>(step.op->attributes.length));
  std::fill_n(array->words(), array->count, 0);
  array->seal();
  program.define(step, std::move(array));
}

void set_variable(Program& program, const Step& step) {
  program.values[step.op->array()] = program.operand(step, 2);
}

void read_scratch(Program& program, const Step& step) {
  const bool is_masked = step.op->code == ir::Opcode::gather;
  const Held array = program.operand(step, 0);
  const Held indices = program.operand(step, 1);
  const Held mask = is_masked ? program.operand(step, 2) : program.pool->scalar(1);
  const Held other = is_masked ? program.operand(step, 3) : mask;
  Held result = program.pool->make(step.count);
  for (std::uint32_t k = 0; k < step.count; ++k) {
    const bool reads = (*mask)[k] != 0;
    const Tile& from = reads ? *array : *other;
    const std::uint32_t place = reads ? place_in(from, (*indices)[k]) : k;
    result->words()[k] = from[place];
    result->set_origin(
        k, std::max({from.origin(place), mask->origin(k), reads ? indices->origin(k) : 0}));
  }
  result->seal();
  program.define(step, std::move(result));
}

void write_scratch(Program& program, const Step& step) {
  const Held array = program.operand(step, 0);
  const Held indices = program.operand(step, 1);
  const Held values = program.operand(step, 2);
  const Held mask = program.operand(step, 3);
  for (std::uint32_t k = 0; k < step.count; ++k) {
    if ((*mask)[k] == 0) continue;
    const std::uint32_t place = place_in(*array, (*indices)[k]);
    array->words()[place] = (*values)[k];
    array->set_origin(place, values->origin(k));
  }
}

// An undefined number might have gone to any bin.
void update_scratch(Program& program, const Step& step) {
  const DType dtype = program.launch->code().function().dtype(step.op->array());
  const Held array = program.operand(step, 0);
  const Held indices = program.operand(step, 1);
  const Held values = program.operand(step, 2);
  const Held expected = program.operand(step, 3);
  const Held mask = program.operand(step, 4);
  Held result = program.pool->make(step.count);
  Origin spoiler = 0;
  for (std::uint32_t k = 0; k < step.count; ++k) {
    result->words()[k] = 0;
    spoiler = std::max(spoiler, mask->origin(k));
    if ((*mask)[k] == 0) continue;
    spoiler = std::max({spoiler, indices->origin(k), values->origin(k)});
    Word& element = array->words()[place_in(*array, (*indices)[k])];
    result->words()[k] = element;
    element = cuda_sim::atomic_result(step.lanes.code, dtype, element, (*values)[k], (*expected)[k])
                  .value_or(element);
  }
  if (spoiler != 0) array->origins.assign(array->count, spoiler);
  result->seal();
  program.define(step, std::move(result));
}

}  // namespace iron::device::triton_checker
