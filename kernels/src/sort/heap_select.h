// The first few places of long rows, for a CPU, which finds them without sorting the rest.
#pragma once

#include "plan/plan.h"

namespace iron::kernels {

bool selects_by_heap(const DeviceInfo& device, std::size_t n, std::size_t k);

/// Add the launches that write "values" and "indices" from "x"
void add_heap_select(Plan& plan, std::size_t k, bool descending);

}  // namespace iron::kernels
