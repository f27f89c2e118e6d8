// The process that runs the author's tests and benches, and that a crash or a hang costs.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "events/request.h"

namespace iron::runner {

/// The phases that a worker reports for a job. A time limit counts `setting_up` and `running`.
namespace phase {
inline constexpr std::string_view setting_up = "setting up";
inline constexpr std::string_view compiling = "compiling";
inline constexpr std::string_view running = "running";
inline constexpr std::string_view finished = "finished";
}  // namespace phase

/// The jobs for a worker: all from `first` on, but those that an earlier worker finished
struct Assignment {
  std::string device;
  std::size_t first = 0;
  std::vector<std::size_t> skipped;
  bool measures_roofline = false;

  std::string to_argument() const;
  static Assignment from_argument(std::string_view argument);
};

/// Run the jobs, sending records to the supervisor. The process ends if its GPU faults.
void work(const events::Request& request, const Assignment& assignment);

}  // namespace iron::runner
