// Choosing the devices that a bundle is for.
#pragma once

#include <memory>
#include <vector>

#include "requests/request.h"
#include "runtime/backend.h"
#include "runtime/bundle/manifest.h"

namespace iron::runner {

/// Return what `--device` and `--arch` ask for, or throw an `Error` if it cannot be compiled here
std::vector<bundle::Target> plan_targets(const requests::BundleProject& request);
std::vector<bundle::Target> plan_targets(const requests::BundleKernel& request);

/// Open a device that compiles for a target
std::shared_ptr<device::Backend> open_compiler(const bundle::Target& target);

}  // namespace iron::runner
