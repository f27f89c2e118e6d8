// The process that runs the author's tests and benches, and that a crash or a hang costs.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "measure/records/request.h"

namespace iron::harness {

/// The jobs for a worker: all from `first` on, but finished ones and other shards'
struct Assignment {
  std::string device;
  std::size_t first = 0;
  std::vector<std::size_t> finished;  ///< Of this shard's, in rising order
  bool is_first_worker = false;       ///< It checks the request, and measures the roofline if asked

  bool includes(std::size_t job, const events::Request& request) const;

  std::string to_argument() const;
  static Assignment from_argument(std::string_view argument);
};

/// Run the jobs, sending records to the supervisor. The process ends if its GPU faults.
void work(const events::Request& request, const Assignment& assignment);

}  // namespace iron::harness
