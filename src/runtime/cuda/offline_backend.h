// Compiling for an NVIDIA GPU that need not be in this machine.
#pragma once

#include "runtime/backend.h"

namespace iron::device::cuda {

/// Return a device that compiles as the target's GPU would. It has no memory, and launches nothing.
std::shared_ptr<Backend> open_offline_backend(const CodeTarget& target,
                                              std::shared_ptr<const CodeStore> store);

}  // namespace iron::device::cuda
