#pragma once

#include "measure/records/records.h"
#include "measure/records/request.h"

namespace iron::harness {

/// Carry out `test` or `bench` in worker processes, and return the exit status
///
/// A worker that crashes, faults its GPU or passes the time limit fails the job that it was on,
/// and a new worker takes up the rest.
int supervise(const events::Request& request);

/// Do that on one device, and add to `total`. Returns whether a kernel failed to compile.
bool supervise_jobs(const events::Request& request, std::size_t jobs, const std::string& device,
                    events::Done& total);

}  // namespace iron::harness
