// The tracing calls that make, combine and move tiles.
#include "compiler/ir/tiles.h"

#include <iron/detail/trace_tiles.h>
#include <iron/dsl/streaming.h>
#include <iron/dsl/tile_atomics.h>

#include <utility>

#include "compiler/ir/tile_atomics.h"
#include "compiler/trace/views.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron::detail {
namespace {

using dsl::Tracer;
using dsl::ViewAccess;
using ir::Opcode;
using ir::Shape;
using ir::ValueId;

ValueId wide_index(Tracer& tracer, Handle handle) {
  const ValueId index = tracer.use(handle);
  const DType dtype = tracer.dtype(index);
  return size_of(dtype) >= 4 ? index : tracer.cast(index, is_signed_integer(dtype) ? i32 : u32);
}

// Returns the values, what they are expected to replace, and the mask.
ir::Values atomic_operands(Tracer& tracer, const TileAtomic& atomic) {
  ValueId values = tracer.use(atomic.values);
  if (std::string_view(atomic.op) == "atomic_sub") values = tracer.apply(Opcode::neg, {values});
  return {
      values,
      atomic.expected != nullptr ? tracer.use(*atomic.expected) : tracer.constant_like(values, 0),
      tracer.use(atomic.mask)};
}

// As for one element, an order is a fence beside a relaxed atomic.
ValueId add_tile_atomic(Tracer& tracer, Opcode code, const TileAtomic& atomic,
                        const ir::Values& operands) {
  using enum MemoryOrder;
  const Opcode each = std::string_view(atomic.op) == "atomic_sub" ? Opcode::atomic_add
                                                                  : ir::opcode_named(atomic.op);
  if (atomic.order == release || atomic.order == acq_rel) tracer.effect(Opcode::fence);
  const ValueId old = ir::atomic_on_tile(tracer, code, each, operands);
  if (atomic.order == acquire || atomic.order == acq_rel) tracer.effect(Opcode::fence);
  return old;
}

}  // namespace

TileShape shape_of(Handle tile) {
  const Tracer& tracer = Tracer::at({});
  const ir::Sides sides = tracer.target().shape(tracer.use(tile)).sides();
  switch (sides.size()) {
    case 1: return {sides[0]};
    case 2: return {sides[0], sides[1]};
    case 3: return {sides[0], sides[1], sides[2]};
    default: return {sides[0], sides[1], sides[2], sides[3]};
  }
}

Handle broadcast(Handle value, const TileShape& shape) {
  Tracer& tracer = Tracer::at(value.line);
  return tracer.handle(ir::broadcast(tracer, tracer.use(value), traced_shape(tracer, shape)));
}

Handle tile_indices(const TileShape& shape, SourceLine line) {
  Tracer& tracer = Tracer::at(line);
  return tracer.handle(tracer.make_tile(Opcode::tile_index, {}, u32, traced_shape(tracer, shape)));
}

static Handle trace_tile_load(const Corner& corner, const TileShape& shape, Handle other,
                              const ir::Attributes& attributes) {
  Tracer& tracer = Tracer::at(corner.line());
  const ViewAccess access(tracer, corner, traced_shape(tracer, shape));
  ir::Values operands = access.place();
  if (!access.has_window()) operands.push_back(access.mask(tracer.constant(boolean, 1)));
  operands.push_back(tracer.use(other));
  const Opcode code = access.has_window() ? Opcode::tile_load : Opcode::gather;
  return tracer.handle(access.result(
      tracer.make_tile(code, operands, tracer.dtype(operands[0]), access.shape(), attributes)));
}

Handle load_tile(const Corner& corner, const TileShape& shape, Handle other) {
  return trace_tile_load(corner, shape, other, {});
}

Handle load_tile_once(const Corner& corner, const TileShape& shape, Handle other) {
  return trace_tile_load(corner, shape, other, {.is_streaming = true});
}

void store_tile(const Corner& corner, Handle tile, Handle mask) {
  Tracer& tracer = Tracer::at(corner.line());
  const ViewAccess access(tracer, corner, tracer.target().shape(tracer.use(tile)));
  ir::Values operands = access.place();
  operands.push_back(access.operand(tracer.use(tile)));
  operands.push_back(access.mask(tracer.use(mask)));
  tracer.effect(access.has_window() ? Opcode::tile_store : Opcode::scatter, operands);
}

Handle gather(Address address, Handle mask, Handle other) {
  Tracer& tracer = Tracer::at(address.index.line);
  const ir::Values operands{group_array(tracer, address.array), wide_index(tracer, address.index),
                            tracer.use(mask), tracer.use(other)};
  return tracer.handle(tracer.make_tile(Opcode::gather, operands, tracer.dtype(operands[0]),
                                        tracer.common_shape(std::span(operands).subspan(1))));
}

void scatter(Address address, Handle values, Handle mask) {
  Tracer& tracer = Tracer::at(address.index.line);
  const ir::Values operands{group_array(tracer, address.array), wide_index(tracer, address.index),
                            tracer.use(values), tracer.use(mask)};
  for (const ValueId value : std::span(operands).last(2))
    ir::require_broadcasts(tracer, value, tracer.target().shape(operands[1]));
  tracer.effect(Opcode::scatter, operands);
}

Handle atomic_in_view(const Corner& corner, const TileAtomic& atomic) {
  Tracer& tracer = Tracer::at(corner.line());
  ir::Values moved = atomic_operands(tracer, atomic);
  const Shape shape = tracer.common_shape(std::span(moved).first(2));
  if (shape.rows == 0)
    throw error_at(tracer.line(),
                   "{} through a view takes its shape from a tile, and neither value is one",
                   atomic.op);
  const ViewAccess access(tracer, corner, shape);
  ir::Values operands = access.place();
  operands.push_back(access.operand(ir::broadcast(tracer, moved[0], shape)));
  operands.push_back(access.operand(moved[1]));
  operands.push_back(access.mask(moved[2]));
  const Opcode code = access.has_window() ? Opcode::tile_atomic : Opcode::scatter_atomic;
  return tracer.handle(access.result(add_tile_atomic(tracer, code, atomic, operands)));
}

Handle atomic_at_indices(Address address, const TileAtomic& atomic) {
  Tracer& tracer = Tracer::at(address.index.line);
  ir::Values operands{group_array(tracer, address.array), wide_index(tracer, address.index)};
  for (const ValueId value : atomic_operands(tracer, atomic)) {
    ir::require_broadcasts(tracer, value, tracer.target().shape(operands[1]));
    operands.push_back(value);
  }
  return tracer.handle(add_tile_atomic(tracer, Opcode::scatter_atomic, atomic, operands));
}

}  // namespace iron::detail
