#pragma once

#include "measure/records/tally.h"
#include "requests/request.h"

namespace iron::runner {

/// Tune on one device, through as many workers as its candidates cost
events::Tally supervise_tuning(const requests::Tune& request, const std::string& device);

}  // namespace iron::runner
