// What running an implementation once gives.
#pragma once

#include <iron/measure/records.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace iron::measure {

using events::Outcome;

/// How an execution ended
struct Status {
  Outcome outcome = Outcome::value;
  std::string message = {};
  std::vector<std::string> flags = {};

  // From an external command.
  std::optional<int> exit_code = {};
  std::string standard_output = {};
  std::string standard_error = {};

  /// Whether there is a result for an oracle to judge
  bool has_result() const { return outcome == Outcome::value || outcome == Outcome::raised_flags; }
};

/// A result, or the reason for having none. An implementation may return this or a bare `Output`.
template <class Output>
struct Execution {
  Status status;
  std::optional<Output> value = {};

  /// Make a plain result
  static Execution of(Output value) { return {{}, std::move(value)}; }

  /// Make a result with flags, which have to match the reference's
  static Execution raised(Output value, std::vector<std::string> flags) {
    return {{Outcome::raised_flags, "", std::move(flags)}, std::move(value)};
  }

  /// Make an outcome that has no result, such as `unsupported`
  static Execution without_result(Outcome outcome, std::string message) {
    return {{outcome, std::move(message)}};
  }
};

/// What a stateful operation returns: its result, and the context for the next call
template <class Context, class Result>
struct OperationResult {
  Result result;  ///< An `Output` or an `Execution`
  Context next;
};

}  // namespace iron::measure
