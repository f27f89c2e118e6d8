// From what a Triton kernel is called with to what its imported form takes.
#pragma once

#include <iron/detail/triton.h>

#include "compiler/triton/import.h"

namespace iron::device {

using TritonArguments = std::span<const detail::TritonArgument>;

/// Return the arguments whose storage overlaps another's, where one of the two is written
std::set<std::size_t> find_aliased(TritonArguments arguments, const std::set<std::size_t>& written);

std::vector<Argument> bind_arguments(const triton::Imported& imported, TritonArguments arguments,
                                     const std::vector<detail::TritonParameter>& parameters,
                                     bool spans_storage);

}  // namespace iron::device
