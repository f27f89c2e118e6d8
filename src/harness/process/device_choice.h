// Which devices a run of tests or benches is for.
#pragma once

#include <iron/device.h>

#include "measure/records/request.h"
#include "runtime/bundle/manifest.h"

namespace iron::harness {

/// Throws an `Error` if one that was asked for is missing
std::vector<DeviceInfo> select_devices(const events::Request& request);

/// Say how this machine's devices differ from those that a bundle was built for
void warn_of_differences(const bundle::Manifest& bundle, const events::Request& request);

}  // namespace iron::harness
