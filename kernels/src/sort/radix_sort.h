// Sorting long rows by one byte of their ranks after another, from the lowest.
#pragma once

#include <iron/kernels/sort.h>

#include "plan/plan.h"

namespace iron::kernels {

/// Whether that is quicker than merging, for the first `k` places of rows of `n`
bool suits_radix_sort(const DeviceInfo& device, DType dt, std::size_t n, std::size_t k);

/// Add the launches that write "values" and "indices" from "x"
void add_radix_sort(Plan& plan, std::size_t k, SortOrder order);

}  // namespace iron::kernels
