#pragma once

#include "measure/records/records.h"

namespace iron::events {

/// The error of a run with `--against` in which no bench was both in this checkout and the other
inline constexpr std::string_view nothing_compared =
    "nothing was compared: no bench that was selected runs in both checkouts";

/// Whether a comparison is of a bench with itself in the other checkout
bool is_of_checkouts(const Comparison& comparison);

/// Whether such a comparison leaves open that the bench's time has doubled
bool is_too_noisy(const Comparison& comparison);

/// Watches a whole run with `--against` for having compared nothing
class EmptyGate {
 public:
  void add(const Record& record);

  /// Whether a run that ends so has neither compared a bench nor failed one
  bool is_empty(const Done& done) const { return is_waiting_ && done.bench_failed == 0; }

 private:
  bool is_waiting_ = false;
};

/// Counts the records of tests, benches and tunings, as a `done` record does
class Tally {
 public:
  /// `command` is "test", "bench" or "tune"
  explicit Tally(std::string_view command) : is_test_(command == "test") {}

  void add(const Record& record);

  const Done& done() const { return done_; }
  bool compile_failed() const { return compile_failed_; }

 private:
  bool is_test_;
  Done done_;
  bool compile_failed_ = false;
  bool regressed_ = false;  ///< The bench whose record is to come
};

Done& operator+=(Done& total, const Done& part);

/// Return the exit status of a run that got to its end
int exit_status(const Done& done, bool compile_failed);

}  // namespace iron::events
