// The timing loop, over implementations whose types are erased. bench.h is the typed way in.
#pragma once

#include <iron/measure/protocol.h>
#include <iron/measure/sink.h>
#include <iron/units.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace iron::measure {

using events::Outcome;
using events::Phase;
using events::Verdict;

/// The observation that a workspace is being prepared for, or was last used for
struct SampleContext {
  std::string_view implementation;
  std::uint64_t dataset = 0;
  std::uint64_t repetition = 0;
  std::optional<Phase> phase;  ///< Absent while validating and warming up
  std::uint64_t block = 0;
  std::uint64_t seed = 0;  ///< The same for every implementation in a block
};

/// The observation after which a workspace is reset
using ResetContext = SampleContext;

/// What a timer makes of some work
struct Sample {
  Microseconds time;
  std::optional<double> clock_mhz = {};
  std::string invalid = {};  ///< A reason, such as "throttled", to retake the block
};

/// One implementation, as the loop sees it. Only `name` and `run` are needed.
///
/// Whatever a callback throws ends the measurement, and reaches the caller.
struct Contender {
  std::string name;

  /// Do the work this many times
  std::function<void(std::uint64_t iterations)> run = {};

  /// Call `work` once and time it, in place of the wall clock. The first run is never timed.
  std::function<Sample(const std::function<void()>& work)> timer = {};

  /// Wait for queued work. It is called on both sides of whatever the wall clock times.
  std::function<void()> synchronize = {};

  /// Make the inputs ready, as often as the setup policy says. A shared workspace is prepared
  /// through whichever contender needs it next.
  std::function<void(const SampleContext&)> prepare = {};

  /// Undo a `prepare`, before the next or at the end. It is never timed.
  std::function<void(const ResetContext&)> reset = {};

  /// Run from inputs of its own making, and judge the result. The loop fills in the subject,
  /// implementation and dataset. A failure or `unsupported` puts the contender out.
  std::function<std::vector<events::Validation>(const SampleContext&)> validate = {};

  /// Called after each batch, untimed. Returns a failure if the batch had one.
  std::function<std::optional<events::Validation>()> finish_batch = {};
};

/// The wall clock. A test can give the loop another.
struct Clock {
  std::function<Microseconds()> now;
  std::function<void(Microseconds)> sleep;
};

IRON_API Clock steady_clock();

/// Contenders on the same inputs. The first is the baseline, and may be alone.
struct Contest {
  events::Subject subject;
  std::vector<Contender> contenders;
  Protocol protocol;
  std::uint64_t seed = 0;

  /// Make a dataset's inputs, before any contender sees it. The one after the design's last is only
  /// validated, once all timing is over.
  std::function<void(std::uint64_t dataset)> load = {};

  Clock clock = steady_clock();
};

/// What became of a contender
struct Standing {
  enum class State : std::uint8_t { measured, wrong, unsupported };

  std::string name;
  State state = State::measured;
  std::vector<double> times_us;  ///< An iteration in each valid confirmatory block, if `measured`
  std::optional<stats::Summary> summary;  ///< Of those that the outlier policy keeps, if any
  std::string message;                    ///< Why there is no summary
};

/// The result of a contest
struct Standings {
  std::vector<Standing> contenders;             ///< In the order given
  std::vector<events::Comparison> comparisons;  ///< For each but the first
};

/// Validate, warm up, calibrate, time and compare
///
/// Emits `protocol`, `validation`, `observation`, `capability`, `corpus` and `comparison` records.
/// Throws an `Error` for a bad protocol, no contender, or two with one name.
IRON_API Standings run_contest(const Contest& contest, const ObservationSink& sink = {});

/// Return the number of blocks after which `balanced_order` repeats
IRON_API std::size_t balanced_cycle(std::size_t count);

/// Return a block's row of a Williams design. Over a cycle, each of `count` implementations takes
/// each position, and follows each other one, equally often.
IRON_API std::vector<std::size_t> balanced_order(std::size_t count, std::uint64_t block);

/// Describe this machine, as the device "cpu". For another device, overwrite what differs.
IRON_API events::Environment environment_snapshot();

}  // namespace iron::measure
