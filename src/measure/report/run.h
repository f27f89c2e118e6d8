// A stream's records, gathered by what they are about. An observation keeps only a few bytes.
#pragma once

#include <iron/measure/stats.h>

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "measure/records/records.h"
#include "measure/report/machines.h"
#include "measure/report/shards.h"

namespace iron::report {

/// Return a time, rate or ratio if it is positive, and of a size that arithmetic cannot overflow
std::optional<double> usable(std::optional<double> value);

struct SubjectOrder {
  bool operator()(const events::Subject& a, const events::Subject& b) const {
    return std::tie(a.name, a.dtype, a.device, a.shape) <
           std::tie(b.name, b.dtype, b.device, b.shape);
  }
};

/// One implementation's valid confirmatory observations, in the order taken
struct Timings {
  std::string implementation;
  std::vector<double> times_us = {};
  std::vector<std::uint8_t> positions = {};  ///< Within the block
};

/// All that was said of one subject
struct Case {
  events::Subject subject;
  std::vector<Timings> timings = {};
  std::vector<events::Bench> benches = {};  ///< More than one if runs were joined
  std::vector<events::Comparison> comparisons = {};
  std::set<std::string> wrong = {};  ///< Implementations that failed validation
  std::set<std::string> unsupported = {};
  std::vector<std::string> errors = {};
  std::vector<events::Finding> findings = {};
  std::optional<std::string> skipped = {};
  std::string protocol_identity = {};
  stats::OutlierPolicy outliers = stats::OutlierPolicy::report;
  std::uint64_t invalid = 0;
  std::vector<events::Candidate> candidates = {};  ///< Each once, in the order first tried
  std::optional<events::Tuned> tuned = {};
  std::shared_ptr<std::set<std::string>> barred = {};  ///< Shared by all that tune one kernel
  std::map<std::string, std::size_t> timings_index = {};
  std::map<std::string, std::size_t> candidates_index = {};

  /// Return the implementation that the `bench` record is about: "iron", or else the baseline
  std::string own_name() const;

  /// Whether an output was wrong, or a checker found a fault
  bool is_wrong() const;

  /// Whether a candidate failed here, or in another bench or shape of the same tuning
  bool bars(const std::string& id) const { return barred && barred->contains(id); }

  /// Whether an implementation's times may be plotted and ranked. If something went wrong and no
  /// record says in which implementation, none may.
  bool trusts(const std::string& implementation) const;
};

/// A validation, and how many were like it
struct Noted {
  events::Validation first;
  std::uint64_t count = 0;
};

struct Run {
  void add(const events::Record& record);

  /// Return null if nothing was said of the subject
  const Case* find(const events::Subject& subject) const;

  bool is_unfinished() const { return is_torn || starts > ends || shards.lacks_a_shard(); }
  bool has_benches() const;

  std::vector<Case> cases;  ///< In the order first seen
  std::vector<events::Test> tests;
  std::vector<Noted> notable;  ///< Validations other than a plain pass
  std::vector<events::Counterexample> counterexamples;
  std::vector<events::Capability> capabilities;
  std::vector<events::Crossover> crossovers;
  std::vector<events::Environment> environments;
  std::vector<events::Device> devices;
  std::vector<events::Roofline> rooflines;
  std::vector<events::Warning> warnings;
  std::vector<std::string> fatal_errors;
  std::optional<events::ProtocolUsed> first_protocol;
  Machines machines;
  Shards shards;

  events::Corpus corpus;  ///< The sum of every subject's
  std::map<events::Outcome, std::uint64_t> outcomes;
  std::uint64_t checks_passed = 0;  ///< By an oracle that looked at the result
  std::uint64_t confirmatory = 0;
  std::uint64_t exploratory = 0;
  std::uint64_t invalid = 0;
  std::uint64_t starts = 0;
  std::uint64_t ends = 0;
  bool is_torn = false;

 private:
  Case& case_of(const events::Subject& subject);

  template <class Record>
  Case& tuning_case_of(const Record& record) {
    const auto& [name, dtype, device, shape] = record.subject;
    auto& barred =
        barred_[{record.kernel.empty() ? name : record.kernel, record.variant, dtype, device}];
    if (!barred) barred = std::make_shared<std::set<std::string>>();
    Case& one = case_of(record.subject);
    one.barred = barred;
    return one;
  }

  void take(const events::Observation& observation);
  void take(const events::Validation& validation);
  void take(const events::ProtocolUsed& protocol);
  void take(const events::Comparison& comparison);
  void take(const events::Failure& failure);
  void take(const events::Corpus& counts);
  void take(const events::Candidate& candidate);
  void take(const events::Tuned& tuned) { tuning_case_of(tuned).tuned = tuned; }
  void take(const events::Start& start);
  void take(const events::Done& done);
  void take(const events::Bench& bench) { case_of(bench.subject).benches.push_back(bench); }
  void take(const events::Finding& found) { case_of(found.subject).findings.push_back(found); }
  void take(const events::Skipped& skip) { case_of(skip.subject).skipped = skip.message; }
  void take(const events::Test& test) { tests.push_back(test); }
  void take(const events::Counterexample& found) { counterexamples.push_back(found); }
  void take(const events::Capability& capability) { capabilities.push_back(capability); }
  void take(const events::Crossover& crossover) { crossovers.push_back(crossover); }
  void take(const events::Environment& environment) { environments.push_back(environment); }
  void take(const events::Device& device) { devices.push_back(device); }
  void take(const events::Roofline& roofline) { rooflines.push_back(roofline); }
  void take(const events::Warning& warning) { warnings.push_back(warning); }

  template <class OfAnotherCommand>
  void take(const OfAnotherCommand& /*record*/) {}

  std::map<events::Subject, std::size_t, SubjectOrder> case_index_;
  std::map<std::string, std::size_t> notable_index_;
  std::map<std::array<std::string, 4>, std::shared_ptr<std::set<std::string>>> barred_;
  std::size_t last_case_ = 0;
};

/// Whether a record is about the whole run, or has `filter` in its name
bool is_selected(const events::Record& record, const std::string& filter);

}  // namespace iron::report
