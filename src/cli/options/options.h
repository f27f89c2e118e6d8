// The command line. Each command has a type, which holds what it was given.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "cli/options/ci_paths.h"
#include "cli/options/saved_commands.h"
#include "cli/terminal.h"
#include "requests/request.h"

namespace iron::cli {

/// How a runner's records are shown and saved
struct OutputOptions {
  bool verbose = false;
  bool json = false;
  std::string results_file;
  CiPaths ci;
};

struct SlurmOptions {
  std::uint64_t shards = 0;  ///< None to run here
  std::vector<std::string> sbatch_options;
};

/// A command that a runner carries out. Its request lacks what the manifest gives.
template <class Request>
struct RunnerOptions {
  Request request;
  OutputOptions output;
};

/// `test`, `bench` or `tune`
template <class Request>
struct JobsOptions {
  Request request;
  OutputOptions output;
  SlurmOptions slurm;
};

/// `build --bundle` or `run --bundle`
template <class Request>
struct BundleOptions {
  Request request;
  OutputOptions output;
  std::string folder;
};

/// A bundle that was given no command runs its tests, and then its benches
struct EverythingOptions : JobsOptions<requests::Test> {};

struct InitOptions {
  std::string folder;
};

/// `build --library`
struct LibraryOptions {};

struct CleanOptions {
  bool cleans_cache = false;
};

using Options =
    std::variant<JobsOptions<requests::Test>, JobsOptions<requests::Bench>,
                 JobsOptions<requests::Tune>, RunnerOptions<requests::Build>,
                 RunnerOptions<requests::Inspect>, RunnerOptions<requests::Check>,
                 RunnerOptions<requests::Run>, RunnerOptions<requests::ListDevices>,
                 BundleOptions<requests::BundleProject>, BundleOptions<requests::BundleKernel>,
                 EverythingOptions, InitOptions, LibraryOptions, CleanOptions, ReportOptions,
                 DiffOptions, MergeOptions, ReplayOptions>;

/// Return null for a command that has no runner
const OutputOptions* output_options(const Options& options);

/// Return nothing if all that was asked for was help, the version or completions, which are then
/// shown
///
/// Throws an `Error` for a wrong call.
std::optional<Options> parse_options(int argc, char** argv, bool is_bundled, Terminal& terminal);

}  // namespace iron::cli
