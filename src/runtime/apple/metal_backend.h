#pragma once

#include "runtime/backend.h"

namespace iron::runtime {

namespace apple {
class Gpu;
}

DeviceInfo describe_metal(int ordinal);
std::shared_ptr<Backend> open_metal(int ordinal);

/// Open the device on a given GPU, in place of this machine's
std::shared_ptr<Backend> open_metal_on(const std::shared_ptr<apple::Gpu>& gpu);

}  // namespace iron::runtime
