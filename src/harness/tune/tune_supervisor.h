#pragma once

#include "measure/records/records.h"
#include "requests/request.h"

namespace iron::harness {

/// Tune on one device, through as many workers as its candidates cost
///
/// Returns whether a default failed to compile.
bool supervise_tuning(const requests::Tune& request, const std::string& device,
                      events::Done& tally);

}  // namespace iron::harness
