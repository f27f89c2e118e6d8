#pragma once

#include "measure/records/records.h"

namespace iron::events {

/// Watches a whole run of tests for having skipped them all. One shard of a run may do so.
class SkippedRun {
 public:
  void add(const Record& record);

  /// Return the error of a run that tested nothing, unless each of its tests allows that
  std::optional<Failure> failure() const;

 private:
  bool is_whole_run_of_tests_ = false;
  bool has_outcome_ = false;
  std::optional<Skipped> first_;
};

}  // namespace iron::events
