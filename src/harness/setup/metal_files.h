// Whole `.metal` files, for the commands that launch nothing.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "measure/records/records.h"
#include "requests/parts.h"

namespace iron::runner {

/// Compile files side by side, and pass on each result in their order
void check_files(const std::vector<std::string>& files, const requests::MetalOptions& options,
                 const std::function<void(const events::File&)>& receive);

/// Compile the `.metal` files under the project's `src` and `metal` folders
std::vector<events::File> check_project_files(const requests::MetalOptions& options);

/// Return a kernel's parameters and its file's function constants, as text for a person
std::string describe_metal_kernel(const requests::MetalKernel& named);

}  // namespace iron::runner
