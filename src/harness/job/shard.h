// How a selection's jobs are shared out.
#pragma once

#include <vector>

#include "harness/setup/registry.h"
#include "measure/records/records.h"
#include "requests/request.h"

namespace iron::runner {

/// The jobs of a whole run, and all else that its shards must agree on
struct SelectedJobs {
  std::string_view command;  ///< "test", "bench" or "tune"
  const requests::JobOptions* options;
  std::vector<Job> jobs;
  std::string only_case = {};
  std::vector<std::string> axes = {};
  bool must_compare = false;  ///< Whether a run that compares none with `--against` fails

  bool are_tests() const { return command == requests::Test::role; }
};

/// Whether a shard runs the job at this place among those selected
bool is_in_shard(tune::Shard shard, std::size_t job);

/// Return the places, among `count` selected jobs, of those that a worker is to run
std::vector<std::size_t> assigned_jobs(const requests::Assignment& assignment, tune::Shard shard,
                                       std::size_t count);

/// Return the record that opens one shard's run of these jobs
events::Start start_of(const SelectedJobs& selected, const std::vector<DeviceInfo>& devices);

}  // namespace iron::runner
