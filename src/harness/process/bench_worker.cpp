#include "harness/bench/bench_job.h"
#include "harness/bench/identities.h"
#include "harness/bench/roofline.h"
#include "harness/job/names.h"
#include "harness/job/output.h"
#include "harness/job/shard.h"
#include "harness/process/worker.h"
#include "harness/setup/sweep.h"
#include "support/errors.h"

namespace iron::runner {
namespace {

class BenchWorker {
 public:
  explicit BenchWorker(const requests::BenchWorker& request)
      : request_(&request.command),
        options_(&request.command.jobs),
        assignment_(&request.assignment),
        jobs_(select_benches(options_->selection, request_->against)),
        backend_(device::open_backend(assignment_->device)) {
    set_job_context(backend_->info(), options_->project.default_tol, options_->seed);
  }

  // A bench is never set up ahead: a compiler on the same cores would be in its timings.
  void run() {
    if (assignment_->is_first_worker) {
      check_identities(jobs_, *options_, request_->axes, *backend_,
                       [&](std::size_t index) { run_at(index).enter(phase::setting_up); });
      check_axis_names();
      check_rival_name();
      if (request_->roofline) send_roofline();
    }
    for (const std::size_t index : assigned_jobs(*assignment_, options_->shard, jobs_.size())) {
      JobRun run = run_at(index);
      run_bench_job(run, *request_);
      run.enter(phase::finished);
    }
  }

 private:
  JobRun run_at(std::size_t index) const {
    return run_of(jobs_[index], index, *options_, backend_);
  }

  // A misspelt --axis is a wrong call, and should be known before anything is timed.
  void check_axis_names() const {
    std::vector<std::string> unknown = Sweep(request_->axes).overridden();
    std::vector<std::string> known;
    for (std::size_t index = 0; index < jobs_.size() && !unknown.empty(); ++index) {
      if (jobs_[index].bench == nullptr) continue;
      run_at(index).enter(phase::setting_up);
      Sweep sweep(request_->axes);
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
    const std::string& name = request_->only_rival;
    if (name.empty() || (name == events::other_checkout && request_->against)) return;
    std::vector<std::string> known;
    for (std::size_t index = 0; index < jobs_.size(); ++index) {
      const Job& job = jobs_[index];
      Sweep sweep(request_->axes);
      for (bool more = job.bench != nullptr; more; more = sweep.advance()) {
        run_at(index).enter(phase::setting_up);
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

  void send_roofline() {
    try {
      send(measure_roofline(backend_));
    } catch (const Error& error) {
      send(events::Warning{{}, formatted("cannot measure the roofline: {}", error.what())});
    }
  }

  const requests::Bench* request_;
  const requests::JobOptions* options_;
  const requests::Assignment* assignment_;
  std::vector<Job> jobs_;
  std::shared_ptr<device::Backend> backend_;
};

}  // namespace

void work(const requests::BenchWorker& request) { BenchWorker(request).run(); }

}  // namespace iron::runner
