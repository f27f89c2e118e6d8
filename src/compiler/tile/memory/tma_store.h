// Storing or adding a product through TMA, so that the threads need not wait for memory.
#pragma once

#include "compiler/tile/memory/tma.h"
#include "compiler/tile/shared_layout.h"

namespace iron::passes::tiles {

/// Return the layout of what one warp first hands to TMA of a tile: 16 rows of the widest panel
SharedLayout tma_store_piece(ir::Shape shape, DType dtype, const Machine& machine);

/// The slots in shared memory that each warp's pieces leave from. All of a kernel's stores take
/// turns in them, so all have the same {slots}, or none.
class TmaStores {
 public:
  TmaStores(const ir::Function& source, const Thread& thread);

  /// Whether each warp holds bands of 16 rows, as tensor cores leave them, or the transpose of that
  bool suits(const Layout& layout, DType dtype) const;

  void store(const ir::Op& op, const ir::Window& window, KnownSizes known,
             const Fragment& fragment) const;

 private:
  bool is_in_bands(const Layout& layout) const;
  void copy_piece(const ir::Op& op, const ir::Window& window, const SharedLayout& piece,
                  Integer start) const;

  Thread thread_;
  unsigned slots_ = 0;
  unsigned slot_words_ = 0;
  ir::ValueId array_ = 0;
};

}  // namespace iron::passes::tiles
