// External commands as implementations.
#pragma once

#include <iron/measure/execution.h>

#include <string>
#include <vector>

namespace iron::measure {

/// A program to run. No shell is involved, so each argument arrives as it is written.
struct WorkerSpec {
  std::string command;
  std::vector<std::string> arguments = {};
  double timeout_seconds = 10;
  std::string directory = {};  ///< Where it runs, if not here
};

/// Run a command with no standard input, and keep up to 16 MiB of each of its outputs
///
/// At the time limit it is killed, with its descendants. Throws an `Error` if the command cannot be
/// started.
IRON_API Status run_worker(const WorkerSpec& spec);

}  // namespace iron::measure
