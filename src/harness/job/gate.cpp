#include "harness/job/gate.h"

#include <algorithm>

#include "harness/job/names.h"
#include "measure/records/tally.h"
#include "support/errors.h"

namespace iron::runner {

bool is_gated(const Job& job, const std::optional<requests::OtherCheckout>& against) {
  return against && std::ranges::count(against->accepted, job.name) == 0;
}

Error not_compared(std::string_view reason) {
  return usage_error("{}\nIf that is intended, name this bench with --accept.", reason);
}

void check_gate(const requests::OtherCheckout& against, tune::Shard shard,
                const std::vector<Job>& jobs) {
  std::vector<std::string> names;
  for (const Job& job : jobs) names.push_back(job.name);
  for (const std::string& name : against.accepted) {
    if (std::ranges::count(names, name) > 0) continue;
    throw usage_error("--accept names '{}', and no bench that was selected has that name{}",
                      on_one_line(name), on_one_line(suggestion(name, names)));
  }
  // One shard cannot see what the others compare. A whole run is judged by its records.
  const auto is_new = [&](const Job& job) { return is_gated(job, against) && job.earlier.empty(); };
  if (shard.count > 1 && std::ranges::all_of(jobs, is_new))
    throw usage_error("{}", events::nothing_compared);
}

}  // namespace iron::runner
