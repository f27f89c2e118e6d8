// One thread's part in loading or storing a tile through a view.
#pragma once

#include "compiler/ir/tiles.h"
#include "compiler/tile/layout.h"
#include "compiler/tile/machine.h"

namespace iron::passes::tiles {

Fragment load_fragment(const Thread& thread, const ir::Window& window, ir::Shape shape,
                       const Layout& layout, ir::ValueId other);

/// `code` is `tile_store` or `tile_atomic_add`. The mask broadcasts to the fragment.
void store_fragment(const Thread& thread, ir::Opcode code, const ir::Window& window,
                    const Fragment& fragment, const Fragment& mask);

}  // namespace iron::passes::tiles
