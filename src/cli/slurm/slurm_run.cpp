#include "cli/slurm/slurm_run.h"

#include <algorithm>
#include <span>
#include <thread>

#include "cli/slurm/job_folder.h"
#include "cli/slurm/live_merge.h"
#include "cli/slurm/slurm.h"
#include "measure/records/exit_status.h"
#include "support/errors.h"

namespace iron::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t max_attempts = 3;
constexpr std::size_t max_unanswered = 10;
constexpr std::size_t max_array_tasks =
    1000;  // Slurm's default MaxArraySize allows indices to this.

// Others share the controller and the file system, so a long run looks less often.
Clock::duration pause_after(Clock::time_point began, Clock::duration least, Clock::duration most) {
  return std::clamp((Clock::now() - began) / 20, least, most);
}

struct Shard {
  std::string name;
  requests::Request request;
  std::size_t attempts = 0;

  // Of the latest attempt.
  SlurmJobs::Task task = {};
  std::optional<JobOutput> output = {};
  ShardStream stream = {};
  TaskState state = {};

  bool is_done() const { return stream.done.has_value(); }
};

class SlurmRun {
 public:
  SlurmRun(const Command& launch, const Path& scratch, const requests::Request& request,
           const SlurmOptions& options, RunnerClient& client, Terminal& terminal)
      : whole_(&request),
        shard_count_(options.shards),
        terminal_(&terminal),
        folder_(scratch, launch, request),
        jobs_(folder_.path().filename(), options.sbatch_options, terminal),
        merge_(role_of(request), client, terminal) {}

  // Returns the run's last record.
  events::Done run() {
    const bool is_tuning = std::holds_alternative<requests::Tune>(*whole_);
    for (std::uint64_t index = 1; index <= shard_count_; ++index) {
      Shard& shard =
          shards_.emplace_back(Shard{formatted("shard {} of {}", index, shard_count_), *whole_});
      job_options(shard.request)->shard = {index, shard_count_};
      shard.stream.only_explores = is_tuning && shard_count_ > 1;
    }
    complete();
    if (!is_tuning) return merge_.tally().done();

    // The finalists are compared on one node, which recalls the shards' candidates from the store.
    if (shards_.size() > 1) {
      shards_.clear();
      requests::Tune choice = std::get<requests::Tune>(*whole_);
      choice.candidates = 0;
      shards_.push_back({"the choice of winners", choice});
      complete();
    }
    return shards_.front().stream.done.value_or(events::Done{});
  }

  std::optional<events::Failure> untested() const { return merge_.skips().failure(); }
  bool compile_failed() const { return merge_.tally().compile_failed(); }

 private:
  // Submits the shards, and follows them until each has finished.
  void complete() {
    std::vector<Shard*> all;
    all.reserve(shards_.size());
    for (Shard& shard : shards_) all.push_back(&shard);
    submit(all);
    const Clock::time_point began = Clock::now();
    Clock::time_point next_question = began + 500ms;
    while (!std::ranges::all_of(shards_, &Shard::is_done)) {
      show_status();
      sleep(pause_after(began, 50ms, 1s));
      for (Shard& shard : shards_) read(shard);
      if (Clock::now() < next_question) continue;
      if (ask_controller()) submit(lost_shards());
      next_question = Clock::now() + pause_after(began, 500ms, 30s);
    }
    jobs_.release();
  }

  static void sleep(Clock::duration pause) {
    for (const auto end = Clock::now() + pause; Clock::now() < end; throw_if_interrupted())
      std::this_thread::sleep_for(50ms);
  }

  void submit(std::span<Shard* const> shards) {
    for (std::size_t first = 0; first < shards.size(); first += max_array_tasks)
      submit_array(shards.subspan(first, std::min(max_array_tasks, shards.size() - first)));
  }

  // Slurm limits the tasks' indices too, so each array counts from 1.
  void submit_array(std::span<Shard* const> shards) {
    ++submissions_;
    for (std::uint64_t index = 1; Shard* shard : shards) {
      shard->task.second = index++;
      shard->output = folder_.prepare(submissions_, shard->task.second, shard->request);
      shard->stream = {.only_explores = shard->stream.only_explores};
      shard->state = {"PENDING", "None"};
      ++shard->attempts;
    }
    const std::uint64_t id =
        jobs_.submit(formatted("1-{}", shards.size()), folder_.command(submissions_));
    for (Shard* shard : shards) shard->task.first = id;
    terminal_->note(
        formatted("Submitted {} as Slurm job {}",
                  shards.size() == 1 ? shards.front()->name : counted(shards.size(), "shard"), id));
  }

