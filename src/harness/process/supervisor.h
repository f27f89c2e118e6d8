// Running jobs in workers. One that crashes, faults its GPU or passes the time limit fails the job
// that it was on, and a new worker takes up the rest.
#pragma once

#include <functional>

#include "harness/job/shard.h"
#include "requests/request.h"

namespace iron::runner {

/// Carry out a command in worker processes, and return the exit status
int supervise(const requests::Test& request);
int supervise(const requests::Bench& request);
int supervise(const requests::Tune& request);

/// Returns what to ask of a worker that has this share of the jobs
using WorkerRequest = std::function<requests::Request(const requests::Assignment&)>;

/// Have workers do the jobs on one device. Returns whether a kernel failed to compile.
bool supervise_jobs(const SelectedJobs& selected, const std::string& device,
                    const WorkerRequest& worker);

}  // namespace iron::runner
