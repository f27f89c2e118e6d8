// How a selection's jobs are shared out.
#pragma once

#include <vector>

#include "harness/setup/registry.h"
#include "measure/records/records.h"

namespace iron::harness {

/// Whether the request's shard runs the job at this place among those selected
bool is_in_shard(const events::Request& request, std::size_t job);

/// Return the record that opens a run of the request's shard of these jobs
events::Start start_of(const events::Request& request, const std::vector<Job>& jobs,
                       const std::vector<DeviceInfo>& devices);

}  // namespace iron::harness
