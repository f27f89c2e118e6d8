#include "runner/worker.h"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <thread>

#include "runner/benching.h"
#include "runner/metal_defaults.h"
#include "runner/output.h"
#include "runner/registry.h"
#include "runner/roofline.h"
#include "runner/testing.h"
#include "runner/verdict.h"
#include "support/errors.h"

namespace iron::runner {
namespace {

// Tests are set up ahead of the one that is running, so that their kernels compile side by side.
constexpr std::size_t max_bytes_ahead = 256 << 20;

// An endless loop is to be stopped, and its line named, before the supervisor kills the worker.
constexpr double group_share_of_time_limit = 0.75;

class Worker {
 public:
  Worker(const events::Request& request, const Assignment& assignment)
      : request_(&request),
        assignment_(&assignment),
        jobs_(select_jobs(request)),
        backend_(device::open_backend(assignment.device)) {
    set_job_context(backend_->info(), request.default_tol);
  }

  void run() {
    if (assignment_->measures_roofline) send_roofline();
    for (std::size_t index = assignment_->first; index < jobs_.size(); ++index) {
      if (std::ranges::find(assignment_->skipped, index) != assignment_->skipped.end()) continue;
      prepare(index);
      while (!waiting_.empty() && is_far_enough_ahead()) finish_oldest();
    }
    while (!waiting_.empty()) finish_oldest();
  }

 private:
  struct Prepared {
    std::size_t index;
    events::Subject subject;
    std::size_t bytes = 0;
    std::unique_ptr<Workload> workload = {};
    std::string reason_to_skip = {};
    std::exception_ptr failure = {};  // Kept for its turn, so that results come in order.
  };

  // A bench is never set up ahead: a compiler on the same cores would be in its timings.
  bool is_far_enough_ahead() const {
    std::size_t bytes = 0;
    for (const Prepared& prepared : waiting_) bytes += prepared.bytes;
    return request_->command == "bench" || bytes > max_bytes_ahead ||
           waiting_.size() >= std::size_t{2} * std::thread::hardware_concurrency();
  }

  static void report(const Prepared& job, std::string_view phase) {
    send(events::Progress{job.subject, job.index, std::string(phase)});
  }

  void send_roofline() {
    try {
      send(measure_roofline(backend_));
    } catch (const Error& error) {
      send(events::Warning{{}, formatted("cannot measure the roofline: {}", error.what())});
    }
  }

  // Returns why a setup is not for this device, or "". One that was asked for by name has to try.
  std::string reason_to_skip(const detail::SetupData& setup) const {
    const std::string_view kind = device::kind_of_device(assignment_->device);
    if (setup.skipped_on.contains(kind)) return formatted("it opts out of {}", kind);
    const bool has_metal = std::ranges::any_of(
        setup.launches,
        [](const detail::LaunchData& launch) { return launch.kernel.metal_source() != nullptr; });
    const bool was_named = std::ranges::any_of(request_->devices, [&](const std::string& name) {
      return name != "all" && device::kind_of_device(name) == kind;
    });
    if (!has_metal || backend_->runs_metal_files() || was_named) return "";
    return formatted("{} cannot run .metal files", kind);
  }

  void leave_out_reference_if_needed(detail::SetupData& setup, const Workload::Warn& warn) const {
    if (!setup.reference) return;
    const std::string_view kind = device::kind_of_device(assignment_->device);
    if (!backend_->runs_metal_files()) {
      warn(formatted("its reference was left out: {} cannot run .metal files", kind));
    } else if (!setup.reference->skipped_on.contains(kind)) {
      return;
    }
    setup.reference.reset();
  }

  Checks checks_for(const detail::SetupData& setup) const {
    Checks checks =
        checks_of(*request_).time_limit(group_share_of_time_limit * request_->timeout_seconds);
    for (const detail::SetupData* part : {&setup, setup.reference.get()}) {
      if (part == nullptr) continue;
      for (const FindingKind kind : part->allowed) checks = checks.allow(kind);
    }
    return checks;
  }

  void prepare(std::size_t index) {
    const Job& job = jobs_[index];
    Prepared& prepared = waiting_.emplace_back(
        Prepared{index, {job.name, std::string(to_string(job.dtype)), backend_->info().name, ""}});
    report(prepared, phase::setting_up);
    try {
      detail::SetupData setup = job.test != nullptr ? test_setup(*job.test, job.dtype)
                                                    : bench_setup(*job.bench, job.dtype, *request_);
      prepared.subject.shape = shape_of(setup);
      prepared.reason_to_skip = reason_to_skip(setup);
      if (!prepared.reason_to_skip.empty()) return;
      for (const auto* buffers : {&setup.buffers, &setup.expected}) {
        for (const BufferSource& buffer : *buffers) prepared.bytes += buffer.size_bytes();
      }
      const auto warn = [subject = prepared.subject](const std::string& warning) {
        send(events::Warning{subject, warning});
      };
      leave_out_reference_if_needed(setup, warn);
      prepared.workload = std::make_unique<Workload>(
          with_metal_defaults(std::move(setup), *request_), backend_, warn);
    } catch (...) {
      prepared.failure = std::current_exception();
    }
  }

  events::Record result_of(const Prepared& job) const {
    if (job.failure) std::rethrow_exception(job.failure);
    if (!job.workload) return events::Skipped{job.subject, job.reason_to_skip};
    report(job, phase::compiling);
    job.workload->wait_for_compiler();
    report(job, phase::running);
    backend_->set_checks(checks_for(job.workload->setup()));
    if (jobs_[job.index].test != nullptr) return run_test(*job.workload, job.subject);
    return run_bench(*job.workload, job.subject);
  }

  void finish_oldest() {
    const Prepared& job = waiting_.front();
    bool faulted = false;
    try {
      send(result_of(job));
    } catch (const Error& error) {
      Verdict(job.subject).report_findings(*backend_);  // Those from before it stopped.
      send(events::Failure{job.subject, error.what(), error.kind() == Error::Kind::compile});
      faulted = error.kind() == Error::Kind::fault;
    } catch (...) {
      send(events::Failure{job.subject, current_exception_message()});
    }
    backend_->take_findings();  // A bench's timed launches repeat those of its first.
    report(job, phase::finished);
    if (faulted)
      std::_Exit(
          events::exit_failure);  // Nothing can be freed, and a new worker gets a new context.
    waiting_.pop_front();
  }

  const events::Request* request_;
  const Assignment* assignment_;
  std::vector<Job> jobs_;
  std::shared_ptr<device::Backend> backend_;
  std::deque<Prepared> waiting_;
};

}  // namespace

std::string Assignment::to_argument() const {
  std::string argument = formatted("{},{:d},{}", device, measures_roofline, first);
  for (const std::size_t index : skipped) argument += formatted(",{}", index);
  return argument;
}

Assignment Assignment::from_argument(std::string_view argument) {
  const std::vector<std::string> parts = split(argument, ',');
  Assignment assignment{parts.at(0), std::stoul(parts.at(2)), {}, parts.at(1) == "1"};
  for (std::size_t i = 3; i < parts.size(); ++i) assignment.skipped.push_back(std::stoul(parts[i]));
  return assignment;
}

void work(const events::Request& request, const Assignment& assignment) {
  Worker(request, assignment).run();
}

}  // namespace iron::runner
