#pragma once

#include "events/request.h"

namespace iron::runner {

/// Carry out `test` or `bench` in worker processes, and return the exit status
///
/// A worker that crashes, faults its GPU or passes the time limit fails the job that it was on,
/// and a new worker takes up the rest.
int supervise(const events::Request& request);

}  // namespace iron::runner
