#pragma once

#include "compiler/tile/views/affine.h"

namespace iron::passes::tiles {

/// Whether nothing depends on a tile's lines from `wrap.end` on, since each store that they reach
/// is masked there. A product's operands wrap round with `% n` only to stay inside their tensors.
bool are_dead_lines(const ir::Function& function, const AffineForms& forms, ir::ValueId tile,
                    const Wrap& wrap);

}  // namespace iron::passes::tiles
