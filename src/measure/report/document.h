// A report as data. docs/reference/formats.md describes its JSON form.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "measure/records/records.h"
#include "measure/report/labels.h"
#include "measure/report/plots/plot.h"

namespace iron::report {

struct Run;

struct Fact {
  std::string name;
  std::string value;
};

struct Count {
  std::string name;
  std::uint64_t value = 0;
};

/// One answer of the first screen
struct Answer {
  std::string tone;
  std::string text;
  std::string detail;
};

/// A `comparison` record. A wrong candidate has no figures.
struct ComparisonRow {
  events::Subject subject;
  std::string baseline;
  std::string candidate;
  std::string verdict;
  std::optional<double> speedup = {};
  std::optional<double> ci_low = {};
  std::optional<double> ci_high = {};
  std::optional<double> baseline_us = {};
  std::optional<double> candidate_us = {};
  double confidence = 0;  ///< Percent, or 0 if the record does not say
  double threshold = 0;
  std::uint64_t pairs = 0;
  bool is_too_noisy = false;  ///< To pass `iron bench --against`

  bool has_interval() const { return speedup && ci_low && ci_high; }

  /// Return "99% interval from 40 pairs"
  std::string basis() const;
};

/// A `bench` record. A wrong one has no figures, unless only a rival was at fault.
struct BenchRow {
  events::Subject subject;
  std::optional<bool> correct;
  std::optional<double> median_us = {};
  std::optional<double> gbps = {};
  std::optional<double> gflops = {};
};

/// The tuning of one bench
struct TuningRow {
  /// The winner over the default. The verdict is "default" if that stays, and "unfinished" if no
  /// `tuned` record came.
  ComparisonRow gain;
  std::string config = {};  ///< The winner's id, or if unfinished, that of the fastest so far
  std::string default_config = {};
  std::string message = {};
  bool is_held_out = false;
  std::uint64_t tried = 0;
  std::uint64_t cached = 0;
  std::uint64_t rejected = 0;
  std::vector<Plot> plots = {};
  bool has_plots_left_out = false;
};

/// Something that a check saw
struct Entry {
  events::Subject subject;
  std::string implementation;
  std::string kind;  ///< An outcome, or a kind of finding
  std::string message;
  std::vector<Fact> facts = {};
  std::uint64_t count = 1;
};

struct Differential {
  std::vector<Entry> mismatches;
  std::vector<Entry> findings;
  std::vector<Entry> counterexamples;
  std::vector<Entry> errors;
  std::vector<Entry> flags;
  std::vector<Entry> capabilities;  ///< What an implementation or a device does not support
  std::vector<Entry> expected_differences;
  std::vector<Entry> rejected;  ///< Candidates of a tuning, which do not fail the run
  std::vector<Count> outcomes;
  std::vector<Count> corpus;
  std::vector<Count> observations;
};

struct Document {
  std::string run_id;
  std::string target;
  Answer speed;
  Answer correctness;
  std::vector<std::string> warnings;
  std::vector<ComparisonRow> comparisons;  ///< By speed-up, and then the wrong ones
  std::vector<BenchRow> benches;
  std::vector<TuningRow> tunings;
  std::vector<Plot> plots;  ///< Those of the whole run, and then each bench's together
  std::size_t benches_not_plotted = 0;
  Differential differential;
  std::vector<Fact> environment;

  /// Return `plots`, and then those of the tunings
  std::vector<const Plot*> all_plots() const;
};

/// The version of the JSON form
inline constexpr std::string_view schema_version = "iron-plot/1";

Differential make_differential(const Run& run);

/// Takes time in proportion to the run's size
Document make_document(const Run& run);

std::string to_json(const Document& document);

/// Return one page of at most a few megabytes, with no script and nothing to fetch
std::string to_html(const Document& document);

}  // namespace iron::report
