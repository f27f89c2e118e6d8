#include "harness/ship/bundle/compile_worker.h"

#include <algorithm>
#include <deque>
#include <thread>

#include "harness/bench/bench_job.h"
#include "harness/bench/implementations.h"
#include "harness/bench/roofline.h"
#include "harness/job/output.h"
#include "harness/job/shard.h"
#include "harness/setup/metal_defaults.h"
#include "harness/ship/bundle/targets.h"
#include "harness/test/testing.h"
#include "harness/test/winner_tests.h"

namespace iron::runner {
namespace {

class CompileWorker {
 public:
  explicit CompileWorker(const requests::BundleWorker& request)
      : request_(&request),
        options_(&request.command.jobs),
        jobs_(request.has_tests ? select_tests(options_->selection)
                                : select_benches(options_->selection)),
        backend_(open_compiler(
            *bundle::read_manifest(request.command.draft).find(request.assignment.device))) {
    set_job_context(backend_->info(), options_->project.default_tol, options_->seed);
  }

  void run() {
    const requests::Assignment& assignment = request_->assignment;
    if (assignment.is_first_worker && !request_->has_tests) compile_roofline(backend_);
    for (const std::size_t index : assigned_jobs(assignment, options_->shard, jobs_.size())) {
      const JobRun run = run_of(jobs_[index], index, *options_, backend_);
      request_->has_tests ? add_cases(run) : add_points(run);
      queue_.push_back({run, nullptr});
    }
    while (!queue_.empty()) finish_oldest();
  }

 private:
  struct Compiling {
    JobRun run;
    std::unique_ptr<Implementations> implementations;  // Null marks the end of a job.
  };

  void add_cases(const JobRun& run) {
    std::uint64_t cases = 1;
    for (std::uint64_t number = 0; number < cases; ++number) {
      Draws draws = Draws::numbered(options_->seed, run.subject.name, number);
      const Draws undrawn = draws;
      std::optional<std::uint64_t> own_cases;
      const std::vector<TuningScope::Asked> asked = add(run, [&] {
        detail::SetupData setup = test_setup(*run.job->test, run.job->dtype, draws);
        own_cases = setup.cases;
        return with_metal_defaults(std::move(setup), options_->project.metal);
      });
      for (const detail::StoredWinner* winner : other_winners(asked, current_device()))
        add_winner(run, *winner, undrawn);
      if (number == 0 && draws.drew_anything()) cases = own_cases.value_or(request_->command.cases);
    }
  }

  // The test reports one that cannot be compiled, if it has to be.
  void add_winner(const JobRun& run, const detail::StoredWinner& winner, const Draws& draws) const {
    run.enter(phase::next_case);
    run.enter(phase::setting_up);
    try {
      std::optional<detail::SetupData> setup = set_up_with(winner, run, draws);
      if (!setup) return;
      Workload workload(std::move(*setup), backend_, [](const std::string&) {});
      run.enter(phase::compiling);
      workload.wait_for_compiler();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  }

  void add_points(const JobRun& run) {
    Sweep sweep({});
    for (bool more = true; more; more = sweep.advance())
      add(run, [&] { return bench_setup(*run.job, sweep, options_->project); });
  }

  // Setups are made ahead, so that their kernels compile side by side. Returns its tunings.
  std::vector<TuningScope::Asked> add(const JobRun& run,
                                      const std::function<detail::SetupData()>& set_up) {
    std::vector<TuningScope::Asked> asked;
    run.enter(phase::next_case);
    run.enter(phase::setting_up);
    run.attempt([&] {
      const TuningScope tunings(run.job->dtype);
      detail::SetupData setup = set_up();
      std::ranges::for_each(tunings.records(run.subject), send);
      if (!reason_it_cannot_run(setup, *backend_).empty()) return;
      asked = tunings.asked();
      std::erase_if(setup.rivals, [&](const detail::Rival& rival) {
        return !reason_it_cannot_run(*rival.setup, *backend_).empty();
      });
      setup.buffers.clear();
      setup.expected.clear();
      queue_.push_back(
          {run, std::make_unique<Implementations>(std::move(setup), backend_, run.warner(),
                                                  [](std::string_view /*turn*/) {})});
    });
    while (queue_.size() > std::size_t{4} * std::thread::hardware_concurrency()) finish_oldest();
    return asked;
  }

  void finish_oldest() {
    const Compiling oldest = std::move(queue_.front());
    queue_.pop_front();
    if (!oldest.implementations) return oldest.run.enter(phase::finished);
    oldest.run.enter(phase::compiling);
    oldest.run.attempt([&] {
      oldest.implementations->wait_for_compiler();
      // `bench -v` shows these, from a report that only the compiler can make.
      if (oldest.run.job->bench != nullptr) oldest.implementations->own().workload->resources();
    });
  }

  const requests::BundleWorker* request_;
  const requests::JobOptions* options_;
  std::vector<Job> jobs_;
  std::shared_ptr<device::Backend> backend_;
  std::deque<Compiling> queue_;
};

}  // namespace

void work(const requests::BundleWorker& request) { CompileWorker(request).run(); }

}  // namespace iron::runner
