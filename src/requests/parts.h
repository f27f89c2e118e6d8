// The parts that several commands' requests have in common.
#pragma once

#include <iron/tune/budget.h>
#include <iron/tune/search.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "support/files.h"

namespace iron::requests {

/// The tests, benches or kernels that `-f`, `--exact` and `--dtypes` pick
struct Selection {
  std::string filter;
  bool exact = false;  ///< Whether the filter is a whole name
  std::vector<std::string> dtypes;
};

/// What every Metal kernel starts from: `[metal]` in the manifest, or -I and -D
struct MetalOptions {
  std::vector<std::string> include;
  std::vector<std::string> defines;
  std::optional<bool> fast_math = {};
  std::string standard = {};
  std::vector<std::string> preincludes = {};
  std::vector<std::string> links = {};
};

inline constexpr double default_tolerance = 1e-4;
inline constexpr std::uint64_t default_cases = 50;

/// What a project gives each of its setups
struct ProjectSettings {
  double default_tol = default_tolerance;
  MetalOptions metal;
  Path tuning_file;  ///< It need not exist.
};

/// Which of a project's tests or benches to run, and where
struct JobOptions {
  Selection selection;
  ProjectSettings project;
  std::vector<std::string> devices;
  double timeout_seconds = 120;
  std::uint64_t seed = 0;
  std::vector<std::string> allowed;  ///< Kinds of finding
  Path baseline;                     ///< Of findings, if any
  tune::Shard shard;
  bool list = false;
  Path bundle;  ///< The one that has their compiled kernels, if any
};

/// Keys and values, as `measure::Protocol::set` takes them. A later one overrides an earlier.
using Policies = std::vector<std::pair<std::string, std::string>>;

/// How a bench is timed
struct TimingOptions {
  std::uint64_t warmup_iters = 5;
  std::uint64_t bench_iters = 20;
  Policies policies;   ///< The manifest's
  Policies overrides;  ///< The command line's
};

/// The checkout that `--against` names
struct OtherCheckout {
  Path root;
  Path library;                    ///< Its benches, built for a runner to load
  bool has_own_libraries = false;  ///< Whether their symbols come before the runner's
  ProjectSettings project;
  std::vector<std::string> accepted;  ///< Benches that are meant to differ from its own
};

/// The code that `build` and `inspect` make of a kernel
struct CodeOptions {
  std::vector<std::string> emit;
  std::vector<std::string> constants;  ///< NAME=VALUE
  std::vector<std::uint64_t> group_size;
  bool partial_groups = false;
  std::string arch;
};

/// A kernel in a `.metal` file
struct MetalKernel {
  std::string file;
  std::string name;
  std::vector<std::string> constants;  ///< KEY=VALUE
  MetalOptions options;
};

}  // namespace iron::requests
