#pragma once

#include <cstddef>
#include <memory>

namespace iron::device {

/// Return zeroed memory, of which only the pages that get touched cost anything
std::shared_ptr<std::byte> reserve_pages(std::size_t bytes);

}  // namespace iron::device
