#pragma once

#include "runtime/backend.h"

namespace iron::runtime {

DeviceInfo describe_sim(int ordinal);
std::shared_ptr<Backend> open_sim(int ordinal);

}  // namespace iron::runtime
