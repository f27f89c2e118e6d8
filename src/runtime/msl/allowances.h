// A bundle has no sources, but `sim` must still see their `iron: allow` comments.
#pragma once

#include <string>

#include "abi/metal.h"

namespace iron::runtime {

/// Put in the draft those lines, and no others, of each file that a kernel's findings can name
void add_allowances_to_draft(const abi::MetalRequest& request,
                             const std::vector<abi::MetalInput>& inputs);

/// Return a source file's lines, or as much of them as can be had
std::vector<std::string> lines_of(const std::string& file);

}  // namespace iron::runtime
