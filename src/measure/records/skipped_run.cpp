#include "measure/records/skipped_run.h"

#include "support/text.h"

namespace iron::events {

void SkippedRun::add(const Record& record) {
  if (const auto* start = std::get_if<Start>(&record))
    is_whole_run_of_tests_ = start->shards == 1 && start->total_tests > 0;
  has_outcome_ = has_outcome_ || std::holds_alternative<Test>(record);
  const auto* skipped = std::get_if<Skipped>(&record);
  if (skipped != nullptr && !skipped->allows_weak_check && !first_) first_ = *skipped;
}

std::optional<Failure> SkippedRun::failure() const {
  if (!is_whole_run_of_tests_ || has_outcome_ || !first_) return std::nullopt;
  return Failure{{},
                 formatted("every test was skipped, such as '{}': {}. Choose another --device, or "
                           "if you mean this, add .allow_weak_check() to each",
                           first_->subject.name, first_->message)};
}

}  // namespace iron::events
