#pragma once

#include "measure/records/records.h"
#include "measure/records/request.h"

namespace iron::harness {

/// Tune on one device, through as many workers as its candidates cost
///
/// Returns whether a default failed to compile.
bool supervise_tuning(const events::Request& request, const std::string& device,
                      events::Done& tally);

}  // namespace iron::harness
