// The tracing calls that compute values.
#include "compiler/ir/tiles.h"
#include "compiler/trace/tracer.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron::detail {
namespace {

using dsl::Tracer;
using ir::Opcode;

Handle apply_to(const char* op, std::initializer_list<Handle> operands) {
  Tracer& tracer = Tracer::at(operands.begin()->line);
  ir::Values values;
  for (const Handle& operand : operands) values.push_back(tracer.use(operand));
  return tracer.handle(tracer.apply(ir::opcode_named(op), std::move(values)));
}

// A mask or a hash constant is often written for the other signedness, so either reading will do.
bool fits_width(ConstValue value, DType dtype) {
  if (!is_integer(dtype)) return value.fits(dtype);
  const auto bits = static_cast<std::int64_t>(value.bits(i64));
  return value.fits(unsigned_dtype(dtype)) ||
         (value.fits(i64) && sign_extend(dtype, value.bits(dtype)) == bits);
}

}  // namespace

Handle parameter(std::size_t place) { return Tracer::at({}).parameter(place); }

bool has_constant(std::size_t place) { return Tracer::at({}).has_constant(place); }

ConstValue constant_parameter(std::size_t place) {
  return Tracer::at({}).constant_parameter(place);
}

Handle literal(DType dtype, ConstValue value, SourceLine line) {
  Tracer& tracer = Tracer::at(line);
  if (!fits_width(value, dtype)) {
    throw error_at(line, "{} does not fit in {}", value.to_string(), to_string(dtype));
  }
  return tracer.handle(tracer.literal(dtype, value));
}

Handle apply(const char* op, Handle a) { return apply_to(op, {a}); }
Handle apply(const char* op, Handle a, Handle b) { return apply_to(op, {a, b}); }
Handle apply(const char* op, Handle a, Handle b, Handle c) { return apply_to(op, {a, b, c}); }

Handle convert(const char* op, DType dtype, Handle value) {
  Tracer& tracer = Tracer::at(value.line);
  const ir::ValueId from = tracer.use(value);
  if (tracer.dtype(from) == dtype) return value;
  return tracer.handle(tracer.apply(ir::opcode_named(op), {from}, dtype));
}

Handle position(const char* op, unsigned axis, SourceLine line) {
  Tracer& tracer = Tracer::at(line);
  return tracer.handle(tracer.position(ir::opcode_named(op), axis));
}

void split_bits(Handle value, DType dtype, Handle* parts, std::size_t count) {
  Tracer& tracer = Tracer::at(value.line);
  const ir::ValueId whole = tracer.use(value);
  const ir::ValueId bits = tracer.bit_cast(whole, unsigned_dtype(tracer.dtype(whole)));
  for (std::size_t k = 0; k < count; ++k) {
    const ir::ValueId shifted = tracer.apply(Opcode::shr, bits, k * bit_width(dtype));
    parts[k] = tracer.handle(tracer.bit_cast(tracer.cast(shifted, unsigned_dtype(dtype)), dtype));
  }
}

Handle join_bits(const Handle* parts, std::size_t count, DType dtype) {
  Tracer& tracer = Tracer::at(parts->line);
  ir::ValueId whole = tracer.constant(unsigned_dtype(dtype), 0);
  for (std::size_t k = 0; k < count; ++k) {
    const ir::ValueId part = tracer.use(parts[k]);
    const DType narrow = unsigned_dtype(tracer.dtype(part));
    const ir::ValueId bits = tracer.cast(tracer.bit_cast(part, narrow), unsigned_dtype(dtype));
    whole = tracer.apply(Opcode::bit_or,
                         {whole, tracer.apply(Opcode::shl, bits, k * bit_width(narrow))});
  }
  return tracer.handle(tracer.bit_cast(whole, dtype));
}

Handle declare(Handle initial) {
  Tracer& tracer = Tracer::at(initial.line);
  return tracer.handle(tracer.declare(tracer.use(initial)));
}

Handle declare_counter(Handle initial) {
  const Handle variable = declare(initial);
  Tracer::at({}).mark_counter(variable.id);
  return variable;
}

Handle read(Handle variable, SourceLine line) {
  Tracer& tracer = Tracer::at(line);
  return tracer.handle(tracer.read(tracer.use(variable)));
}

Handle read_promoted(Handle variable, SourceLine line) {
  const Handle value = read(variable, line);
  Tracer::at({}).mark_promoted(value.id);
  return value;
}

void assign(Handle variable, Handle value) {
  Tracer& tracer = Tracer::at(value.line);
  const ir::ValueId place = tracer.use(variable);
  if (tracer.is_counter(place)) {
    throw error_at(
        tracer.line(),
        "this assigns to the counter of the range at {}, which would not change its rounds: assign to a copy, or use IRON_WHILE",
        to_string(variable.line));
  }
  tracer.write(place, ir::broadcast(tracer, tracer.use(value), tracer.target().shape(place)));
}

void allow_fast_math(SourceLine line) { Tracer::at(line).target().fast_math = true; }

}  // namespace iron::detail
