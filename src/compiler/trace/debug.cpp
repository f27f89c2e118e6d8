// The tracing calls for printing, assertions and requirements.
#include <algorithm>

#include "compiler/ir/print_format.h"
#include "compiler/ir/traps.h"
#include "compiler/trace/tracer.h"
#include "support/errors.h"

namespace iron::detail {

using dsl::Tracer;
using ir::Opcode;

void print(const char* format, const Handle* values, std::size_t count, SourceLine line) {
  constexpr std::size_t max_values = 16;
  Tracer& tracer = Tracer::at(line);
  const std::size_t places = ir::PrintFormat(format, line, false).styles.size();
  if (places != count) {
    throw error_at(line, "this print has {} for {}", counted(places, "{}", "{}"),
                   counted(count, "value"));
  }
  if (count > max_values) throw error_at(line, "a print takes at most {} values", max_values);
  ir::Values operands;
  for (std::size_t k = 0; k < count; ++k) operands.push_back(tracer.use(values[k]));
  const auto tiles = std::ranges::count_if(
      operands, [&](ir::ValueId value) { return tracer.target().is_tile(value); });
  if (tiles > 1) throw error_at(line, "a print takes one tile, and this one has {}", tiles);
  tracer.effect(Opcode::print, std::move(operands), format);
}

void assert_that(Handle condition, const char* source, const char* message) {
  Tracer& tracer = Tracer::at(condition.line);
  const std::string text = formatted("`{}` is false{}{}", source, message != nullptr ? ": " : "",
                                     message != nullptr ? message : "");
  ir::trap_if(tracer, tracer.apply(Opcode::bit_not, {tracer.use(condition)}), text);
}

void require(Handle condition, const char* message) {
  Tracer& tracer = Tracer::at(condition.line);
  if (tracer.is_in_block()) {
    throw error_at(
        condition.line,
        "require is checked before the launch, so it cannot be in a traced block: use IRON_ASSERT");
  }
  tracer.effect(Opcode::require, {tracer.use(condition)}, message);
}

}  // namespace iron::detail