  void read(Shard& shard) {
    if (shard.is_done() || !shard.output) return;
    const std::vector<std::string> records = shard.output->records.new_lines();
    for (const std::string& line : shard.output->log.new_lines()) terminal_->note(printable(line));
    for (const std::string& line : records) merge_.receive(shard.stream, line);
  }

  // Jobs run on while a controller restarts, so it may fail to answer for a while.
  bool ask_controller() {
    std::map<SlurmJobs::Task, TaskState> states;
    try {
      states = jobs_.states();
    } catch (const Error& error) {
      if (++unanswered_ == max_unanswered)
        throw system_error("squeue failed {} times in a row: {}", unanswered_, error.what());
      if (unanswered_ == 1)
        terminal_->warning(formatted("squeue failed, and will be tried again: {}", error.what()));
      return false;
    }
    unanswered_ = 0;
    for (Shard& shard : shards_) {
      const auto found = states.find(shard.task);
      shard.state = found != states.end() ? found->second : TaskState{};
      explain_wait(shard.state);
    }
    return true;
  }

  // Some reasons, such as PartitionTimeLimit, keep a job waiting for ever.
  void explain_wait(const TaskState& state) {
    if (state.state == "PENDING" && reasons_given_.insert(state.reason).second)
      terminal_->note(printable("Waiting in the queue: " + state.reason));
  }

  std::vector<Shard*> lost_shards() {
    std::vector<Shard*> lost;
    for (Shard& shard : shards_) {
      if (!shard.state.has_ended()) continue;
      read(shard);  // It may have written its end since the last look.
      if (shard.is_done()) continue;
      const std::string fate =
          formatted("job {}_{} {}", shard.task.first, shard.task.second,
                    shard.state.state.empty() ? "left the queue" : "ended as " + shard.state.state);
      if (shard.attempts == max_attempts) {
        throw system_error(
            "{} was lost {} times: {}{}", shard.name, shard.attempts, fate,
            shard.stream.started
                ? ""
                : formatted(". Its runner never started: nodes have to see Iron and {}",
                            folder_.path().parent_path().string()));
      }
      terminal_->warning(formatted("{} was lost: {}", shard.name, fate));
      lost.push_back(&shard);
    }
    return lost;
  }

  void show_status() const {
    const auto done = std::ranges::count_if(shards_, &Shard::is_done);
    const auto running = std::ranges::count_if(
        shards_, [](const Shard& shard) { return shard.stream.started && !shard.is_done(); });
    terminal_->status(formatted("Slurm: {} waiting, {} running, {} finished",
                                std::ssize(shards_) - running - done, running, done));
  }

  const requests::Request* whole_;
  std::uint64_t shard_count_;
  Terminal* terminal_;
  JobFolder folder_;
  SlurmJobs jobs_;  // After the folder, so that they are cancelled before it is removed.
  LiveMerge merge_;
  std::vector<Shard> shards_;
  std::size_t submissions_ = 0;
  std::size_t unanswered_ = 0;
  std::set<std::string> reasons_given_{"None"};
};

}  // namespace

int send_request_to_slurm(const Command& launch, const Path& scratch,
                          const requests::Request& request, const SlurmOptions& slurm,
                          const Outputs& outputs, Terminal& terminal) {
  RunnerClient client(request, outputs, terminal);
  try {
    SlurmRun run(launch, scratch, request, slurm, client, terminal);
    const events::Done done = run.run();
    const std::optional<events::Failure> untested = run.untested();
    if (untested) client.receive(events::to_line(*untested));
    client.receive(events::to_line(done));
    if (untested) return client.conclude({.code = events::exit_failure});
    return client.conclude({.code = events::exit_status(done, run.compile_failed())});
  } catch (const Error& error) {
    client.receive(events::to_line(events::Failure{{}, error.what()}));
    return client.conclude({.code = events::exit_usage});
  }
}

}  // namespace iron::cli
