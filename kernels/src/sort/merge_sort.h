// Sorting short rows, and finding the first few places of any on a GPU.
#pragma once

#include "plan/plan.h"

namespace iron::kernels {

/// Add the launches that write "values" and "indices" from "x"
void add_merge_sort(Plan& plan, const DeviceInfo& device, std::size_t k, bool descending);

}  // namespace iron::kernels
