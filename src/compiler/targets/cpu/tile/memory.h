#pragma once

#include "compiler/ir/builder.h"

namespace iron::passes::cpu_tiles {

/// The most that one group's tiles may take. Each core holds this much.
inline constexpr std::size_t max_tile_bytes = 16 << 20;

/// The arrays that hold a group's tiles. Tiles of one size take turns in them.
class TileMemory {
 public:
  explicit TileMemory(ir::Builder& builder) : builder_(&builder) {}

  /// Return an array that is not busy: the first preferred one that suits, or else one that is not
  /// reserved. Throws an `Error` if a new one would pass the limit.
  ir::ValueId take(DType dtype, std::size_t length, const ir::Values& busy,
                   const ir::Values& preferred = {});

  /// Say whether an array is being saved for a tile that will prefer it
  void reserve(ir::ValueId array, bool reserved);

  /// Add the ops that make the arrays, at the start of the finished function
  void declare_in(ir::Function& function) const;

 private:
  struct Array {
    ir::ValueId value;
    std::size_t length;
    bool is_reserved = false;
  };

  ir::Builder* builder_;
  std::vector<Array> arrays_;
  std::size_t bytes_ = 0;
};

}  // namespace iron::passes::cpu_tiles
