// Matching a setup's buffers and constants to a kernel's parameters.
#pragma once

#include <iron/device.h>

#include <optional>
#include <string>
#include <vector>

#include "abi/launch_plan.h"
#include "runner/setup_data.h"

namespace iron::runner {

/// Some elements of one of a setup's buffers
struct Slice {
  std::string buffer;
  std::size_t first;
  std::size_t length;
};

/// What one parameter gets. It has neither if the kernel does not use it and the setup gives none.
struct Binding {
  std::optional<Slice> slice;
  std::optional<ConstValue> number;
};

/// Return a binding for each parameter of the plan, or throw an `Error` that names the mistake
std::vector<Binding> bind_parameters(const detail::SetupData& setup,
                                     const detail::LaunchData& launch, const abi::LaunchPlan& plan);

/// Return a warning for each constant or view of a launch that its kernel does not have
std::vector<std::string> unknown_keys(const detail::LaunchData& launch);

/// Return the names of the setup's buffers that no launch takes
std::vector<std::string> unbound_buffers(const detail::SetupData& setup);

}  // namespace iron::runner
