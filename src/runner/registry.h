// The tests and benches of a project.
#pragma once

#include <iron/registry.h>

#include <string>
#include <vector>

#include "events/request.h"

namespace iron::runner {

/// One test, or one bench, at one dtype
struct Job {
  std::string name;
  DType dtype;
  const KernelTest* test = nullptr;
  const KernelBench* bench = nullptr;
};

/// Return the jobs that a `test` or `bench` request selects, in the same order in every process
///
/// Throws an `Error` if there are none.
std::vector<Job> select_jobs(const events::Request& request);

/// Set what `current_device` and the default `KernelTest::tolerance` return
void set_job_context(const DeviceInfo& device, double default_tolerance);

}  // namespace iron::runner
