// Iron's `.air` and `.metallib` files. Both hold sources and flags, since a kernel is compiled only
// when a pipeline is made of it.
#pragma once

#include <span>

#include "abi/metal.h"

namespace iron::metal_host {

inline constexpr std::size_t max_metallib_mib = 1024;

using Objects = std::vector<abi::MetalObject>;

/// Check every kernel of a file, and keep it with its headers. Throws an `Error` if it is refused.
abi::MetalObject compile_object(abi::MetalRequest request);

/// Give each object the files that it imports from. Throws an `Error` for what none defines, and
/// for a kernel that two do.
void link_objects(Objects& objects);

std::string to_metallib(const Objects& objects);

bool is_metallib(std::string_view bytes);

/// Throws an `Error` unless this version of Iron wrote the bytes
Objects parse_metallib(std::string_view bytes);

}  // namespace iron::metal_host
