#pragma once

#include <iron/measure/protocol.h>

#include "harness/setup/setup_data.h"
#include "requests/parts.h"

namespace iron::runner {

/// Return how a bench is measured, or throw an `Error` if its policies contradict each other
///
/// The command line overrides the bench, which overrides the manifest. Under them all lie the last
/// preset that any of them names, and what suits kernels on this device.
measure::Protocol protocol_for(const detail::SetupData& setup,
                               const requests::TimingOptions& timing, const DeviceInfo& device,
                               bool works_in_place);

}  // namespace iron::runner
