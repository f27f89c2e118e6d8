#include "harness/job/shard.h"

#include <algorithm>

#include "support/hash.h"
#include "support/text.h"
#include "support/utf8.h"

namespace iron::runner {
namespace {

// It holds no path, since each machine may have its own checkout.
std::string selection_of(const SelectedJobs& selected, const std::vector<DeviceInfo>& devices) {
  std::string selection =
      digest({selected.command, std::to_string(selected.options->seed), selected.only_case,
              join(selected.axes, " "), selected.options->list ? "list" : ""});
  for (const Job& job : selected.jobs)
    selection = digest({selection, job.name, to_string(job.dtype)});
  for (const DeviceInfo& device : devices) selection = digest({selection, device.name});
  return selection.substr(0, 16);
}

}  // namespace

// Jobs are sorted by name and neighbours tend to cost alike, so they are dealt out in turn.
bool is_in_shard(tune::Shard shard, std::size_t job) {
  return job % shard.count == shard.index - 1;
}

std::vector<std::size_t> assigned_jobs(const requests::Assignment& assignment, tune::Shard shard,
                                       std::size_t count) {
  std::vector<std::size_t> places;
  for (std::size_t job = assignment.first; job < count; ++job) {
    if (is_in_shard(shard, job) && !std::ranges::binary_search(assignment.finished, job))
      places.push_back(job);
  }
  return places;
}

events::Start start_of(const SelectedJobs& selected, const std::vector<DeviceInfo>& devices) {
  const std::vector<Job>& jobs = selected.jobs;
  const tune::Shard shard = selected.options->shard;
  const bool is_test = selected.are_tests();
  events::Start start{std::string(events::protocol_version)};
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    // Tuning shares out the candidates of every job instead.
    if (selected.command == requests::Tune::role || is_in_shard(shard, index))
      (is_test ? start.total_tests : start.total_benches) += devices.size();
    start.longest_name =
        std::max<std::uint64_t>(start.longest_name, display_width(jobs[index].name));
  }
  start.shard = shard.index;
  start.shards = shard.count;
  start.selection = selection_of(selected, devices);
  (is_test ? start.selected_tests : start.selected_benches) = jobs.size() * devices.size();
  start.must_compare = selected.must_compare;
  return start;
}

}  // namespace iron::runner
