// Which devices a run of tests or benches is for.
#pragma once

#include <iron/device.h>

namespace iron::runner {

/// Return those that `--device` named, or else the default. Throws an `Error` if one is missing.
std::vector<DeviceInfo> select_devices(const std::vector<std::string>& named, bool is_test);

/// Say how this machine's devices differ from those that a running bundle was built for
void warn_of_differences(const std::vector<std::string>& named);

}  // namespace iron::runner
