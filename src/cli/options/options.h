// The command line.
#pragma once

#include <optional>
#include <string>

#include "cli/options/saved_commands.h"
#include "cli/terminal.h"
#include "measure/records/request.h"

namespace iron::cli {

struct Options {
  events::Request request;  ///< All but what the manifest gives
  bool verbose = false;
  bool json = false;
  std::string results_file;
  std::string junit_file;
  std::string new_project;
  std::string shell;
  bool cleans_cache = false;
  ReportOptions report;
  DiffOptions diff;
  MergeOptions merge;
  ReplayOptions replay;
  std::uint64_t slurm_shards = 0;  ///< None to run here
  std::vector<std::string> sbatch_options;
  std::string against;           ///< Another checkout, as it was typed
  std::string bundle;            ///< The folder to build or add to
  bool runs_everything = false;  ///< A bundle was given no command: the benches follow the tests
  std::string project_root;      ///< Set once the manifest is found
};

/// Return nothing if all that was asked for was help, the version or completions, which are then
/// shown
///
/// Throws an `Error` for a wrong call.
std::optional<Options> parse_options(int argc, char** argv, bool is_bundled, Terminal& terminal);

}  // namespace iron::cli
