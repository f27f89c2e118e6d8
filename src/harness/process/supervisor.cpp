#include "harness/process/supervisor.h"

#include <iron/measure/loop.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "harness/job/gate.h"
#include "harness/job/job_run.h"
#include "harness/job/names.h"
#include "harness/job/output.h"
#include "harness/job/shard.h"
#include "harness/job/worker_command.h"
#include "harness/process/device_choice.h"
#include "harness/setup/draws.h"
#include "harness/setup/registry.h"
#include "harness/tune/tune_supervisor.h"
#include "measure/records/exit_status.h"
#include "measure/records/skipped_run.h"
#include "measure/records/tally.h"
#include "runtime/backend.h"
#include "runtime/tuning/winners.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/process.h"

namespace iron::runner {
namespace {

using Clock = Process::Clock;

events::Environment environment_of(const DeviceInfo& device, events::Environment snapshot) {
  const std::size_t driver = device.description.find(", driver for ");
  snapshot.device = device.name;
  snapshot.hardware = detail::hardware_of(device);
  if (driver != std::string::npos) snapshot.driver = device.description.substr(driver + 2);
  if (!device.is_gpu)
    snapshot.flags = trim(environment("IRON_CXX") + ' ' + environment("IRON_CPU_FLAGS"));
  return snapshot;
}

// What the devices' runs add up to.
struct Totals {
  events::Done done;
  events::SkippedRun skips;
  bool compile_failed = false;
};

// Runs every job on one device.
class Supervisor {
 public:
  Supervisor(const SelectedJobs& selected, std::string device, const WorkerRequest& worker,
             Totals& totals)
      : options_(selected.options),
        are_tests_(selected.are_tests()),
        device_(std::move(device)),
        worker_(&worker),
        jobs_(selected.jobs.size()),
        tally_(selected.command),
        totals_(&totals) {
    for (std::size_t index = 0; index < jobs_.size(); ++index)
      jobs_[index].finished = !is_in_shard(options_->shard, index);
  }

  void run() {
    while (!std::ranges::all_of(jobs_, &JobState::finished)) run_worker();
    totals_->done += tally_.done();
    totals_->compile_failed = totals_->compile_failed || tally_.compile_failed();
  }

 private:
  struct JobState {
    events::Subject subject;
    std::vector<std::string> selection;
    Clock::duration spent{};
    bool finished = false;
  };

  requests::Assignment next_assignment() {
    requests::Assignment assignment{device_, 0, {}, std::exchange(is_first_worker_, false)};
    while (jobs_[assignment.first].finished) ++assignment.first;
    for (std::size_t index = assignment.first; index < jobs_.size(); ++index) {
      if (jobs_[index].finished && is_in_shard(options_->shard, index))
        assignment.finished.push_back(index);
      jobs_[index].spent = {};
    }
    return assignment;
  }

  void run_worker() {
    const TemporaryDirectory scratch;  // For what a killed worker's compilers leave behind.
    Process worker(worker_command((*worker_)(next_assignment()), scratch.path()));
    current_ = nullptr;
    counting_since_.reset();
    made_progress_ = false;
    while (const auto line = worker.read_line(deadline())) {
      if (const auto record = events::parse_line(*line)) receive(*record);
    }
    if (!worker.finished()) {
      worker.send_signal(SIGKILL);
      return fail_current(formatted("timed out after {} s", options_->timeout_seconds),
                          events::Outcome::timeout);
    }
    const ExitStatus status = worker.wait();
    if (current_ == nullptr && !made_progress_)
      throw system_error("the worker for {} {} before its first job", device_, status.describe());
    fail_current(formatted("{}: its process {}", status.signal != 0 ? "crashed" : "ended early",
                           status.describe()),
                 status.signal == 0 || status.signal == SIGABRT ? events::Outcome::aborted
                                                                : events::Outcome::trapped);
  }

  Clock::time_point deadline() const {
    if (!counting_since_ || current_ == nullptr) return Clock::time_point::max();
    const std::chrono::duration<double> limit(options_->timeout_seconds);
    return *counting_since_ + std::chrono::duration_cast<Clock::duration>(limit) - current_->spent;
  }

  void receive(const events::Record& record) {
    if (const auto* progress = std::get_if<events::Progress>(&record))
      return enter_phase(*progress);
    if (const auto* failure = std::get_if<events::Failure>(&record)) {
      if (failure->subject.name.empty()) throw Error(Error::Kind::system, failure->message);
      return fail(*failure, events::Outcome::trapped);
    }
    report(record);
  }

  void report(const events::Record& record) {
    tally_.add(record);
    totals_->skips.add(record);
    send(record);
  }

  void enter_phase(const events::Progress& progress) {
    if (counting_since_ && current_ != nullptr) current_->spent += Clock::now() - *counting_since_;
    const bool counts = progress.phase == phase::setting_up || progress.phase == phase::running;
    counting_since_ = counts ? std::optional(Clock::now()) : std::nullopt;
    current_ = &jobs_.at(progress.job);
    current_->subject = progress.subject;
    current_->selection = progress.selection;
    if (progress.phase == phase::next_case) current_->spent = {};
    if (progress.phase == phase::finished) return finish_current();
    send(progress);
  }

