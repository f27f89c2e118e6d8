#include "compiler/ir/tiles.h"

#include "compiler/ir/walk.h"
#include "support/errors.h"

namespace iron::ir {

std::string to_string(Shape shape) { return formatted("{}x{}", shape.rows, shape.columns); }

bool works_on_tiles(const Function& function, const Op& op) {
  const auto is_tile = [&](ValueId value) { return function.is_tile(value); };
  return op.blocks.empty() &&
         (std::ranges::any_of(op.operands, is_tile) || std::ranges::any_of(op.results, is_tile));
}

bool uses_tiles(const Function& function) {
  return any_op(function.body, [&](const Op& op) { return works_on_tiles(function, op); });
}

void require_broadcasts(const Builder& builder, ValueId value, Shape shape) {
  const Shape own = builder.target().shape(value);
  if (own.broadcasts_to(shape)) return;
  throw error_at(builder.line(),
                 "a {} tile does not fit a {} one: each side must be the same, or 1",
                 to_string(own), to_string(shape));
}

ValueId broadcast(Builder& builder, ValueId value, Shape shape) {
  if (builder.target().shape(value) == shape) return value;
  require_broadcasts(builder, value, shape);
  return builder.make_tile(Opcode::broadcast, {value}, builder.dtype(value), shape);
}

ValueId transpose(Builder& builder, ValueId tile) {
  return builder.make_tile(Opcode::transpose, {tile}, builder.dtype(tile),
                           builder.target().shape(tile).transposed());
}

}  // namespace iron::ir
