// The JSON Lines records that a runner writes. docs/reference/formats.md describes each field.
// Those that a measurement emits are public, in <iron/measure/records.h>.
#pragma once

#include <iron/finding.h>
#include <iron/measure/records.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "measure/records/tuning.h"

namespace iron::events {

/// The names that records give a bench's own kernel, and the same bench in `--against DIR`
inline constexpr std::string_view own_implementation = "iron";
inline constexpr std::string_view other_checkout = "against";

struct Test {
  static constexpr std::string_view type = "test";
  Subject subject;
  bool passed = false;
  std::optional<double> max_err;
  std::string message;
};

/// A test or bench that is not for this device
struct Skipped {
  static constexpr std::string_view type = "skipped";
  Subject subject;
  std::string message;
  bool allows_weak_check = false;  ///< Whether a run may skip this test and run no other
};

/// A fault that `sim` found. It comes before the result of its test, bench or run.
struct Finding {
  static constexpr std::string_view type = "finding";
  Subject subject;
  iron::Finding finding{};
};

/// What `iron check` makes of a `.metal` file
struct File {
  struct Field {
    std::string path;
    std::uint64_t offset = 0;
    std::string dtype;
    std::uint64_t count = 1;
  };
  struct Parameter {
    std::string name;
    std::string type;
    std::string kind;
    std::optional<std::uint64_t> index = {};
    std::optional<std::string> attribute = {};  ///< Of a built-in
    std::optional<std::uint64_t> offset = {};   ///< Of a member
    std::optional<std::uint64_t> element_bytes = {};
    std::vector<Field> fields = {};
    std::vector<Parameter> members = {};
  };
  struct Signature {
    std::string name;
    std::string file;
    std::uint64_t line = 0;
    std::vector<Parameter> parameters = {};
  };

  static constexpr std::string_view type = "file";
  std::string path;
  bool ok = false;
  std::vector<std::string> kernels;
  std::string message;  ///< The compiler's errors and warnings
  std::vector<Signature> signatures = {};
};

struct Failure {
  static constexpr std::string_view type = "error";
  Subject subject;
  std::string message;
  bool is_compile_error = false;
};

struct Warning {
  static constexpr std::string_view type = "warning";
  Subject subject;
  std::string message;
};

struct Device {
  static constexpr std::string_view type = "device";
  std::string name;
  std::string description;
  bool available = false;
};

struct Roofline {
  static constexpr std::string_view type = "roofline";
  std::string device;
  double gbps = 0;
  double gflops = 0;
};

/// A test or bench that `--list` found
struct Listed {
  static constexpr std::string_view type = "listed";
  Subject subject;
};

struct Kernel {
  static constexpr std::string_view type = "kernel";
  std::string name;
  std::vector<std::string> dtypes;
  std::string parameters;
  std::string file;
  std::uint64_t line = 0;
};

/// A file that `iron build` wrote
struct Artifact {
  static constexpr std::string_view type = "artifact";
  std::string name;
  std::string dtype;
  std::string kind;
  std::string path;
};

/// Text that `iron inspect` shows: the IR after a pass, or emitted code
struct Inspection {
  static constexpr std::string_view type = "inspection";
  std::string name;
  std::string dtype;
  std::string stage;
  std::string text;
  std::vector<Resources> resources = {};  ///< At most one, for the stage "resources"
  std::vector<Remark> remarks = {};       ///< For the stage "remarks"
};

/// What a job is doing now. It drives time limits and the status line, and is never saved.
struct Progress {
  static constexpr std::string_view type = "progress";
  static constexpr std::string_view finished = "finished";  ///< The phase after a job's last record
  Subject subject;
  std::uint64_t job = 0;
  std::string phase;
  std::vector<std::string> selection = {};   ///< Arguments that pick out its current case
  std::optional<double> limit_seconds = {};  ///< For this phase, when tuning
};

/// A record of a type that this version does not know
struct Unknown {};

using Record =
    std::variant<Unknown, Start, Test, Bench, Failure, Warning, Done, Device, Roofline, Listed,
                 Kernel, Artifact, Inspection, Progress, Skipped, Finding, File, Environment,
                 ProtocolUsed, Observation, Comparison, Validation, Counterexample, Capability,
                 Corpus, Crossover, Candidate, Tuned, Choice>;

Record to_record(const Event& event);

/// Return a record as one line of JSON, with no newline
std::string to_line(const Record& record);

/// Return nothing if the line is not a record at all. Throws an `Error` if a field has the wrong
/// type.
std::optional<Record> parse_line(std::string_view line);

/// Return the lines of a stream as one JSON document, with its results gathered by type
std::string to_document(const std::vector<std::string>& lines);

/// Return the number before the dot in a `runner_version`, or throw an `Error`
unsigned major_version(std::string_view version);

}  // namespace iron::events
