#pragma once

#include "runtime/backend.h"

namespace iron::runtime {

DeviceInfo describe_sim(int ordinal, const CodeStore& store);
std::shared_ptr<Backend> open_sim(int ordinal, std::shared_ptr<const CodeStore> store);

}  // namespace iron::runtime
