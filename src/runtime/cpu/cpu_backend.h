#pragma once

#include "runtime/backend.h"

namespace iron::runtime {

DeviceInfo describe_cpu(int ordinal);
std::shared_ptr<Backend> open_cpu(int ordinal);

}  // namespace iron::runtime
