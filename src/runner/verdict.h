#pragma once

#include <span>
#include <string>
#include <vector>

#include "device/backend.h"
#include "events/records.h"
#include "events/request.h"
#include "measure/compare.h"

namespace iron::runner {

/// Return the checks that a request's `--seed` and `--allow` ask for
Checks checks_of(const events::Request& request);

/// What went wrong in one test, run or comparison with a reference
class Verdict {
 public:
  explicit Verdict(events::Subject subject) : subject_(std::move(subject)) {}

  /// Take the device's findings, and send a record for each
  void report_findings(device::Backend& backend);

  /// Compare a buffer's elements with those that are wanted
  void compare(std::string_view name, std::span<const std::byte> got,
               std::span<const std::byte> want, DType dtype, const measure::Tolerance& tolerance);

  void add_problem(std::string problem) { problems_.push_back(std::move(problem)); }

  bool passed() const { return problems_.empty(); }
  std::string message() const;
  events::Test record() const { return {subject_, passed(), max_error_, message()}; }

 private:
  events::Subject subject_;
  std::optional<double> max_error_;
  std::vector<std::string> problems_;
};

}  // namespace iron::runner
