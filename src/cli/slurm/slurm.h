// Slurm's own commands. Nothing here knows what the jobs do.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "cli/terminal.h"

namespace iron::cli {

/// Throws an `Error` if one of Slurm's commands is not installed
void require_slurm();

/// What the controller says of one task of a job array
struct TaskState {
  std::string state;   ///< Such as PENDING or TIMEOUT. Empty once it has forgotten the task.
  std::string reason;  ///< Such as Resources, or None

  bool has_ended() const;
};

/// The job arrays of one run. Destruction cancels them, unless they were released.
///
/// They go by a name, and not by their ids: an sbatch that is interrupted or times out may have
/// submitted a job without telling its id.
class SlurmJobs {
 public:
  /// A job array's id, and an index in it
  using Task = std::pair<std::uint64_t, std::uint64_t>;

  /// No other job of this user may have the name. `options` are the user's, for sbatch.
  SlurmJobs(std::string name, std::vector<std::string> options, Terminal& terminal)
      : name_(std::move(name)), options_(std::move(options)), terminal_(&terminal) {}
  SlurmJobs(const SlurmJobs&) = delete;
  SlurmJobs& operator=(const SlurmJobs&) = delete;
  ~SlurmJobs();

  /// Submit a script and its arguments, for indices such as "1-4", and return the array's id
  std::uint64_t submit(const std::string& indices, const std::vector<std::string>& command);

  /// Return the tasks that the controller still remembers. Throws an `Error` if it does not answer.
  std::map<Task, TaskState> states() const;

  /// Let the jobs end by themselves
  void release() { may_be_running_ = false; }

 private:
  void cancel() const;

  std::string name_;
  std::vector<std::string> options_;
  Terminal* terminal_;
  bool may_be_running_ = false;
};

}  // namespace iron::cli
