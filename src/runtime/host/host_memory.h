#pragma once

#include <cstddef>
#include <memory>

namespace iron::device {

/// Return zeroed, page-aligned memory between two inaccessible pages
///
/// A kernel that runs far off either end crashes, rather than corrupting something else.
std::shared_ptr<void> allocate_host_memory(std::size_t bytes);

}  // namespace iron::device
