#pragma once

#include <cstddef>

namespace iron::testing {

/// Return how many times the calling thread has called `operator new`
std::size_t allocations_on_this_thread();

}  // namespace iron::testing
