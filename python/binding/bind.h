// The parts of the module `iron._core`.
#pragma once

#include "values.h"

namespace iron::python {

void bind_kernels(nb::module_& module);
void bind_launcher(nb::module_& module);
void bind_operations(nb::module_& module);
void bind_measurement(nb::module_& module);
void bind_triton(nb::module_& module);

/// Throws an `Error` that names a value which is no number
Constants constants_from(const nb::dict& values);

}  // namespace iron::python
