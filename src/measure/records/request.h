// What the CLI asks of a runner.
#pragma once

#include <iron/tune/budget.h>
#include <iron/tune/search.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace iron::events {

/// The environment variable that holds a request
///
/// A project's runner gets only the arguments `COMMAND [--filter TEXT]`, which every version takes.
/// The rest travels where an older runner can overlook it.
inline constexpr const char* request_variable = "IRON_REQUEST";

// The exit statuses of `iron` and of a runner.
inline constexpr int exit_success = 0;
inline constexpr int exit_failure = 1;
inline constexpr int exit_usage = 2;

/// The names that records give a bench's own kernel, and the same bench in `--against DIR`
inline constexpr std::string_view own_implementation = "iron";
inline constexpr std::string_view other_checkout = "against";

/// Keys and values, as `measure::Protocol::set` takes them. A later one overrides an earlier.
using Policies = std::vector<std::pair<std::string, std::string>>;

struct Request {
  std::string command;
  std::string filter;
  std::vector<std::string> files;  ///< For check and run. These are arguments, as `--file PATH`.

  // For test, bench and run.
  std::vector<std::string> devices;
  double timeout_seconds = 120;
  bool list = false;
  bool roofline = false;
  std::uint64_t warmup_iters = 5;
  std::uint64_t bench_iters = 20;
  double default_tol = 1e-4;
  std::uint64_t seed = 0;
  std::vector<std::string> allowed;  ///< Kinds of finding

  // For test, bench and tune.
  tune::Shard shard;
  bool exact = false;     ///< Whether the filter is a whole name
  std::string only_case;  ///< A property test's choices, or a rival's name
  std::uint64_t cases = 50;

  // For bench, and some for tune.
  Policies policies;              ///< The manifest's
  Policies overrides;             ///< The command line's
  std::vector<std::string> axes;  ///< NAME=N[,N...]
  std::string against_root;
  std::string against_library;
  std::string against_request;             ///< What that checkout's manifest gives, as JSON
  bool against_has_own_libraries = false;  ///< Whether their symbols come before the runner's
  std::vector<std::string> accepted;  ///< Benches that are meant to differ from that checkout's

  // For tune.
  std::string tuning_file;               ///< Which every command of a project reads, if it exists
  std::string tuning_store;              ///< The folder of finished candidates
  std::optional<double> budget_seconds;  ///< For each bench
  std::optional<std::uint64_t> candidates;
  std::uint64_t finalists = tune::TuningBudget().finalists;
  tune::Strategy search = tune::Strategy::neighbors;
  tune::Holdout holdout = tune::TuningBudget().holdout;

  // For every Metal kernel.
  std::vector<std::string> include;
  std::vector<std::string> defines;
  bool fast_math = false;

  // For run. Each of the texts is KEY=VALUE.
  std::vector<std::uint64_t> groups;
  std::vector<std::uint64_t> threads;
  std::vector<std::string> buffers;
  std::vector<std::string> textures;
  std::vector<std::string> samplers;
  std::vector<std::string> threadgroup_memory;
  std::vector<std::string> saves;
  std::vector<std::string> expects;
  bool allows_weak_check = false;

  // For build and inspect, and some for the rest.
  std::vector<std::string> dtypes;
  std::vector<std::string> constants;  ///< NAME=VALUE
  std::vector<std::uint64_t> group_size;
  bool partial_groups = false;
  std::vector<std::string> emit;
  std::string prefix;  ///< Of the names of C launchers
  std::string arch;
  std::string output;
  std::string kernel;
  bool ir = false;
  std::string pass;
};

std::string to_json(const Request& request);
Request parse_request(std::string_view json);

}  // namespace iron::events
