// Compiling for an NVIDIA GPU that need not be in this machine.
#pragma once

#include "runtime/backend.h"
#include "runtime/bundle/manifest.h"

namespace iron::runtime::cuda {

/// Return a device that compiles as the target's GPU would. It has no memory, and launches nothing.
std::shared_ptr<Backend> open_offline_backend(const bundle::Target& target);

}  // namespace iron::runtime::cuda
