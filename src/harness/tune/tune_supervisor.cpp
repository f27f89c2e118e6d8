#include "harness/tune/tune_supervisor.h"

#include <csignal>
#include <set>
#include <utility>

#include "harness/job/job_run.h"
#include "harness/job/output.h"
#include "harness/job/worker_command.h"
#include "harness/tune/crash_attribution.h"
#include "harness/tune/store.h"
#include "runtime/tuning/winners.h"
#include "support/errors.h"
#include "support/process.h"

namespace iron::runner {
namespace {

using Clock = Process::Clock;

// A candidate's stray write can end a worker some time later, so one such end is forgiven.
constexpr unsigned max_unexplained = 2;

constexpr double max_repeated_wait_seconds = 10;

std::string key_of(const events::Candidate& candidate) {
  const auto& [name, dtype, device, shape] = candidate.subject;
  return join({name, dtype, shape, candidate.kernel, candidate.variant, candidate.id}, "\n");
}

class TuningSupervisor {
 public:
  TuningSupervisor(const requests::Tune& request, const std::string& device)
      : request_(&request), next_{.device = device} {}

  events::Tally run() {
    while (!run_worker()) {
    }
    return tally_;
  }

 private:
  // Returns whether it got to the end.
  bool run_worker() {
    const TemporaryDirectory scratch;
    if (started_) {
      next_.spent_ms = static_cast<std::uint64_t>(
          std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - *started_).count());
    }
    Process worker(worker_command(requests::TuneWorker{*request_, next_}, scratch.path()));
    progress_ = {};
    deadline_ = Clock::time_point::max();
    while (const auto line = worker.read_line(deadline_)) {
      if (const auto record = events::parse_line(*line)) receive(*record, *line);
    }
    if (!worker.finished()) {
      worker.send_signal(SIGKILL);
      worker.wait();
      is_doubtful_ = progress_.limit_seconds < max_repeated_wait_seconds;
      explain_end(tune::Outcome::timeout,
                  formatted("timed out after {:.3g} s", progress_.limit_seconds.value_or(0)),
                  scratch.path());
      return false;
    }
    const ExitStatus status = worker.wait();
    if (status.succeeded() && progress_.phase == tuning_phase::leaving) return true;
    is_doubtful_ = status.signal == SIGTERM || status.signal == SIGINT || status.signal == SIGHUP ||
                   status.signal == SIGKILL;
    explain_end(tune::Outcome::crashed, "its process " + status.describe(), scratch.path());
    return false;
  }

  // A new worker says again much of what the last one did.
  void receive(const events::Record& record, const std::string& line) {
    if (const auto* progress = std::get_if<events::Progress>(&record)) return enter(*progress);
    if (const auto* candidate = std::get_if<events::Candidate>(&record)) {
      if (reported_.insert(key_of(*candidate)).second || !candidate->cached) send(record);
      return;
    }
    const auto* failure = std::get_if<events::Failure>(&record);
    if (failure != nullptr && failure->subject.name.empty())
      throw Error(Error::Kind::usage, failure->message);
    const bool may_repeat = failure != nullptr || std::holds_alternative<events::Warning>(record) ||
                            std::holds_alternative<events::Skipped>(record);
    if (may_repeat && !reported_.insert(line).second) return;
    report(record);
  }

  void enter(const events::Progress& progress) {
    progress_ = progress;
    const std::chrono::duration<double> limit(progress.limit_seconds.value_or(0));
    deadline_ = progress.limit_seconds
                    ? Clock::now() + std::chrono::duration_cast<Clock::duration>(limit)
                    : Clock::time_point::max();
    if (progress.phase == tuning_phase::starting && !started_) started_ = Clock::now();
    if (progress.phase == phase::finished) return finish_problem();
    if (progress.phase != tuning_phase::leaving) send(progress);
  }

  void finish_problem() {
    send(events::Progress{
        {.device = next_.device}, next_.first_problem, std::string(phase::finished)});
    next_ = {.device = next_.device,
             .first_problem = next_.first_problem + 1,
             .skipped_benches = next_.skipped_benches};
    started_.reset();
    unexplained_ = 0;
  }

  void report(const events::Record& record) {
    tally_.add(record);
    send(record);
  }

  void explain_end(tune::Outcome outcome, const std::string& message, const Path& scratch) {
    if (progress_.phase.empty())
      throw system_error("the worker for {} ended before its first job: {}", next_.device, message);
    if (progress_.phase == phase::finished) return;
    if (progress_.phase == tuning_phase::leaving)
      throw system_error("the worker for {} could not finish: {}", next_.device, message);
    if (progress_.phase == tuning_phase::reading_bench) {
      next_.skipped_benches.push_back(progress_.job);
      return report(events::Failure{progress_.subject, message});
    }
    if (progress_.phase == tuning_phase::reading_test) {
      next_.skipped_tests.push_back(progress_.job);
      return send(events::Warning{progress_.subject,
                                  "it cannot be set up, so it checks no candidate: " + message});
    }
    auto suspect = CrashAttribution::last_suspect(scratch);
    if (suspect && is_doubtful_ && doubted_.insert(key_of(suspect->candidate)).second) return;
    if (suspect && convicted_.insert(key_of(suspect->candidate)).second)
      return blame_suspect(*suspect, outcome, message);
    if (progress_.phase == phase::compiling && !std::exchange(next_.one_at_a_time, true)) return;
    if (outcome != tune::Outcome::timeout && ++unexplained_ < max_unexplained) return;
    report(events::Failure{progress_.subject,
                           "with its defaults, or at no candidate's turn, " + message});
    finish_problem();
  }

  void blame_suspect(Suspect& suspect, tune::Outcome outcome, const std::string& message) {
    events::Candidate& candidate = suspect.candidate;
    if (candidate.message.empty()) {
      candidate.outcome = outcome;
      candidate.message = message;
    }
    CandidateStore(suspect.store).add(candidate);
    reported_.insert(key_of(candidate));
    next_.one_at_a_time = false;
    unexplained_ = 0;
    send(candidate);
  }

  const requests::Tune* request_;
  events::Tally tally_{"tune"};
  requests::TuningAssignment next_;
  events::Progress progress_;
  Clock::time_point deadline_;
  std::optional<Clock::time_point> started_;  // The current problem.
  std::set<std::string> reported_;
  std::set<std::string> convicted_;
  std::set<std::string> doubted_;
  // Whether a busy machine, or another process, could have caused the last worker's end.
  bool is_doubtful_ = false;
  unsigned unexplained_ = 0;
};

}  // namespace

events::Tally supervise_tuning(const requests::Tune& request, const std::string& device) {
  detail::load_if_present(
      request.jobs.project.tuning_file);  // To refuse a bad one before any work.
  return TuningSupervisor(request, device).run();
}

}  // namespace iron::runner
