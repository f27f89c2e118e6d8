// Two saved runs, bench by bench.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "measure/report/run.h"

namespace iron::report {

struct DiffLimits {
  double threshold_percent = 5;  ///< The slowdown that matters
  double noise_percent = 2;      ///< What two runs differ by even when their samples are steady
};

/// Those that fail the gate come first
enum class Change : std::uint8_t {
  wrong,
  crashed,
  missing,
  slower,
  uncompared,  ///< The base has it, or may have, but with no time to go by
  too_noisy,   ///< Its time may have doubled
  inconclusive,
  faster,
  unchanged,
  added,
};

std::string_view to_string(Change change);

struct DiffRow {
  events::Subject subject;
  Change change = Change::added;
  std::optional<double> base_us = {};
  std::optional<double> new_us = {};
  std::optional<double> noise_percent = {};
  std::string note = {};
  bool is_accepted = false;

  bool fails() const { return change <= Change::too_noisy && !is_accepted; }
};

struct Diff {
  DiffLimits limits;
  std::vector<DiffRow> rows;  ///< In the order of `Change`
  std::vector<std::string> incompatibilities;

  bool fails() const { return std::ranges::any_of(rows, &DiffRow::fails); }
};

Diff diff(const Run& base, const Run& changed, const DiffLimits& limits);

/// Let the benches of this name differ, unless they are wrong or crashed
///
/// Throws an `Error` if there is none.
void accept(Diff& diff, const std::string& name);

/// Return a table and a summary, for a terminal
std::string to_text(const Diff& diff);

std::string to_markdown(const Diff& diff);

}  // namespace iron::report
