#include "measure/records/tally.h"

#include <utility>

#include "measure/records/exit_status.h"

namespace iron::events {
namespace {

bool is_regression(const Comparison& comparison) {
  return (is_of_checkouts(comparison) && comparison.verdict == Verdict::slower) ||
         is_too_noisy(comparison);
}

}  // namespace

bool is_of_checkouts(const Comparison& comparison) {
  return comparison.baseline == other_checkout && comparison.candidate == own_implementation;
}

// A message says that there were too few pairs, or none, and then the interval means nothing.
bool is_too_noisy(const Comparison& comparison) {
  return is_of_checkouts(comparison) && comparison.verdict == Verdict::inconclusive &&
         (comparison.ci_low.value_or(0) <= 0.5 || !comparison.message.empty());
}

void EmptyGate::add(const Record& record) {
  if (const auto* start = std::get_if<Start>(&record))
    is_waiting_ = start->must_compare && start->shards == 1;
  if (const auto* comparison = std::get_if<Comparison>(&record))
    is_waiting_ = is_waiting_ && !is_of_checkouts(*comparison);
}

void Tally::add(const Record& record) {
  if (const auto* test = std::get_if<Test>(&record))
    ++(test->passed ? done_.test_passed : done_.test_failed);
  if (const auto* comparison = std::get_if<Comparison>(&record))
    regressed_ = regressed_ || is_regression(*comparison);
  if (const auto* bench = std::get_if<Bench>(&record)) {
    const bool failed = std::exchange(regressed_, false) || bench->correct == false;
    ++(failed ? done_.bench_failed : done_.bench_passed);
  }
  if (std::holds_alternative<Tuned>(record)) ++done_.bench_passed;
  if (const auto* failure = std::get_if<Failure>(&record)) {
    if (!is_test_) ++done_.bench_failed;  // A test's own record follows.
    compile_failed_ = compile_failed_ || failure->is_compile_error;
    regressed_ = false;
  }
}

Done& operator+=(Done& total, const Done& part) {
  total.test_passed += part.test_passed;
  total.test_failed += part.test_failed;
  total.bench_passed += part.bench_passed;
  total.bench_failed += part.bench_failed;
  return total;
}

int exit_status(const Done& done, bool compile_failed) {
  if (compile_failed) return exit_usage;
  return done.test_failed + done.bench_failed > 0 ? exit_failure : exit_success;
}

}  // namespace iron::events
