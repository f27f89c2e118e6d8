#pragma once

#include <iron/tune/tuner.h>

#include <list>

#include "harness/bench/output_check.h"
#include "harness/job/job_run.h"

namespace iron::runner {

/// One bench's buffers and oracle on the device, where one candidate after another is run
///
/// The oracle is the bench's named baseline, or else its reference, or else its own default.
class Arena {
 public:
  /// Compile and allocate the default, and its oracle
  Arena(detail::SetupData setup, const JobRun& run);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  const Entrant& own() const { return lineup_->own(); }

  /// Start compiling a candidate. It lasts until `dismiss`.
  Entrant& invite(const std::string& name, detail::SetupData setup);
  void dismiss();

  /// Allocate a compiled candidate if that is still to do, and check its results on a dataset
  std::optional<tune::Rejection> validate(const Entrant& entrant, std::uint64_t dataset);

  /// Is called before each turn, outside its timing
  using Announce = std::function<void(const Entrant&)>;

  /// Return paired times. Only the observations of `Stage::prove` are sent.
  std::vector<std::vector<double>> time(const std::vector<const Entrant*>& entrants,
                                        tune::Stage stage, double seconds,
                                        const Announce& announce);

 private:
  void load(std::uint64_t dataset);
  void allocate(const Entrant& guest);
  void admit(const Entrant& guest);
  measure::Protocol protocol_of(tune::Stage stage, double seconds, std::size_t entrants) const;

  JobRun run_;
  std::map<std::string, std::string> fingerprints_;  // Of the default's buffers, by name.
  std::unique_ptr<Lineup> lineup_;
  std::unique_ptr<Workspace> without_guests_;
  std::unique_ptr<Workspace> workspace_;
  std::unique_ptr<Referee> referee_;
  std::list<Entrant> guests_;
  std::set<const Entrant*> admitted_;  // Those that are ready for this dataset.
  std::optional<std::uint64_t> dataset_;
};

}  // namespace iron::runner
