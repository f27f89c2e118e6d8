// What a runner can be asked to do. A request's type is the role of the process that gets it.
#pragma once

#include <iron/checks.h>

#include <map>
#include <optional>
#include <string_view>
#include <variant>

#include "requests/parts.h"

namespace iron::requests {

// ---- From the CLI, one for each command.

struct Test {
  static constexpr std::string_view role = "test";
  JobOptions jobs;
  std::uint64_t cases = default_cases;  ///< For a property test that does not say
  std::string only_case;                ///< The choices of one drawn case
};

struct Bench {
  static constexpr std::string_view role = "bench";
  JobOptions jobs;
  TimingOptions timing;
  std::vector<std::string> axes;  ///< NAME=N[,N...]
  std::string only_rival;
  bool roofline = false;
  std::optional<OtherCheckout> against;
};

/// Whether the run fails unless it compares some bench with the other checkout's
inline bool must_compare(const Bench& request) {
  return request.against && request.against->accepted.empty() && !request.jobs.list;
}

struct Tune {
  static constexpr std::string_view role = "tune";
  JobOptions jobs;
  TimingOptions timing;
  std::vector<std::string> axes;         ///< NAME=N[,N...]
  Path store;                            ///< The folder of finished candidates
  std::optional<double> budget_seconds;  ///< For each bench
  std::optional<std::uint64_t> candidates;
  std::uint64_t finalists = tune::TuningBudget().finalists;
  tune::Strategy search = tune::Strategy::neighbors;
  tune::Holdout holdout = tune::TuningBudget().holdout;
};

struct Build {
  static constexpr std::string_view role = "build";
  Selection selection;
  ProjectSettings project;
  CodeOptions code;
  std::string prefix;  ///< Of the names of C launchers
  Path output;
};

struct Inspect {
  static constexpr std::string_view role = "inspect";
  std::string kernel;  ///< None to list them all
  std::vector<std::string> dtypes;
  ProjectSettings project;
  CodeOptions code;
  bool ir = false;
  std::string pass;
};

struct Check {
  static constexpr std::string_view role = "check";
  std::vector<std::string> files;
  MetalOptions metal;
};

struct Run {
  static constexpr std::string_view role = "run";
  MetalKernel kernel;
  std::vector<std::uint64_t> groups;
  std::vector<std::uint64_t> threads;
  std::vector<std::uint64_t> group_size;

  // Each of these texts is KEY=VALUE.
  std::vector<std::string> buffers;
  std::vector<std::string> textures;
  std::vector<std::string> samplers;
  std::vector<std::string> threadgroup_memory;
  std::vector<std::string> saves;
  std::vector<std::string> expects;

  double tolerance = default_tolerance;
  bool allows_weak_check = false;
  std::vector<std::string> devices;
  double timeout_seconds = Checks().timeout();  ///< For each group
  std::uint64_t seed = 0;
  std::vector<std::string> allowed;  ///< Kinds of finding
  Path baseline;                     ///< Of findings, if any
  Path bundle;                       ///< The one that has the compiled kernel, if any
};

struct ListDevices {
  static constexpr std::string_view role = "device";
  Path bundle;  ///< The one whose devices are meant, if any
};

/// `iron build --bundle`
struct BundleProject {
  static constexpr std::string_view role = "bundle-project";
  JobOptions jobs;
  std::uint64_t cases = default_cases;
  std::string arch;
  Path draft;  ///< The folder to compile into
};

/// `iron run --bundle`
struct BundleKernel {
  static constexpr std::string_view role = "bundle-kernel";
  MetalKernel kernel;
  std::vector<std::string> devices;
  std::string arch;
  Path draft;  ///< The folder to compile into
};

// ---- From a supervisor to its workers: the CLI's request, and the share of it to do.

/// The jobs for a worker: all from `first` on, but finished ones and other shards'
struct Assignment {
  std::string device;
  std::size_t first = 0;
  std::vector<std::size_t> finished;  ///< Of this shard's, in rising order
  bool is_first_worker = false;       ///< It checks the request, and measures the roofline if asked
};

struct TuningAssignment {
  std::string device;
  std::size_t first_problem = 0;
  std::uint64_t spent_ms = 0;  ///< On that problem, by earlier workers
  bool one_at_a_time = false;
  std::vector<std::size_t> skipped_benches = {};  ///< Those whose setups have ended a worker
  std::vector<std::size_t> skipped_tests = {};
};

struct TestWorker {
  static constexpr std::string_view role = "test-worker";
  Test command;
  Assignment assignment;
};

struct BenchWorker {
  static constexpr std::string_view role = "bench-worker";
  Bench command;
  Assignment assignment;
};

struct TuneWorker {
  static constexpr std::string_view role = "tune-worker";
  Tune command;
  TuningAssignment assignment;
};

struct BundleWorker {
  static constexpr std::string_view role = "bundle-worker";
  BundleProject command;
  Assignment assignment;
  bool has_tests = false;  ///< Whether its jobs are the tests, and not the benches
};

/// For `build` and `inspect`: it calls setups, to learn what their tunings give some kernels
struct WinnerWorker {
  static constexpr std::string_view role = "winner-worker";
  ProjectSettings project;
  std::vector<std::string> kernels;    ///< Entry names
  std::vector<std::string> constants;  ///< NAME=VALUE
  std::string device;                  ///< The kind that the code is for
  int capability = 0;                  ///< This and the next are for cuda
  std::size_t shared_bytes = 0;
  std::map<std::string, std::string> fatal_checkpoints;  ///< Where setups ended workers, and how
  Path answer;                                           ///< The file to write
};

using Request =
    std::variant<Test, Bench, Tune, Build, Inspect, Check, Run, ListDevices, BundleProject,
                 BundleKernel, TestWorker, BenchWorker, TuneWorker, BundleWorker, WinnerWorker>;

std::string_view role_of(const Request& request);

/// Return null unless the request is about tests or benches
const JobOptions* job_options(const Request& request);
JobOptions* job_options(Request& request);

}  // namespace iron::requests
