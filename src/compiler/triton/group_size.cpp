#include "compiler/triton/group_size.h"

#include <algorithm>
#include <bit>

#include "compiler/ir/walk.h"

namespace iron::triton {

unsigned choose_group_size(const ir::Function& function, unsigned warps) {
  constexpr unsigned warpgroup = 128;
  constexpr unsigned warpgroup_rows = 64;
  constexpr unsigned most_sums = 128;     // For each thread.
  constexpr unsigned most_elements = 64;  // Of any other tile.
  unsigned threads = std::bit_ceil(std::clamp(warps, 1U, 32U)) * unsigned{simd_size};
  unsigned loaded = 0;
  bool multiplies = false;
  ir::walk(function.body, [&](const ir::Op& op) {
    const ir::Form form = ir::form_of(op.code);
    if (form == ir::Form::tile_load || form == ir::Form::tile_store)
      loaded = std::max(loaded, function.shape(op.index()).elements());
    if (ir::is_loop(op.code) || op.code == ir::Opcode::tile_reduce) {
      for (const ir::ValueId tile : op.operands)
        loaded = std::max(loaded, function.shape(tile).elements());
    }
    if (op.code != ir::Opcode::dot) return;
    multiplies = true;
    const ir::Shape sums = function.shape(op.result());
    threads = std::max({threads, std::min(sums.rows / warpgroup_rows, 2U) * warpgroup,
                        sums.elements() / most_sums});
  });
  threads = std::max(threads, loaded / (multiplies ? 2 * most_sums : most_elements));
  unsigned largest = simd_size;
  for (const ir::ValueInfo& value : function.values)
    largest = std::max(largest, value.type.shape.elements());
  threads = std::min(threads, largest);
  return std::min(std::bit_floor(threads), unsigned{max_group_size});
}

}  // namespace iron::triton
