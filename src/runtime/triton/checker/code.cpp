#include "runtime/triton/checker/code.h"

#include <bit>
#include <ranges>

#include "compiler/ir/shapes/combiner.h"
#include "compiler/ir/shapes/index_map.h"
#include "compiler/ir/tiles.h"
#include "compiler/ir/walk.h"
#include "compiler/scalar/inline_ptx.h"
#include "runtime/cuda_sim/steps.h"
#include "support/errors.h"

namespace iron::device::triton_checker {
namespace {

using ir::Op;
using ir::Opcode;
using ir::ValueId;

StepFunction* function_for(const ir::Function& function, const Op& op) {
  using enum Opcode;
  const auto is_tensor = [&] { return function.space(op.array()) == ir::Space::device; };
  switch (op.code) {
    case if_else: return take_branch;
    case for_range:
    case loop: return enter_loop;
    case print: return print_line;
    case trap: return fail_assertion;
    case broadcast:
    case transpose:
    case rearrange: return move_elements;
    case tile_index: return count_places;
    case tile_scan: return scan_tiles;
    case dot: return multiply_tiles;
    case fence: return pass_fence;
    case alloc: return make_scratch;
    case load: return function.space(op.array()) == ir::Space::local ? move_elements : read_scratch;
    case store: return set_variable;
    case gather: return is_tensor() ? load_tile : read_scratch;
    case scatter: return is_tensor() ? store_tile : write_scratch;
    case scatter_atomic: return is_tensor() ? update_tile : update_scratch;
    case inline_ptx: throw passes::ptx_refusal(op);
    default: break;
  }
  if (ir::reduces_tile(op.code)) return reduce_tiles;
  if (ir::form_of(op.code) == ir::Form::position) return give_position;
  if (ir::is_elementwise(op.code)) return compute_elements;
  throw internal_error("{}: sim cannot run the op {}", to_string(op.line), ir::info(op.code).name);
}

// Returns the places of a strided array, row after row.
Table places_of(const ir::Digits& digits) {
  Table places{0};
  for (const ir::Digit& digit : digits) {
    Table longer(places.size() * digit.size);
    std::uint32_t* next = longer.data();
    for (const std::uint32_t place : places) {
      for (std::uint32_t k = 0; k < digit.size; ++k) *next++ = place + (k * digit.stride);
    }
    places = std::move(longer);
  }
  return places;
}

// With its bits reversed, an axis has neighbours half its length apart, at every level of a tree.
ir::Digits with_bits_reversed(const ir::Digits& axes) {
  ir::Digits bits;
  for (const ir::Digit& axis : std::views::reverse(axes)) {
    if (!std::has_single_bit(axis.size))
      throw usage_error("a side of a tensor is a power of 2, and not {}", axis.size);
    for (std::uint32_t bit = 1; bit < axis.size; bit *= 2) bits.push_back({2, bit * axis.stride});
  }
  return bits;
}

class StepMaker {
 public:
  explicit StepMaker(Code& code)
      : code_(&code),
        function_(&code.function()),
        definitions_(ir::find_definitions(*function_)),
        is_combined_(function_->values.size()) {}

  Steps steps_of(const ir::Block& block) {
    Steps steps;
    for (const Op& op : block.ops) {
      const bool is_in_combiner =
          op.code == Opcode::combiner_input ||
          (ir::is_elementwise(op.code) &&
           std::ranges::any_of(op.operands, [&](ValueId value) { return is_combined_[value]; }));
      if (is_in_combiner) {
        is_combined_[op.result()] = true;
      } else {
        steps.push_back(step_of(op));
      }
    }
    find_deaths(block, steps);
    return steps;
  }

 private:
  std::uint32_t count_of(ValueId value) const {
    return std::max(function_->shape(value).elements(), 1U);
  }

  const Table* kept(Table table, std::uint32_t source_count) {
    if (source_count == 1 || (table.size() == source_count && std::ranges::is_sorted(table) &&
                              std::ranges::adjacent_find(table) == table.end()))
      return nullptr;
    return &*code_->tables.insert(std::move(table)).first;
  }

  const Table* broadcasting(ir::Shape own, ir::Shape whole) {
    if (own.elements() <= 1 || own.elements() == whole.elements()) return nullptr;
    const auto [known, is_new] = broadcasts_.try_emplace({own, whole});
    if (is_new) {
      const auto map = ir::StridedMap::broadcasting(own.sides(whole.rank()), whole.sides());
      known->second = kept(places_of(map.digits), own.elements());
    }
    return known->second;
  }

  void broadcast_operands(Step& step, ir::Shape whole) {
    step.count = std::max(whole.elements(), 1U);
    for (std::size_t k = 0; k < step.tables.size(); ++k)
      step.tables[k] = broadcasting(function_->shape(step.op->operands[k]), whole);
  }

  void plan_move(Step& step) {
    const Op& op = *step.op;
    if (op.code == Opcode::broadcast)
      return broadcast_operands(step, function_->shape(op.result()));
    const ir::IndexMap map = ir::IndexMap::of(*function_, op);
    if (map.is_identity() && step.count == count_of(op.operands[0])) return;
    Table table(step.count);
    for (std::uint32_t k = 0; k < step.count; ++k) table[k] = map.wrapped(k);
    step.tables[0] = kept(std::move(table), count_of(op.operands[0]));
  }

  static void set_lanes(Step& step, Opcode code, DType operand, DType result) {
    step.lanes = {
        .step = nullptr, .code = code, .operand = operand, .result = result, .op = step.op};
    step.lanes.compute = cuda_sim::lane_function_for(step.lanes);
  }

