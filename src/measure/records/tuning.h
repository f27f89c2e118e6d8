// The records of tuning. docs/reference/formats.md describes each field.
#pragma once

#include <iron/tune/tuner.h>

namespace iron::events {

/// One candidate's result for one bench
struct Candidate {
  static constexpr std::string_view type = "candidate";
  Subject subject;
  std::string kernel = {};
  std::string variant = {};
  std::string id = {};
  Constants config = {};
  tune::Outcome outcome = tune::Outcome::ok;
  bool cached = false;
  std::string message = {};
  std::optional<double> time_us = {};
  std::optional<double> speedup = {};
  std::string baseline = {};  ///< The default's id
  std::uint64_t memory_bytes = 0;
  std::string identity = {};   ///< A digest of what was run
  std::string tests = {};      ///< A digest of the tests, if one of them rejected it
  double timeout_seconds = 0;  ///< The run's `--timeout`
};

/// The winner for one bench. It follows that bench's candidates.
struct Tuned {
  static constexpr std::string_view type = "tuned";
  Subject subject;
  std::string kernel = {};
  std::string variant = {};
  Constants config = {};
  Constants default_config = {};
  double speedup = 1;  ///< Over the default
  double ci_low = 1;
  double ci_high = 1;
  Verdict verdict = Verdict::equivalent;
  double confidence = 0;
  std::uint64_t samples = 0;
  double time_us = 0;
  double default_us = 0;
  tune::Holdout holdout = tune::Holdout::dataset;
  bool held_out = false;  ///< Whether the search never saw this bench at this shape
  std::uint64_t tried = 0;
  std::uint64_t points = 0;  ///< In the space, valid or not
  std::string path = {};     ///< The tuning file, or "" from a shard, which writes none
  std::string message = {};
};

/// A winner from the tuning file that a test or a bench uses. It precedes the result.
struct Choice {
  static constexpr std::string_view type = "choice";
  Subject subject;
  std::string kernel = {};
  Constants config = {};
};

}  // namespace iron::events
