// Storing a product through TMA, so that the threads need not wait for memory.
#pragma once

#include "compiler/ir/tiles.h"
#include "compiler/tile/shared_layout.h"

namespace iron::passes::tiles {

/// Return the layout of what one warp hands to TMA at a time: 16 rows of one panel
SharedLayout bulk_store_piece(ir::Shape shape, DType dtype, const Machine& machine);

/// Whether each warp holds bands of 16 rows, as tensor cores leave them
bool suits_bulk_store(const Fragment& fragment, const Machine& machine);

/// Store a fragment that suits. Each warp has shared memory for at most `slots` pieces.
void bulk_store(const Thread& thread, const ir::Window& window, const Fragment& fragment,
                unsigned slots);

}  // namespace iron::passes::tiles
