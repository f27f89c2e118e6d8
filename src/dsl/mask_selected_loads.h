#pragma once

#include "ir/function.h"

namespace iron::dsl {

/// Give `select` the meaning of `?:`: a load whose value goes only to one arm is masked by the
/// condition, so `select(i < n, load(x[i]), 0)` stays inside `x`. `apply_conversions` comes first.
ir::Function mask_selected_loads(ir::Function function);

}  // namespace iron::dsl
