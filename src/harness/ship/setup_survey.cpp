#include "harness/ship/setup_survey.h"

#include <iron/detail/kernel_definition.h>

#include "harness/bench/bench_job.h"
#include "harness/job/names.h"
#include "harness/job/output.h"
#include "harness/test/testing.h"
#include "runtime/compile.h"
#include "support/errors.h"

namespace iron::runner {
namespace {

std::string_view kind_of_job(const Job& job) { return job.bench != nullptr ? "bench" : "test"; }

events::Progress progress_at(const Job& job, std::size_t asks, const std::string& candidate) {
  return {{job.name, std::string(to_string(job.dtype)), "", ""},
          asks,
          std::string(phase::setting_up),
          {std::string(kind_of_job(job)), candidate}};
}

}  // namespace

bool may_launch(const Job& job, const Kernel& kernel) {
  return job.dtype == kernel.dtype() || detail::Access::definition(kernel).instances.size() == 1 ||
         device::dtype_label(kernel).ends_with(formatted(",{}", to_string(job.dtype)));
}

std::string checkpoint_of(const events::Progress& progress, bool has_hung) {
  return formatted("{} {} {} {}", progress.subject.name, join(progress.selection), progress.job,
                   has_hung ? "" : progress.subject.dtype);
}

detail::SetupData SetupSurvey::set_up(const Job& job, Sweep& sweep, TuningScope& scope,
                                      const std::string& candidate) const {
  const auto pass_checkpoint = [&](std::size_t asks) {
    const events::Progress progress = progress_at(job, asks, candidate);
    for (const bool has_hung : {false, true}) {
      // Reading it back gives the name as the supervisor saw it, even if it is not Unicode.
      const auto seen = events::parse_line(events::to_line(progress)).value_or(progress);
      const auto fatal = request_->fatal_checkpoints.find(
          checkpoint_of(std::get<events::Progress>(seen), has_hung));
      if (fatal != request_->fatal_checkpoints.end()) throw system_error("{}", fatal->second);
    }
    send(progress);
  };
  pass_checkpoint(0);
  scope.after_each_ask([&] { pass_checkpoint(scope.asked().size()); });
  if (job.bench != nullptr) return bench_setup(job, sweep, request_->project);
  Draws draws = Draws::numbered(0, job.name, 1);  // The case with the greatest sizes.
  return test_setup(*job.test, job.dtype, draws);
}

const std::vector<SetupSurvey::Point>& SetupSurvey::points_of(const Job& job) {
  const auto [known, is_new] =
      points_.try_emplace({current_device().description, job.test, job.bench, job.dtype});
  Sweep sweep({});
  for (bool more = is_new; more; more = sweep.advance()) {
    Point& point = known->second.emplace_back(Point{sweep});
    TuningScope scope(job.dtype);
    try {
      const detail::SetupData setup = set_up(job, sweep, scope, "");
      for (const detail::LaunchData& launch : setup.launches)
        point.launched.insert(launch.kernel.entry_name());
    } catch (...) {
      point.failure = current_exception_message();
    }
    point.sweep = sweep;
    point.asked = scope.asked();
  }
  return known->second;
}

std::vector<TuningUse> SetupSurvey::uses_in(
    const Job& job, const std::function<bool(const detail::TuningKey&)>& matches) {
  std::vector<TuningUse> uses;
  for (const Point& point : points_of(job)) {
    for (const TuningScope::Asked& asked : point.asked) {
      if (!matches(asked.key)) continue;
      const auto with = [this, job, &point, &asked](const TuningUse::Values& candidate) {
        const bool is_forced = candidate && !asked.tuning.space.is_valid(*candidate);
        TuningScope scope(job.dtype, TuningScope::Trying{asked.key, candidate, is_forced});
        Sweep sweep = point.sweep;
        return set_up(job, sweep, scope, candidate ? tune::candidate_id(*candidate) : "");
      };
      TuningUse& use = uses.emplace_back(TuningUse{asked.tuning, with, false, true});
      try {
        if (!point.failure.empty()) with({});  // It may refuse only the winner.
      } catch (...) {
        use.has_failed = true;
      }
    }
  }
  return uses;
}

std::string SetupSurvey::failure_of(const Job& job) {
  for (const Point& point : points_of(job)) {
    if (point.failure.empty()) continue;
    return formatted("the {} '{}' cannot be set up here ({})", kind_of_job(job),
                     on_one_line(job.name), on_one_line(point.failure));
  }
  return "";
}

}  // namespace iron::runner
