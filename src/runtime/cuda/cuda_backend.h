#pragma once

#include "runtime/backend.h"

namespace iron::device {

DeviceInfo describe_cuda(int ordinal, const CodeStore& store);
std::shared_ptr<Backend> open_cuda(int ordinal, std::shared_ptr<const CodeStore> store);

}  // namespace iron::device
