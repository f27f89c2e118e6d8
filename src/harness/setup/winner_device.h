#pragma once

#include "compiler/scalar/target.h"
#include "runtime/tuning/winners.h"

namespace iron::runner {

/// Return the device that a winner was tuned on, as far as the tuning file tells
///
/// It is the same on every machine, whether or not that has such a device.
DeviceInfo device_of(const detail::StoredWinner& winner);

/// Return a GPU that is not here: one that the project was tuned on, so that its winners are used,
/// or else the architecture's best known
DeviceInfo absent_gpu(const passes::CudaGpu& gpu, const Path& tuning_file);

/// Whether code for a device may have this winner: in a test or a bench, or from `iron build`
bool may_serve(const detail::StoredWinner& winner, const DeviceInfo& device);

}  // namespace iron::runner
