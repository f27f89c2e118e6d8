// What a measurement reports. docs/reference/formats.md gives each record's JSON form.
#pragma once

#include <iron/detail/api.h>
#include <iron/finding.h>
#include <iron/resources.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace iron::events {

/// MAJOR.MINOR. A new minor version only adds types and fields.
inline constexpr std::string_view protocol_version = "1.6";

/// How one execution of an implementation ended
enum class Outcome : std::uint8_t {
  value,                ///< It gave a result, right or wrong.
  raised_flags,         ///< It gave a result, and raised flags such as "overflow".
  unsupported,          ///< It declined the input.
  parse_failure,        ///< What it wrote could not be read as a result.
  trapped,              ///< It threw, faulted or was killed by a signal.
  aborted,              ///< It gave up: `abort()`, or an exit status other than 0.
  timeout,              ///< It ran past its time limit.
  expected_difference,  ///< Its result may differ, for a known reason.
};

/// Exploratory blocks size the experiment. Only confirmatory ones count towards a result.
enum class Phase : std::uint8_t { exploratory, confirmatory };

/// What a comparison says of its candidate
enum class Verdict : std::uint8_t { faster, slower, equivalent, inconclusive, wrong };

/// Whether the faster of two implementations changes with size
enum class Trend : std::uint8_t { none, crossover, non_monotonic };

/// Return the name that records use, which is the enumerator's own
IRON_API std::string_view to_string(Outcome outcome);
IRON_API std::string_view to_string(Phase phase);
IRON_API std::string_view to_string(Verdict verdict);
IRON_API std::string_view to_string(Trend trend);

/// Which test or bench a record is about. All empty for a record about the whole run.
struct Subject {
  std::string name = {};
  std::string dtype = {};
  std::string device = {};
  std::string shape = {};

  friend bool operator==(const Subject&, const Subject&) = default;
};

/// Opens a stream
struct Start {
  static constexpr std::string_view type = "start";
  std::string runner_version;
  std::uint64_t total_tests = 0;
  std::uint64_t total_benches = 0;
  std::uint64_t longest_name = 0;

  // Which part of the work this run does. The totals above count only that part.
  std::uint64_t shard = 1;
  std::uint64_t shards = 1;
  std::string selection = {};  ///< A digest of the work, which all of its shards share
  std::uint64_t selected_tests = 0;
  std::uint64_t selected_benches = 0;
  bool must_compare = false;  ///< Whether the whole run fails unless it compares two checkouts
};

/// Closes the stream of a run that was not cut short
struct Done {
  static constexpr std::string_view type = "done";
  std::uint64_t bench_passed = 0;
  std::uint64_t bench_failed = 0;
  std::uint64_t test_passed = 0;
  std::uint64_t test_failed = 0;
};

/// A bench's result
struct Bench {
  static constexpr std::string_view type = "bench";
  Subject subject;
  std::optional<double> iron_gbps;
  std::optional<double> ref_gbps;
  std::optional<double> iron_pct;
  std::optional<bool> correct;
  std::optional<double> min_us;
  std::optional<double> mean_us;
  std::optional<double> median_us;
  std::optional<double> gflops;
  std::uint64_t samples = 0;
  std::string message;                    ///< How it differs from its reference
  std::vector<Resources> resources = {};  ///< Of each launch, from `bench -v` on `cuda`
  std::vector<Remark> remarks = {};  ///< The compiler's, on the kernel's tiles, from `bench -v`
};

/// Where results were measured. One precedes each device's results.
struct Environment {
  static constexpr std::string_view type = "environment";
  std::string device;
  std::string hardware;  ///< The device's model
  std::string driver;
  std::string os;
  std::string architecture;
  std::string cpu;
  std::uint64_t cores = 0;
  std::string compiler;
  std::string flags;

  // Provenance, which has no bearing on whether two runs can be compared.
  std::string hostname;
  std::string timestamp;
  std::string revision;
  std::string run_id;
};

/// Describe each difference that makes times incomparable. Compatible environments have none.
IRON_API std::vector<std::string> incompatibilities(const Environment& a, const Environment& b);

/// The policies that the following observations of a subject were taken under
struct ProtocolUsed {
  static constexpr std::string_view type = "protocol";
  Subject subject;
  std::string identity;
  std::uint64_t seed = 0;
  std::map<std::string, std::string> settings;  ///< As `measure::Protocol::set` takes them
};

