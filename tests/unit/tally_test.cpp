#include "measure/records/tally.h"

#include <gtest/gtest.h>

#include "measure/records/exit_status.h"

namespace iron::events {
namespace {

int status_after(std::string_view baseline, std::optional<double> least_speedup,
                 const std::string& message = "") {
  Comparison comparison;
  comparison.baseline = baseline;
  comparison.candidate = own_implementation;
  comparison.ci_low = least_speedup;
  comparison.message = message;
  Tally tally("bench");
  tally.add(comparison);
  tally.add(Bench());
  return exit_status(tally.done(), false);
}

TEST(Tally, AnInconclusiveGatePassesOnlyIfItExcludesADoubling) {
  EXPECT_EQ(status_after(other_checkout, 0.55), exit_success);
  EXPECT_EQ(status_after(other_checkout, 0.45), exit_failure);
  EXPECT_EQ(status_after(other_checkout, std::nullopt), exit_failure);
  EXPECT_EQ(status_after(other_checkout, 0.99, "too few pairs"), exit_failure);
  EXPECT_EQ(status_after("a rival", 0.45), exit_success);
}

}  // namespace
}  // namespace iron::events
