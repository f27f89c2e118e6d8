// A bundle has no sources, but `sim` must still see their `iron: allow` comments.
#pragma once

#include <string>

#include "runtime/store/bundle_entries.h"

namespace iron::device {

/// Put in the draft those lines, and no others, of each file that a kernel's findings can name
void add_allowances_to_draft(const Path& draft, const abi::MetalRequest& request,
                             const std::vector<abi::MetalInput>& inputs);

/// Return a file's lines as a bundle has them, with every other line empty
std::vector<std::string> bundled_allowances(const BundleEntries& entries, const std::string& file);

/// Return a source file's lines, or none if it cannot be read
std::vector<std::string> lines_of(const std::string& file);

/// Return the lines of a source, as a compiler counts them
std::vector<std::string> lines_in(std::string_view source);

}  // namespace iron::device
