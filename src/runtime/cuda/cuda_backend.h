#pragma once

#include "runtime/backend.h"

namespace iron::runtime {

DeviceInfo describe_cuda(int ordinal);
std::shared_ptr<Backend> open_cuda(int ordinal);

}  // namespace iron::runtime
