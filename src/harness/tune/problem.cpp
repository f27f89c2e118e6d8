#include "harness/tune/problem.h"

#include <algorithm>

#include "harness/bench/bench_job.h"
#include "harness/bench/identities.h"
#include "harness/job/output.h"
#include "harness/setup/tuning_context.h"
#include "harness/tune/crash_attribution.h"
#include "support/errors.h"

namespace iron::runner {
namespace {

using detail::BadTuning;

class Finder {
 public:
  Finder(const requests::Tune& request, std::shared_ptr<device::Backend> backend)
      : request_(&request),
        backend_(std::move(backend)),
        unknown_axes_(Sweep(request.axes).overridden()) {}

  void read(const Job& job, std::size_t index) {
    JobRun run = run_of(job, index, request_->jobs, backend_);
    Sweep sweep(request_->axes);
    for (bool more = true; more; more = sweep.advance()) {
      run.subject.shape.clear();
      run.enter(tuning_phase::reading_bench, request_->jobs.timeout_seconds);
      try {
        read_point(run, sweep);
      } catch (const BadTuning& error) {
        throw usage_error("{}: {}", job.name, error.what());
      } catch (...) {
        send(events::Failure{run.subject, current_exception_message()});
        is_explained_ = true;
      }
      for (const Sweep::Axis& axis : sweep.axes())
        std::erase(unknown_axes_, known_axes_.emplace_back(axis.name));
    }
  }

  std::vector<TuningProblem> finish(bool some_were_skipped) && {
    if (!unknown_axes_.empty()) {
      throw usage_error("no bench that was selected has an axis named '{}'{}",
                        unknown_axes_.front(), suggestion(unknown_axes_.front(), known_axes_));
    }
    if (problems_.empty() && !is_explained_ && !some_were_skipped)
      throw usage_error(
          "no bench that was selected has anything to tune: its setup must call Tuning(kernel, shape).vary(...).choose()");
    return std::move(problems_);
  }

 private:
  void read_point(JobRun& run, Sweep& sweep) {
    const TuningScope scope(run.job->dtype);
    const detail::SetupData setup = bench_setup(*run.job, sweep, request_->jobs.project);
    run.subject.shape = shape_at(setup, sweep);
    if (scope.asked().empty()) return;
    if (const std::string reason = run.reason_to_skip(setup); !reason.empty()) {
      is_explained_ = true;
      return send(events::Skipped{run.subject, reason});
    }
    for (const TuningScope::Asked& asked : scope.asked()) {
      asked.tuning.first_valid();
      launch_of(asked.tuning.kernel, asked.choice, setup);
      auto problem = std::ranges::find(problems_, asked.key, &TuningProblem::key);
      if (problem == problems_.end()) problem = problems_.insert(problem, {asked.key, {}});
      problem->points.push_back({run.job, sweep, run.subject, asked.tuning});
    }
  }

  const requests::Tune* request_;
  std::shared_ptr<device::Backend> backend_;
  std::vector<TuningProblem> problems_;
  std::vector<std::string> unknown_axes_;
  std::vector<std::string> known_axes_;
  bool is_explained_ = false;
};

}  // namespace

detail::SetupData TuningProblem::set_up(std::size_t point,
                                        const std::optional<tune::Candidate>& candidate,
                                        const requests::ProjectSettings& project) const {
  const TuningPoint& own = points[point];
  const TuningScope scope(own.job->dtype, TuningScope::Trying{key, candidate});
  Sweep sweep = own.sweep;
  return bench_setup(*own.job, sweep, project);
}

TuningUse TuningProblem::use(std::size_t point, const requests::ProjectSettings& project) const {
  return {points[point].tuning, [this, point, &project](const TuningUse::Values& candidate) {
            return set_up(point, candidate, project);
          }};
}

std::vector<TuningProblem> find_problems(const std::vector<Job>& jobs,
                                         const std::vector<std::size_t>& skipped,
                                         const requests::Tune& request,
                                         const std::shared_ptr<device::Backend>& backend) {
  std::vector<Job> readable = jobs;
  for (const std::size_t index : skipped) readable[index].bench = nullptr;
  check_identities(readable, request.jobs, request.axes, *backend, [&](std::size_t index) {
    run_of(jobs[index], index, request.jobs, backend)
        .enter(tuning_phase::reading_bench, request.jobs.timeout_seconds);
  });
  Finder finder(request, backend);
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    if (std::ranges::count(skipped, index) == 0) finder.read(jobs[index], index);
  }
  return std::move(finder).finish(!skipped.empty());
}

}  // namespace iron::runner
