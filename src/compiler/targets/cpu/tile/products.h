#pragma once

#include "compiler/targets/cpu/tile/combine.h"
#include "compiler/targets/cpu/tile/live_rows.h"

namespace iron::passes::cpu_tiles {

/// The part of the lowering that hands tiles to the prelude a strip of rows at a time, to be
/// transposed, packed or multiplied
class ProductRewriter : public CombiningRewriter {
 protected:
  explicit ProductRewriter(const ir::Function& function);

  /// In `array`, each `panel_width` columns start `panel_step` apart, and rows `row_step` apart
  void transpose_into(ir::ValueId array, ir::ValueId tile, ir::Values busy,
                      std::uint32_t panel_step, std::uint32_t row_step);
  void pack(const ir::Op& op);
  void multiply(const ir::Op& op);

 private:
  /// A tile's rows from `first` up to `end`, which lie in `array` from its row `array_row` on
  struct Strip {
    ir::ValueId first;
    ir::ValueId end;
    ir::ValueId array;
    ir::ValueId array_row;
  };
  using UseStrip = std::function<void(const Strip&)>;

  void for_each_strip(ir::ValueId tile, std::uint32_t height, ir::ValueId rows,
                      const ir::Values& busy, const UseStrip& use);
  void pack_words(const ir::Op& op, ir::ValueId panels, const ir::Op* transposition);
  ir::ValueId rows_to_multiply(const ir::Op& op, std::uint32_t multiple);

  LiveRows live_rows_;
};

}  // namespace iron::passes::cpu_tiles
