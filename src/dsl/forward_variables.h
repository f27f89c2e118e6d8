#pragma once

#include "ir/function.h"

namespace iron::dsl {

/// Replace each variable that is never assigned with its initial value
///
/// Every C++ temporary is traced as a variable, since nothing says until the end that it will not
/// be assigned. This leaves those that the author would call variables.
ir::Function forward_variables(const ir::Function& function, const ir::Values& variables);

}  // namespace iron::dsl
