#include "harness/process/worker.h"

#include <algorithm>
#include <deque>
#include <thread>

#include "harness/bench/bench_job.h"
#include "harness/bench/identities.h"
#include "harness/bench/roofline.h"
#include "harness/job/names.h"
#include "harness/job/output.h"
#include "harness/job/shard.h"
#include "harness/setup/metal_defaults.h"
#include "harness/setup/sweep.h"
#include "harness/test/property.h"
#include "harness/test/testing.h"
#include "harness/test/winner_tests.h"
#include "support/errors.h"

namespace iron::harness {
namespace {

// Tests are set up ahead of the one that is running, so that their kernels compile side by side.
constexpr std::size_t max_bytes_ahead = 256 << 20;

class Worker {
 public:
  Worker(const events::Request& request, const Assignment& assignment)
      : request_(&request),
        assignment_(&assignment),
        jobs_(select_jobs(request)),
        backend_(runtime::open_backend(assignment.device)) {
    set_job_context(backend_->info(), request);
  }

  void run() {
    if (assignment_->is_first_worker) {
      check_identities(jobs_, *request_, *backend_,
                       [&](std::size_t index) { run_of(index).enter(phase::setting_up); });
      check_axis_names();
      check_rival_name();
      if (request_->roofline) send_roofline();
    }
    for (std::size_t index = assignment_->first; index < jobs_.size(); ++index) {
      if (!assignment_->includes(index, *request_)) continue;
      JobRun run = run_of(index);
      if (run.job->test == nullptr) {
        // A bench is never set up ahead: a compiler on the same cores would be in its timings.
        run_bench_job(run);
        run.enter(phase::finished);
        continue;
      }
      prepare(waiting_.emplace_back(PreparedTest{std::move(run)}));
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

  JobRun run_of(std::size_t index) const {
    const Job& job = jobs_[index];
    return {request_,
            backend_,
            &job,
            index,
            {job.name, std::string(to_string(job.dtype)), backend_->info().name, ""}};
  }

  // A misspelt --axis is a wrong call, and should be known before anything is timed.
  void check_axis_names() const {
    std::vector<std::string> unknown = Sweep(*request_).overridden();
    std::vector<std::string> known;
    for (std::size_t index = 0; index < jobs_.size() && !unknown.empty(); ++index) {
      if (jobs_[index].bench == nullptr) continue;
      run_of(index).enter(phase::setting_up);
      Sweep sweep(*request_);
      try {
        sweep.set_up(*jobs_[index].bench, jobs_[index].dtype);
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its turn reports that.
      }
      for (const Sweep::Axis& axis : sweep.axes())
        std::erase(unknown, known.emplace_back(axis.name));
    }
    if (unknown.empty()) return;
    throw usage_error("no bench that was selected has an axis named '{}'{}", unknown.front(),
                      suggestion(unknown.front(), known));
  }

  // So is a misspelt --case. A bench may have a rival at only some of its points.
  void check_rival_name() const {
    const std::string& name = request_->only_case;
    if (name.empty() || (name == events::other_checkout && !request_->against_root.empty())) return;
    std::vector<std::string> known;
    for (std::size_t index = 0; index < jobs_.size(); ++index) {
      const Job& job = jobs_[index];
      Sweep sweep(*request_);
      for (bool more = job.bench != nullptr; more; more = sweep.advance()) {
        run_of(index).enter(phase::setting_up);
        try {
          for (const std::string& each :
               implementations_of(detail::Access::data(sweep.set_up(*job.bench, job.dtype)))) {
            if (each == name) return;
            known.push_back(each);
          }
        } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its turn reports that.
        }
      }
    }
    if (known.empty()) return;
    throw usage_error("no bench that was selected has a rival named '{}'{}", on_one_line(name),
                      on_one_line(suggestion(name, known)));
  }

  bool is_far_enough_ahead() const {
    std::size_t bytes = 0;
    for (const PreparedTest& test : waiting_) bytes += test.bytes;
    return bytes > max_bytes_ahead ||
           waiting_.size() >= std::size_t{2} * std::thread::hardware_concurrency();
  }

  void send_roofline() {
    try {
      send(measure_roofline(backend_));
    } catch (const Error& error) {
      send(events::Warning{{}, formatted("cannot measure the roofline: {}", error.what())});
    }
  }

  // Only by setting a test up can one learn that it draws its inputs.
  void prepare(PreparedTest& test) const {
    JobRun& run = test.run;
    run.enter(phase::setting_up);
    Draws draws = Draws::numbered(request_->seed, run.subject.name, 0);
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
        test.workload = std::make_unique<Workload>(with_metal_defaults(std::move(setup), *request_),
                                                   backend_, run.warner());
      }
    } catch (...) {
      test.failure = std::current_exception();
    }
    if (draws.drew_anything()) run.subject.shape = drawn_shape;
    if (draws.drew_anything() && test.failure) test = {run, 0, {}, request_->cases};
    test.choices = tunings.records(test.run.subject);
    test.tunings = tunings.asked();
  }

  static void conclude(PreparedTest& test) {
    JobRun& run = test.run;
    std::ranges::for_each(test.choices, send);
    if (test.failure) std::rethrow_exception(test.failure);
    if (test.skipped) {
      test.skipped->subject = run.subject;
      return send(*test.skipped);
    }
    if (test.cases) return run_property(run, *test.cases);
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
      const Draws draws = Draws::numbered(run.request->seed, run.subject.name, 0);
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

  const events::Request* request_;
  const Assignment* assignment_;
  std::vector<Job> jobs_;
  std::shared_ptr<runtime::Backend> backend_;
  std::deque<PreparedTest> waiting_;
};

}  // namespace

bool Assignment::includes(std::size_t job, const events::Request& request) const {
  return is_in_shard(request, job) && !std::ranges::binary_search(finished, job);
}

std::string Assignment::to_argument() const {
  std::string argument = formatted("{},{:d},{}", device, is_first_worker, first);
  for (const std::size_t index : finished) argument += formatted(",{}", index);
  return argument;
}

Assignment Assignment::from_argument(std::string_view argument) {
  const std::vector<std::string> parts = split(argument, ',');
  Assignment assignment{parts.at(0), std::stoul(parts.at(2)), {}, parts.at(1) == "1"};
  for (std::size_t i = 3; i < parts.size(); ++i)
    assignment.finished.push_back(std::stoul(parts[i]));
  return assignment;
}

void work(const events::Request& request, const Assignment& assignment) {
  Worker(request, assignment).run();
}

}  // namespace iron::harness
