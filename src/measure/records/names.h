// The text of each enumerator, in the order of their declaration.
#pragma once

#include <iron/measure/protocol.h>
#include <iron/tune/tuner.h>

#include <algorithm>
#include <array>

#include "support/errors.h"

namespace iron::events {

template <class... Texts>
constexpr auto name_list(Texts... texts) {
  return std::array{std::string_view(texts)...};
}

constexpr auto names_of(Outcome /*any*/) {
  return name_list("value", "raised_flags", "unsupported", "parse_failure", "trapped", "aborted",
                   "timeout", "expected_difference");
}
constexpr auto names_of(Phase /*any*/) { return name_list("exploratory", "confirmatory"); }
constexpr auto names_of(Verdict /*any*/) {
  return name_list("faster", "slower", "equivalent", "inconclusive", "wrong");
}
constexpr auto names_of(Trend /*any*/) { return name_list("none", "crossover", "non_monotonic"); }
constexpr auto names_of(measure::SetupFrequency /*any*/) {
  return name_list("run", "dataset", "implementation", "sample", "batch", "iteration");
}
constexpr auto names_of(measure::WorkspaceScope /*any*/) {
  return name_list("implementation", "shared");
}
constexpr auto names_of(measure::OrderPolicy /*any*/) { return name_list("balanced", "fixed"); }
constexpr auto names_of(measure::ValidationCoverage /*any*/) {
  return name_list("dataset", "confirmatory", "measurement");
}
constexpr auto names_of(stats::OutlierPolicy /*any*/) {
  return name_list("report", "tukey", "mad");
}
constexpr auto names_of(tune::Outcome /*any*/) {
  return name_list("ok", "slow", "invalid", "wrong", "crashed", "timeout", "fault");
}
constexpr auto names_of(tune::Holdout /*any*/) {
  return name_list("measurement", "dataset", "shape", "workload", "combined");
}
constexpr auto names_of(tune::Strategy /*any*/) {
  return name_list("neighbors", "random", "exhaustive");
}

template <class Enum>
concept Named = requires(Enum value) { events::names_of(value); };

template <Named Enum>
std::string_view name_of(Enum value) {
  return events::names_of(value).at(static_cast<std::size_t>(value));
}

/// Throws an `Error` that lists what `key` can be
template <Named Enum>
Enum parse_name(std::string_view key, std::string_view text) {
  constexpr auto names = events::names_of(Enum{});
  const auto index = static_cast<std::size_t>(std::ranges::find(names, text) - names.begin());
  if (index == names.size())
    throw usage_error("'{}' is one of {}, and not '{}'", key, join({names.begin(), names.end()}),
                      text);
  return static_cast<Enum>(index);
}

}  // namespace iron::events
