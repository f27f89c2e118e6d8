// Child processes. No shell is involved, so arguments stay text.
#pragma once

#include <iron/detail/api.h>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "support/descriptor.h"

namespace iron {

struct Command {
  std::vector<std::string> arguments;
  std::vector<std::string> environment = {};  ///< "NAME=value" entries, over the inherited ones
  std::string directory = {};                 ///< Where it runs, if not here
  bool merge_stderr = false;                  ///< Read standard error with standard output
  bool own_group = false;        ///< Lead a process group, so that its descendants end with it
  std::string stderr_file = {};  ///< Where standard error goes, if not to ours
};

struct ExitStatus {
  int code = 0;
  int signal = 0;

  bool succeeded() const { return code == 0 && signal == 0; }

  /// Return "exited with status 3" or "was killed by signal 11 (Segmentation fault)"
  std::string describe() const;
};

/// A running child whose standard output is read by line. Destruction ends it.
class Process {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Return the next line, or nothing at the deadline or once the child has ended
  ///
  /// Throws `Interrupted` if this process is asked to stop.
  std::optional<std::string> read_line(Clock::time_point deadline = Clock::time_point::max());

  /// Return what has been read beyond the last line, so that a caller can take output in bulk
  std::string take_pending() { return std::exchange(pending_, {}); }

  /// Whether the child has ended, and all of its output has been read
  bool finished() const { return !output_.is_open() && pending_.empty() && status_.has_value(); }

  /// Discard the remaining output, and wait for the end
  ExitStatus wait();

  void send_signal(int signal) const;
  int id() const { return id_; }

 private:
  bool fill(std::chrono::milliseconds patience);
  bool reap();

  int id_ = 0;
  bool own_group_;
  Descriptor output_;
  std::string pending_;
  std::optional<ExitStatus> status_;
};

struct Completed {
  ExitStatus status;
  std::string output;
};

/// Run a command to its end
Completed run_process(const Command& command);

/// Thrown once a signal has asked this process to stop, so that destructors end its children
struct IRON_API Interrupted {
  int signal;

  /// End this process by that signal, so that a calling shell sees what happened
  [[noreturn]] void exit() const;
};

/// Turn SIGINT, SIGTERM and SIGHUP into `Interrupted`, and a closed pipe into a failed write
void catch_interruptions();
void throw_if_interrupted();

/// While this lives, only a new signal interrupts, so that cleaning up can run a command
class DeferredInterruption {
 public:
  DeferredInterruption();
  DeferredInterruption(const DeferredInterruption&) = delete;
  DeferredInterruption& operator=(const DeferredInterruption&) = delete;
  ~DeferredInterruption();

 private:
  int signal_;
};

/// Ask for SIGTERM when the parent process ends, where the system can do that
void end_with_parent();

}  // namespace iron
