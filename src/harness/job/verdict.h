#pragma once

#include <iron/error.h>

#include <span>
#include <string>
#include <vector>

#include "measure/records/records.h"
#include "measure/timing/compare.h"
#include "runtime/backend.h"

namespace iron::runner {

/// Return the checks that `--seed` and `--allow` ask for
Checks checks_of(std::uint64_t seed, const std::vector<std::string>& allowed, const Path& baseline);

/// Return how an execution that threw this ended
events::Outcome outcome_of(const Error& error);

/// What went wrong in one test, run or comparison with a baseline
class Verdict {
 public:
  explicit Verdict(events::Subject subject) : subject_(std::move(subject)) {}

  /// Take the device's findings, each of which is a problem
  void take_findings(device::Backend& backend);

  /// Send a record for each finding that was taken
  void send_findings() const;

  void report_findings(device::Backend& backend) {
    take_findings(backend);
    send_findings();
  }

  /// Compare a buffer's elements with those that are wanted
  void compare(std::string_view name, std::span<const std::byte> got,
               std::span<const std::byte> want, DType dtype, const measure::Tolerance& tolerance);

  void add_problem(std::string problem) { problems_.push_back(std::move(problem)); }

  bool passed() const { return problems_.empty(); }
  std::string message() const;
  events::Test record() const { return {subject_, passed(), max_error_, message()}; }

  /// Return the message and the first finding, for when findings get no records of their own
  std::string explanation() const;

  /// Return what sort of failure this is: the kinds of its findings, or else wrong values
  std::string kind() const;

  /// Return the failure with its worst element, and as yet no command
  events::Counterexample counterexample() const;

 private:
  events::Subject subject_;
  std::optional<double> max_error_;
  std::vector<std::string> problems_;
  std::vector<Finding> findings_;
  std::string expected_;
  std::string actual_;
};

}  // namespace iron::runner
