#pragma once

#include "runtime/backend.h"

namespace iron::device {

namespace apple {
class Gpu;
}

DeviceInfo describe_metal(int ordinal, const CodeStore& store);
std::shared_ptr<Backend> open_metal(int ordinal, std::shared_ptr<const CodeStore> store);

/// Open the device on a given GPU, in place of this machine's
std::shared_ptr<Backend> open_metal_on(const std::shared_ptr<apple::Gpu>& gpu,
                                       std::shared_ptr<const CodeStore> store);

}  // namespace iron::device
