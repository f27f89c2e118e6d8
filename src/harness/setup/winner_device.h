#pragma once

#include "runtime/tuning/winners.h"

namespace iron::harness {

/// Return the device that a winner was tuned on, as far as the tuning file tells
///
/// It is the same on every machine, whether or not that has such a device.
DeviceInfo device_of(const detail::StoredWinner& winner);

/// Whether code for a device may have this winner: in a test or a bench, or from `iron build`
bool may_serve(const detail::StoredWinner& winner, const DeviceInfo& device);

}  // namespace iron::harness
