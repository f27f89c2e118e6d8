#include <algorithm>
#include <deque>
#include <thread>

#include "harness/bench/identities.h"
#include "harness/job/names.h"
#include "harness/job/output.h"
#include "harness/job/shard.h"
#include "harness/process/worker.h"
#include "harness/setup/metal_defaults.h"
#include "harness/test/property.h"
#include "harness/test/testing.h"
#include "harness/test/winner_tests.h"
#include "support/errors.h"

namespace iron::runner {
namespace {

// Tests are set up ahead of the one that is running, so that their kernels compile side by side.
constexpr std::size_t max_bytes_ahead = 256 << 20;

class TestWorker {
 public:
  explicit TestWorker(const requests::TestWorker& request)
      : request_(&request.command),
        options_(&request.command.jobs),
        assignment_(&request.assignment),
        jobs_(select_tests(options_->selection)),
        backend_(device::open_backend(assignment_->device)) {
    set_job_context(backend_->info(), options_->project.default_tol, options_->seed);
  }

  void run() {
    if (assignment_->is_first_worker) {
      check_identities(jobs_, *options_, {}, *backend_,
                       [&](std::size_t index) { run_at(index).enter(phase::setting_up); });
    }
    for (const std::size_t index : assigned_jobs(*assignment_, options_->shard, jobs_.size())) {
      prepare(waiting_.emplace_back(PreparedTest{run_at(index)}));
      while (!waiting_.empty() && is_far_enough_ahead()) finish_oldest();
    }
    while (!waiting_.empty()) finish_oldest();
  }

 private:
  struct PreparedTest {
    JobRun run;
    std::size_t bytes = 0;
    std::unique_ptr<Workload> workload = {};
    std::optional<std::uint64_t> cases = {};  // If it is a property test.
    std::optional<events::Skipped> skipped = {};
    std::exception_ptr failure = {};  // Kept for its turn, so that results come in order.
    std::vector<events::Record> choices = {};
    std::vector<TuningScope::Asked> tunings = {};
  };

  JobRun run_at(std::size_t index) const {
    return run_of(jobs_[index], index, *options_, backend_);
  }

  bool is_far_enough_ahead() const {
    std::size_t bytes = 0;
    for (const PreparedTest& test : waiting_) bytes += test.bytes;
    return bytes > max_bytes_ahead ||
           waiting_.size() >= std::size_t{2} * std::thread::hardware_concurrency();
  }

  // Only by setting a test up can one learn that it draws its inputs.
  void prepare(PreparedTest& test) const {
    JobRun& run = test.run;
    run.enter(phase::setting_up);
    Draws draws = Draws::numbered(options_->seed, run.subject.name, 0);
    const TuningScope tunings(run.job->dtype);
    try {
      detail::SetupData setup = test_setup(*run.job->test, run.job->dtype, draws);
      run.subject.shape = shape_of(setup);
      if (std::string reason = run.reason_to_skip(setup); !reason.empty())
        test.skipped = {{}, std::move(reason), setup.allows_weak_check};
      if (draws.drew_anything()) {
        test.cases = setup.cases.value_or(request_->cases);
      } else if (!request_->only_case.empty()) {
        throw usage_error("--case is for a test that draws its inputs, and this one draws none");
      } else if (!test.skipped) {
        test.bytes = total_bytes(setup);
        test.workload = std::make_unique<Workload>(
            with_metal_defaults(std::move(setup), options_->project.metal), backend_, run.warner());
      }
    } catch (...) {
      test.failure = std::current_exception();
    }
    if (draws.drew_anything()) run.subject.shape = drawn_shape;
    if (draws.drew_anything() && test.failure) test = {run, 0, {}, request_->cases};
    test.choices = tunings.records(test.run.subject);
    test.tunings = tunings.asked();
  }

  void conclude(PreparedTest& test) const {
    JobRun& run = test.run;
    std::ranges::for_each(test.choices, send);
    if (test.failure) std::rethrow_exception(test.failure);
    if (test.skipped) {
      test.skipped->subject = run.subject;
      return send(*test.skipped);
    }
    if (test.cases) return run_property(run, *test.cases, request_->only_case);
    run.enter(phase::compiling);
    test.workload->wait_for_compiler();
    run.enter(phase::running);
    run.set_checks(test.workload->setup());
    WeakCheck weak_check;
    Verdict verdict = run_test(*test.workload, run.subject, &weak_check);
    test.workload.reset();
    if (std::string problem = weak_check.problem(); verdict.passed() && !problem.empty())
      verdict.add_problem(std::move(problem));
    if (verdict.passed()) {
      const Draws draws = Draws::numbered(options_->seed, run.subject.name, 0);
      verdict = WinnerTests(run).first_failure(test.tunings, draws).value_or(verdict);
    }
    verdict.send_findings();
    if (!verdict.passed()) send(verdict.counterexample());
    send(verdict.record());
  }

  void finish_oldest() {
    PreparedTest& test = waiting_.front();
    test.run.attempt([&] { conclude(test); });
    test.run.enter(phase::finished);
    waiting_.pop_front();
  }

  const requests::Test* request_;
  const requests::JobOptions* options_;
  const requests::Assignment* assignment_;
  std::vector<Job> jobs_;
  std::shared_ptr<device::Backend> backend_;
  std::deque<PreparedTest> waiting_;
};

}  // namespace

void work(const requests::TestWorker& request) { TestWorker(request).run(); }

}  // namespace iron::runner
