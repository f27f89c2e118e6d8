#include "harness/job/shard.h"

#include <algorithm>

#include "support/hash.h"
#include "support/text.h"

namespace iron::harness {
namespace {

// It holds no path, since each machine may have its own checkout.
std::string selection_of(const events::Request& request, const std::vector<Job>& jobs,
                         const std::vector<DeviceInfo>& devices) {
  std::string selection = digest({request.command, std::to_string(request.seed), request.only_case,
                                  join(request.axes, " "), request.list ? "list" : ""});
  for (const Job& job : jobs) selection = digest({selection, job.name, to_string(job.dtype)});
  for (const DeviceInfo& device : devices) selection = digest({selection, device.name});
  return selection.substr(0, 16);
}

}  // namespace

// Jobs are sorted by name and neighbours tend to cost alike, so they are dealt out in turn. Tuning
// shares out the candidates of every job instead.
bool is_in_shard(const events::Request& request, std::size_t job) {
  return request.command == "tune" || job % request.shard.count == request.shard.index - 1;
}

events::Start start_of(const events::Request& request, const std::vector<Job>& jobs,
                       const std::vector<DeviceInfo>& devices) {
  const bool is_test = request.command == "test";
  events::Start start{std::string(events::protocol_version)};
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    if (is_in_shard(request, index))
      (is_test ? start.total_tests : start.total_benches) += devices.size();
    start.longest_name = std::max<std::uint64_t>(start.longest_name, jobs[index].name.size());
  }
  start.shard = request.shard.index;
  start.shards = request.shard.count;
  start.selection = selection_of(request, jobs, devices);
  (is_test ? start.selected_tests : start.selected_benches) = jobs.size() * devices.size();
  start.must_compare = !request.against_root.empty() && !request.list && request.accepted.empty();
  return start;
}

}  // namespace iron::harness
