// The tracing calls that open, close and leave blocks.
#include <exception>

#include "compiler/trace/tracer.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron::detail {
namespace {

using dsl::Tracer;
using ir::Opcode;

ir::ValueId open_for(Tracer& tracer, ir::ValueId begin, ir::ValueId end, ir::ValueId step) {
  const ir::ValueId counter = tracer.new_value({tracer.dtype(begin)});
  tracer.open(Opcode::for_range, {begin, end, step}, {counter});
  return counter;
}

void require_held(const Tracer& tracer, ir::ValueId bound) {
  const std::optional<ConstValue> number = tracer.unheld_literal(bound);
  if (!number) return;
  throw error_at(
      tracer.line(), "this range counts in {}, which cannot hold {}: write range<{}>(...)",
      to_string(tracer.dtype(bound)), number->to_string(), number->fits(i32) ? "i32" : "i64");
}

// The negative of an unsigned `Constant` is a number near the top of its range.
void require_not_negated(const Tracer& tracer, ir::ValueId low,
                         std::optional<ir::ValueId> high = {}) {
  const ir::Function& function = tracer.target();
  const DType dtype = function.dtype(low);
  if (is_signed_integer(dtype) || !function.is_constant(low) ||
      function.bits(low) < sign_bit(dtype))
    return;
  if (high && function.is_constant(*high) && function.bits(*high) >= function.bits(low)) return;
  throw error_at(
      tracer.line(),
      "this range counts in {}, where {} has wrapped round: make it signed, and write range<i32>(...)",
      to_string(dtype), sign_extend(dtype, function.bits(low)));
}

}  // namespace

void open_if(Handle condition) {
  Tracer& tracer = Tracer::at(condition.line);
  tracer.open(Opcode::if_else, {tracer.use(condition)});
}

void open_else() { Tracer::at({}).open_else(); }

void open_while(SourceLine line) { Tracer::at(line).open(Opcode::loop, {}); }

void break_unless(Handle condition) {
  Tracer& tracer = Tracer::at(condition.line);
  tracer.open(Opcode::if_else, {tracer.apply(Opcode::bit_not, {tracer.use(condition)})});
  tracer.effect(Opcode::break_loop);
  tracer.close();
}

Handle open_range(Handle begin, Handle end, Handle step) {
  Tracer& tracer = Tracer::at(begin.line);
  const ir::ValueId first = tracer.use(begin);
  const ir::ValueId stride = tracer.use(step);
  ir::ValueId limit = tracer.use(end);
  for (const ir::ValueId bound : {first, limit, stride}) require_held(tracer, bound);
  require_not_negated(tracer, first, limit);
  require_not_negated(tracer, stride);
  if (tracer.target().equals(stride, 0)) throw error_at(begin.line, "the step of this range is 0");
  // `resolve_run_time_bounds` looks for this form.
  const bool is_positive = tracer.target().is_constant(stride) &&
                           to_double(tracer.dtype(stride), tracer.target().bits(stride)) > 0;
  if (!is_positive) {
    const ir::ValueId advances =
        tracer.apply(Opcode::lt, {tracer.constant_like(stride, 0), stride});
    limit = tracer.apply(Opcode::select, {advances, limit, first});
  }
  return tracer.handle(open_for(tracer, first, limit, stride));
}

Handle open_countdown(Handle begin, Handle end, Handle step) {
  Tracer& tracer = Tracer::at(begin.line);
  const ir::ValueId first = tracer.use(begin);
  const ir::ValueId limit = tracer.use(end);
  const DType dtype = tracer.dtype(first);
  const DType counting = unsigned_dtype(dtype);
  // An unsigned counter holds every value above -1, so `range(n - 1, -1, -1)` can have it.
  const bool ends_below_zero = tracer.unheld_literal(limit) &&
                               tracer.target().equals(limit, all_ones(counting)) &&
                               dtype == counting;
  require_held(tracer, first);
  if (!ends_below_zero) {
    require_held(tracer, limit);
    require_not_negated(tracer, limit, first);
  }
  const DType with_sign = size_of(dtype) == 4 ? i32 : i64;
  const DType comparing = ends_below_zero ? with_sign : dtype;

  // Counting the rounds keeps an unsigned counter from wrapping as it passes zero.
  const ir::ValueId distance = tracer.cast(tracer.apply(Opcode::sub, {first, limit}), counting);
  const ir::ValueId stride = tracer.cast(tracer.apply(Opcode::neg, {tracer.use(step)}), counting);
  const ir::ValueId last =
      tracer.apply(Opcode::div, {tracer.apply(Opcode::sub, distance, 1), stride});
  const ir::ValueId zero = tracer.constant(counting, 0);
  const ir::ValueId rounds =
      tracer.apply(Opcode::select, {tracer.apply(Opcode::lt, {tracer.bit_cast(limit, comparing),
                                                              tracer.bit_cast(first, comparing)}),
                                    tracer.apply(Opcode::add, last, 1), zero});
  const ir::ValueId round = open_for(tracer, zero, rounds, tracer.constant(counting, 1));
  const ir::ValueId covered = tracer.cast(tracer.apply(Opcode::mul, {round, stride}), dtype);
  return tracer.handle(tracer.apply(Opcode::sub, {first, covered}));
}

void close_block() { Tracer::at({}).close(); }

bool enter_body() { return Tracer::at({}).enter_body(); }

bool repeat_body() { return Tracer::at({}).transcriber().repeat_body(); }

void abandon_block(SourceLine line) noexcept {
  Tracer* tracer = Tracer::active();
  if (tracer == nullptr) return;
  const char* cause =
      std::uncaught_exceptions() > 0
          ? "an exception left this traced block"
          : "a native break, return or goto left this traced block: use IRON_BREAK or IRON_RETURN";
  tracer->defer_error(formatted("{}: {}", to_string(line), cause));
}

void jump(const char* op, SourceLine line) {
  Tracer& tracer = Tracer::at(line);
  const Opcode code = ir::opcode_named(op);
  if (code != Opcode::return_thread && !tracer.is_in_loop()) {
    throw error_at(
        line,
        "{} needs a range(...) loop or an IRON_WHILE around it: a C++ loop only runs while tracing",
        code == Opcode::break_loop ? "IRON_BREAK" : "IRON_CONTINUE");
  }
  tracer.effect(code);
}

}  // namespace iron::detail
