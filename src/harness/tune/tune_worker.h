// The process that tunes. All that it must not lose is in the store, so another can take its place.
#pragma once

#include "requests/request.h"

namespace iron::runner {

void work(const requests::TuneWorker& request);

}  // namespace iron::runner