  // A value's number is greater than its operands'.
  Steps combiner_of(const Op& op) {
    std::set<ValueId> needed;
    const auto combined = std::span(op.operands).subspan(op.results.size());
    for (std::vector<ValueId> waiting(combined.begin(), combined.end()); !waiting.empty();) {
      const ValueId value = waiting.back();
      waiting.pop_back();
      if (is_combined_[value] && needed.insert(value).second)
        std::ranges::copy(definitions_[value]->operands, std::back_inserter(waiting));
    }
    Steps steps;
    for (const ValueId value : needed) {
      const Op& inner = *definitions_[value];
      steps.push_back(inner.code == Opcode::combiner_input ? Step{&inner} : step_of(inner));
    }
    return steps;
  }

  void plan_product(Step& step) {
    const Op& op = *step.op;
    const auto batches = [&](ValueId tile) { return function_->shape(tile).batches; };
    if (batches(op.operands[0]) != batches(op.operands[1]))
      throw error_at(op.line, "tt.dot needs as many matrices on each side");
    step.tables[2] = broadcasting(function_->shape(op.operands[2]), function_->shape(op.result()));
  }

  void plan_combining(Step& step) {
    const Op& op = *step.op;
    const ir::Sides sides = function_->shape(op.operands[0]).sides();
    const ir::Sides result = function_->shape(op.result()).sides(sides.size());
    const bool scans = op.code == Opcode::tile_scan;
    const ir::Digits axes = ir::StridedMap::reading(sides).digits;
    ir::Digits along;
    ir::Digits across;
    for (std::size_t axis = 0; axis < sides.size(); ++axis) {
      const bool is_combined = scans ? axis == op.attributes.axis : result[axis] == 1;
      (is_combined ? along : across).push_back(axes[axis]);
      if (is_combined) step.length *= sides[axis];
    }
    if (!scans) along = with_bits_reversed(along);
    along.insert(along.end(), across.begin(), across.end());
    Table table = places_of(along);
    if (op.attributes.is_reversed) std::ranges::reverse(table);
    const auto count = static_cast<std::uint32_t>(table.size());
    if (scans) {
      Table back(count);
      for (std::uint32_t k = 0; k < count; ++k) back[table[k]] = k;
      step.back = kept(std::move(back), count);
    }
    std::fill_n(step.tables.begin(), op.results.size(), kept(std::move(table), count));

    const DType dtype = function_->dtype(op.result());
    if (op.code == Opcode::tile_sum) return set_lanes(step, Opcode::add, dtype, dtype);
    if (op.code == Opcode::tile_max) return set_lanes(step, Opcode::max, dtype, dtype);
    if (op.code == Opcode::tile_min) return set_lanes(step, Opcode::min, dtype, dtype);
    step.blocks.push_back(combiner_of(op));
  }

  std::uint32_t site_of(SourceLine line) {
    const auto [place, is_new] = sites_.try_emplace({line.file, line.line}, code_->sites.size());
    if (is_new) code_->sites.push_back({{line.file, line.line}});
    return static_cast<std::uint32_t>(place->second);
  }

  Step step_of(const Op& op) {
    Step step{&op, function_for(*function_, op),
              static_cast<std::uint32_t>(code_->step_sites.size()),
              site_of(op.line.line != 0 ? op.line : function_->line)};
    code_->step_sites.push_back(step.site);
    step.tables.resize(op.operands.size());
    if (!op.results.empty()) step.count = count_of(op.result());
    code_->has_fence = code_->has_fence || op.code == Opcode::fence;
    const ir::Form form = ir::form_of(op.code);
    if (step.run == compute_elements) {
      broadcast_operands(step, function_->shape(op.result()));
      set_lanes(step, ir::exact_kin(op.code), function_->dtype(op.operands.back()),
                function_->dtype(op.result()));
    } else if (step.run == move_elements && op.code != Opcode::load) {
      plan_move(step);
    } else if (step.run == reduce_tiles || step.run == scan_tiles) {
      plan_combining(step);
    } else if (form == ir::Form::tile_load || form == ir::Form::tile_store) {
      broadcast_operands(step, function_->shape(op.index()));
      if (op.code == Opcode::scatter_atomic) step.lanes.code = ir::opcode_named(op.text);
    } else if (op.code == Opcode::dot) {
      plan_product(step);
    }
    for (const ir::Block& block : op.blocks) step.blocks.push_back(steps_of(block));
    return step;
  }

  void find_deaths(const ir::Block& block, Steps& steps) const {
    std::set<ValueId> living(block.arguments.begin(), block.arguments.end());
    for (const Op& op : block.ops) living.insert(op.results.begin(), op.results.end());
    for (const ValueId value : block.yields) living.erase(value);
    for (Step& step : std::views::reverse(steps)) {
      const auto last_use = [&](ValueId value) {
        if (function_->is_tile(value) && living.erase(value) > 0) step.dying.push_back(value);
      };
      ir::for_each_use(*step.op, last_use);
      std::ranges::for_each(step.op->results, last_use);
    }
  }

  Code* code_;
  const ir::Function* function_;
  std::vector<const Op*> definitions_;
  std::vector<bool> is_combined_;  // Whether a value depends on a combiner's input.
  std::map<std::pair<ir::Shape, ir::Shape>, const Table*> broadcasts_;
  std::map<std::pair<std::string_view, unsigned>, std::size_t> sites_;
};

}  // namespace

Code::Code(triton::Imported kernel)
    : imported(std::move(kernel)),
      uses(ir::count_uses(function())),
      contested_axes(find_contested_axes(function())) {
  steps = StepMaker(*this).steps_of(function().body);
}

}  // namespace iron::device::triton_checker
