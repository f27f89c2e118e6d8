// The policies of a measurement. docs/reference/measurement.md lists each one's key.
#pragma once

#include <iron/detail/api.h>
#include <iron/measure/stats.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace iron::measure {

/// How many inputs and blocks there are. A block times each implementation once.
struct ExperimentDesign {
  std::uint64_t datasets = 1;     ///< Inputs, each from its own seed
  std::uint64_t repetitions = 1;  ///< Times that each is calibrated and measured
  std::uint64_t exploratory_blocks = 3;
  std::uint64_t confirmatory_blocks = 10;  ///< The least, whatever they cost
  std::uint64_t max_blocks = 2000;         ///< Unless the least is more
  double min_time_ms = 200;                ///< Of the confirmatory phase, up to `max_blocks`
  double budget_ms = 1500;  ///< For each candidate. Past it no block is added for precision.
};

/// How many iterations make a batch
struct CalibrationProtocol {
  double batch_us = 5000;       ///< 0 times each iteration alone.
  double noisy_batch_us = 200;  ///< Replaces a longer `batch_us` if times prove unsteady
  std::uint64_t min_iterations = 1;
  std::uint64_t max_iterations = 10'000'000;
  std::uint64_t warmup_iters = 5;  ///< Warm-up lasts for both this count
  double warmup_ms = 50;           ///< and this long, since clocks take time to ramp.
};

/// How often a workspace is prepared, and later reset
enum class SetupFrequency : std::uint8_t {
  run,             ///< Once
  dataset,         ///< For each dataset
  implementation,  ///< Whenever the turn passes to another implementation
  sample,          ///< For each observation, and once for the whole warm-up
  batch,           ///< For each observation and each batch of the warm-up
  iteration,       ///< For each iteration, which is then timed alone
};

/// Whether each implementation works on its own copy of the input, or all on one
enum class WorkspaceScope : std::uint8_t { implementation, shared };

/// When inputs are made ready, and whether that counts
struct SetupPolicy {
  SetupFrequency frequency = SetupFrequency::batch;
  bool timed = false;  ///< Add to each batch the cost of the setup that served it
  WorkspaceScope workspace = WorkspaceScope::implementation;
};

/// The order of implementations within a block: a Williams design, or as they were given
enum class OrderPolicy : std::uint8_t { balanced, fixed };

/// When results are checked. Each dataset is always checked before it is timed.
enum class ValidationCoverage : std::uint8_t {
  dataset,       ///< Only then
  confirmatory,  ///< Also after each confirmatory phase, and at the end on fresh inputs
  measurement,   ///< Also after each observation
};

using stats::OutlierPolicy;

/// What follows a block with an invalid sample
struct RetakePolicy {
  double pause_ms = 20;
  std::uint64_t limit = 20;  ///< Retakes of one block, after which sampling ends
};

/// Everything that decides how a measurement is taken and judged
///
/// ```cpp
/// measure::Protocol protocol = measure::Protocol::preset("quick");
/// protocol.threshold = 5;
/// protocol.set("order", "fixed").check();
/// ```
struct IRON_API Protocol {
  ExperimentDesign design;
  CalibrationProtocol calibration;
  SetupPolicy setup;
  OrderPolicy order = OrderPolicy::balanced;
  ValidationCoverage validation = ValidationCoverage::confirmatory;
  OutlierPolicy outliers = OutlierPolicy::report;
  RetakePolicy retake;
  double threshold = 1;    ///< The least difference that matters, in percent
  double confidence = 99;  ///< Percent
  std::uint64_t resamples = 2000;

  /// Return "quick", "default" or "strict". Throws an `Error` for any other name.
  static Protocol preset(std::string_view name);

  /// Set one field from text, as in `set("order", "fixed")`. The key "preset" sets them all.
  ///
  /// Throws an `Error` that names the key, and what it takes.
  Protocol& set(std::string_view key, std::string_view text);

  /// Return every field, as `set` takes it
  std::map<std::string, std::string> settings() const;

  /// Throws an `Error` if a field is out of range, or two contradict each other
  void check() const;
};

/// Return a key for caches, which changes with every field
IRON_API std::string protocol_identity(const Protocol& protocol);

/// What a measured program was made from, and runs on
struct Provenance {
  std::string source;
  std::string compiler;
  std::string flags;
  std::string device;
};

/// Return a key for a cached result, which changes with the program and with the protocol
IRON_API std::string artifact_identity(const Provenance& provenance, const Protocol& protocol);

}  // namespace iron::measure