/// One timed batch. Valid observations with the same subject, phase and block are paired.
struct Observation {
  static constexpr std::string_view type = "observation";
  Subject subject;
  std::string implementation;
  Phase phase = Phase::confirmatory;
  std::uint64_t dataset = 0;
  std::uint64_t repetition = 0;
  std::uint64_t block = 0;     ///< Counts through a phase's datasets. A retake keeps its number.
  std::uint64_t position = 0;  ///< Within the block
  std::uint64_t iterations = 1;
  double time_us = 0;  ///< Of one iteration
  bool valid = true;
  std::string reason;  ///< Why it is not valid
  std::optional<double> clock_mhz;

  friend bool operator==(const Observation&, const Observation&) = default;
};

/// A candidate against the baseline. The three ratios are absent if either has no times.
struct Comparison {
  static constexpr std::string_view type = "comparison";
  Subject subject;
  std::string baseline;
  std::string candidate;
  std::optional<double> speedup;  ///< Above 1 when the candidate is faster
  std::optional<double> ci_low;   ///< Of the speed-up
  std::optional<double> ci_high;
  Verdict verdict = Verdict::inconclusive;
  double confidence = 0;      ///< Percent
  double threshold = 0;       ///< Percent
  std::uint64_t samples = 0;  ///< Pairs
  std::optional<double> baseline_us;
  std::optional<double> candidate_us;
  std::string message;
};

/// One oracle's judgement of one execution
struct Validation {
  static constexpr std::string_view type = "validation";
  Subject subject;
  std::string implementation;
  std::uint64_t dataset = 0;
  std::string oracle;   ///< "reference", "relational", or "execution" for how it ended
  std::string against;  ///< The other implementation, for a relational oracle
  Outcome outcome = Outcome::value;
  std::vector<std::string> flags;
  bool passed = true;  ///< Also true for `unsupported` and `expected_difference`
  std::string message;
  std::string expected;
  std::string actual;

  // From an external command.
  std::optional<std::int64_t> exit_code;
  std::string standard_output;
  std::string standard_error;
};

/// A failure made small, and the command that reproduces it
struct Counterexample {
  static constexpr std::string_view type = "counterexample";
  Subject subject;
  std::string implementation;
  Outcome outcome = Outcome::value;  ///< `value` is a wrong answer
  std::string message;
  std::uint64_t seed = 0;
  std::string fingerprint;  ///< Of the input that first failed
  std::string minimal_fingerprint;
  std::string minimal_input;
  std::vector<std::string> shrink_path;
  std::string expected;
  std::string actual;
  std::string command;                 ///< A program, never a line for a shell
  std::vector<std::string> arguments;  ///< Those after the program's name
  std::string directory;               ///< Where to run it, if that matters
  double timeout_seconds = 0;
};

/// Whether an implementation takes a subject's inputs
struct Capability {
  static constexpr std::string_view type = "capability";
  Subject subject;
  std::string implementation;
  bool supported = true;
  std::string message;
};

/// How many executions were validated. The last four add up to the total.
struct Corpus {
  static constexpr std::string_view type = "corpus";
  Subject subject;
  std::uint64_t total = 0;
  std::uint64_t passed = 0;
  std::uint64_t failed = 0;
  std::uint64_t unsupported = 0;
  std::uint64_t expected_differences = 0;
};

/// What a sweep of sizes shows. The subject has no shape.
struct Crossover {
  static constexpr std::string_view type = "crossover";
  Subject subject;
  std::string baseline;
  std::string candidate;
  Trend trend = Trend::none;
  std::optional<std::uint64_t> low;   ///< The last size that `below` wins, for a crossover
  std::optional<std::uint64_t> high;  ///< The first size that `above` wins
  std::string below;
  std::string above;
  std::vector<std::uint64_t> scales;
  std::vector<std::string> winners;  ///< At each scale. Empty for a tie.
};

/// Any record that a measurement emits
using Event = std::variant<Start, Done, Bench, Environment, ProtocolUsed, Observation, Comparison,
                           Validation, Counterexample, Capability, Corpus, Crossover>;

}  // namespace iron::events
