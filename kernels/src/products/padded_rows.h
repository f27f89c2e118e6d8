// Copies whose rows start at multiples of 16 bytes, which a GPU fetches several times faster.
#pragma once

#include "plan/plan.h"

namespace iron::kernels {

/// A tensor of a plan, and the distance between its rows
struct StoredRows {
  const char* name;
  std::size_t stride;
};

/// Add such a copy of a packed tensor, unless its rows of `columns` need none or it is too large
StoredRows pad_rows(Plan& plan, const char* name, const char* copy_name, std::size_t columns);

}  // namespace iron::kernels
