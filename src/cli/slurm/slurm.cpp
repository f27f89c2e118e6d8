#include "cli/slurm/slurm.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "support/errors.h"
#include "support/files.h"
#include "support/parse.h"
#include "support/process.h"

namespace iron::cli {
namespace {

// With these, Slurm's commands would wait, prompt, overlook our jobs or look for them elsewhere.
constexpr std::array misleading_variables{
    "SBATCH_WAIT",     "SBATCH_CLUSTERS", "SQUEUE_ACCOUNT",      "SQUEUE_FORMAT2",
    "SQUEUE_LICENSES", "SQUEUE_QOS",      "SQUEUE_PARTITION",    "SCANCEL_ACCOUNT",
    "SCANCEL_BATCH",   "SCANCEL_QOS",     "SCANCEL_INTERACTIVE", "SCANCEL_PARTITION",
    "SCANCEL_STATE",   "SCANCEL_WCKEY"};

// In a group of its own, a command does not get the terminal's Ctrl-C.
Completed run_slurm(const std::vector<std::string>& arguments) {
  Command command{.arguments = {"env"}, .merge_stderr = true, .own_group = true};
  for (const char* name : misleading_variables)
    command.arguments.insert(command.arguments.end(), {"-u", name});
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  return run_process(command);
}

std::string complaint_of(const Completed& command) {
  const std::string_view output = trim(command.output);
  return output.empty() ? "it " + command.status.describe() : std::string(output);
}

std::string own_user() { return formatted("--user={}", ::getuid()); }

}  // namespace

void require_slurm() {
  for (const char* program : {"sbatch", "squeue", "scancel"}) {
    if (find_program(program).empty())
      throw system_error("--slurm needs Slurm's {}, which is not on the PATH", program);
  }
}

bool TaskState::has_ended() const {
  constexpr std::array<std::string_view, 10> final_states{
      "BOOT_FAIL", "CANCELLED",     "COMPLETED", "DEADLINE",     "FAILED",
      "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "SPECIAL_EXIT", "TIMEOUT"};
  return state.empty() || std::ranges::count(final_states, state) > 0;
}

SlurmJobs::~SlurmJobs() {
  try {
    if (may_be_running_) cancel();
  } catch (...) {  // NOLINT(bugprone-empty-catch): a second Ctrl-C means "do not wait".
  }
}

void SlurmJobs::cancel() const {
  const DeferredInterruption deferred;
  terminal_->status("Cancelling the jobs");
  const Completed scancel = run_slurm({"scancel", "--name=" + name_, own_user()});
  if (scancel.status.succeeded()) return;
  terminal_->warning(formatted("jobs may be left, which `scancel --name={}` would cancel: {}",
                               name_, complaint_of(scancel)));
}

std::uint64_t SlurmJobs::submit(const std::string& indices,
                                const std::vector<std::string>& command) {
  std::vector<std::string> arguments{"sbatch"};
  arguments.insert(arguments.end(), options_.begin(), options_.end());
  // The script has to redirect its own output. Slurm reads % and \ in the whole of an output's
  // path, even in the working folder that a relative one starts from.
  arguments.insert(arguments.end(),
                   {"--parsable", "--no-requeue", "--job-name=" + name_, "--array=" + indices,
                    "--output=/dev/null", "--error=/dev/null", "--chdir=/"});
  arguments.insert(arguments.end(), command.begin(), command.end());
  may_be_running_ = true;
  const Completed sbatch = run_slurm(arguments);
  if (!sbatch.status.succeeded())
    throw system_error("sbatch did not submit the jobs:\n{}", complaint_of(sbatch));
  std::optional<std::uint64_t> id;
  for (const std::string& line : split(trim(sbatch.output), '\n')) {
    const auto number = parse_natural(line.substr(0, line.find(';')));  // ID[;CLUSTER]
    if (number) id = number;
    if (!number && !line.empty()) terminal_->note(printable(line));
  }
  if (!id) throw system_error("sbatch gave no job id");
  return *id;
}

std::map<SlurmJobs::Task, TaskState> SlurmJobs::states() const {
  const Completed squeue = run_slurm({"squeue", "--noheader", "--all", "--array", "--states=all",
                                      "--name=" + name_, own_user(), "--format=%F|%K|%T|%r"});
  if (!squeue.status.succeeded()) throw system_error("{}", complaint_of(squeue));
  std::map<Task, TaskState> tasks;
  for (const std::string& line : split(squeue.output, '\n')) {
    const std::vector<std::string> fields = split(line, '|');
    if (fields.size() < 4) continue;
    const auto id = parse_natural(fields[0]);
    const auto index = parse_natural(fields[1]);
    if (id && index) tasks[{*id, *index}] = {fields[2], fields[3]};
  }
  return tasks;
}

}  // namespace iron::cli