  void finish_current() {
    const auto job = static_cast<std::uint64_t>(current_ - jobs_.data());
    send(events::Progress{current_->subject, job, std::string(phase::finished)});
    std::exchange(current_, nullptr)->finished = true;
    made_progress_ = true;
  }

  // Returns the implementation that the worker is busy with, or "" if that is not known.
  std::string suspect() const {
    if (are_tests_) return std::string(events::own_implementation);
    return current_ != nullptr ? implementation_in(current_->selection) : "";
  }

  void fail_current(const std::string& message, events::Outcome outcome) {
    // To check the request a worker sets up other shards' jobs, and those shards report on them.
    if (current_ == nullptr || current_->finished) return;
    const std::string name = suspect();
    const bool is_rival = !name.empty() && name != events::own_implementation;
    fail({current_->subject,
          is_rival ? formatted("the rival '{}' {}", on_one_line(name), message) : message},
         outcome);
    finish_current();
  }

  // Every test gets a `test` record, so that a reader of those alone misses no failure.
  void fail(const events::Failure& failure, events::Outcome outcome) {
    events::Counterexample example;
    example.subject = failure.subject;
    example.implementation = suspect();
    example.outcome = outcome;
    example.message = failure.message;
    if (current_ != nullptr) example.arguments = current_->selection;
    if (!failure.is_compile_error) send(example);
    report(failure);
    if (are_tests_) report(events::Test{failure.subject, false, std::nullopt, failure.message});
  }

  const requests::JobOptions* options_;
  bool are_tests_;
  std::string device_;
  const WorkerRequest* worker_;
  std::vector<JobState> jobs_;
  events::Tally tally_;
  Totals* totals_;
  bool is_first_worker_ = true;
  JobState* current_ = nullptr;
  std::optional<Clock::time_point> counting_since_;
  bool made_progress_ = false;
};

// Opens the stream of records, calls `work` for each device, and closes it.
int on_each_device(const SelectedJobs& selected,
                   const std::function<void(const std::string&, Totals&)>& work) {
  const requests::JobOptions& options = *selected.options;
  const std::vector<DeviceInfo> devices = select_devices(options.devices, selected.are_tests());
  const events::Start start = start_of(selected, devices);
  send(start);
  Totals totals;
  totals.skips.add(start);
  warn_of_differences(options.devices);

  catch_interruptions();
  const events::Environment machine = measure::environment_snapshot();
  for (const DeviceInfo& device : devices) {
    send(events::Device{device.name, device.description, true});
    if (!options.list) send(environment_of(device, machine));
    work(device.name, totals);
  }
  const std::optional<events::Failure> untested = totals.skips.failure();
  if (untested) send(*untested);
  send(totals.done);
  return untested ? events::exit_failure : events::exit_status(totals.done, totals.compile_failed);
}

void list_jobs(const SelectedJobs& selected, const std::string& device) {
  for (std::size_t index = 0; index < selected.jobs.size(); ++index) {
    const Job& job = selected.jobs[index];
    if (is_in_shard(selected.options->shard, index))
      send(events::Listed{{job.name, std::string(to_string(job.dtype)), device, ""}});
  }
}

int run_or_list(const SelectedJobs& selected, const WorkerRequest& worker) {
  return on_each_device(selected, [&](const std::string& device, Totals& totals) {
    if (selected.options->list) return list_jobs(selected, device);
    Supervisor(selected, device, worker, totals).run();
  });
}

}  // namespace

int supervise(const requests::Test& request) {
  const SelectedJobs selected{requests::Test::role, &request.jobs,
                              select_tests(request.jobs.selection), request.only_case};
  if (!request.only_case.empty()) parse_choices(request.only_case);
  return run_or_list(selected, [&](const requests::Assignment& assignment) {
    return requests::TestWorker{request, assignment};
  });
}

int supervise(const requests::Bench& request) {
  const SelectedJobs selected{
      requests::Bench::role, &request.jobs, select_benches(request.jobs.selection, request.against),
      request.only_rival,    request.axes,  must_compare(request)};
  if (request.against) check_gate(*request.against, request.jobs.shard, selected.jobs);
  return run_or_list(selected, [&](const requests::Assignment& assignment) {
    return requests::BenchWorker{request, assignment};
  });
}

int supervise(const requests::Tune& request) {
  const SelectedJobs selected{requests::Tune::role, &request.jobs,
                              select_benches(request.jobs.selection), "", request.axes};
  return on_each_device(selected, [&](const std::string& device, Totals& totals) {
    const events::Tally tally = supervise_tuning(request, device);
    totals.done += tally.done();
    totals.compile_failed = totals.compile_failed || tally.compile_failed();
  });
}

bool supervise_jobs(const SelectedJobs& selected, const std::string& device,
                    const WorkerRequest& worker) {
  Totals totals;
  Supervisor(selected, device, worker, totals).run();
  return totals.compile_failed;
}

}  // namespace iron::runner
