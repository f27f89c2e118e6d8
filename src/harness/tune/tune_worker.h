// The process that tunes. All that it must not lose is in the store, so another can take its place.
#pragma once

#include <string>
#include <vector>

#include "measure/records/request.h"

namespace iron::harness {

struct TuningAssignment {
  std::string device;
  std::size_t first_problem = 0;
  std::uint64_t spent_ms = 0;  ///< On that problem, by earlier workers
  bool one_at_a_time = false;
  std::vector<std::size_t> skipped_benches = {};  ///< Those whose setups have ended a worker
  std::vector<std::size_t> skipped_tests = {};

  std::string to_argument() const;
  static TuningAssignment from_argument(std::string_view argument);
};

void work_on_tuning(const events::Request& request, const TuningAssignment& assignment);

}  // namespace iron::harness
