#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/output/runner_client.h"
#include "measure/records/skipped_run.h"
#include "measure/records/tally.h"
#include "measure/report/machines.h"

namespace iron::cli {

/// A record, with the text that keeps the fields this version does not know
struct RecordLine {
  events::Record record;
  std::string text;
};

/// What has been read of one attempt at a shard
struct ShardStream {
  bool only_explores = false;  ///< A shard of a tuning, whose winners are not the result
  bool started = false;
  std::optional<events::Done> done = {};

  // Where its results come from.
  std::optional<RecordLine> device = {};
  std::optional<RecordLine> environment = {};
  std::optional<RecordLine> roofline = {};

  std::vector<RecordLine> held = {};  ///< The records of a job that has yet to finish
};

/// Turns the streams of shards that are still running into the stream of one run
///
/// A job's records pass together once it has finished, and only from the first attempt to finish
/// it. So nothing counts twice, and a sweep and its rivals are all from one node.
class LiveMerge {
 public:
  LiveMerge(std::string_view command, RunnerClient& client, Terminal& terminal)
      : tally_(command), client_(&client), terminal_(&terminal) {}

  /// Throws an `Error` if the shard ended in one, or is not of the same run as the others
  void receive(ShardStream& stream, const std::string& line);

  /// Counts what has passed
  const events::Tally& tally() const { return tally_; }
  const events::SkippedRun& skips() const { return skips_; }

 private:
  void open(const events::Start& start);
  void release_held(ShardStream& stream);
  void pass(const ShardStream& stream, const RecordLine& line);
  void introduce(const ShardStream& stream);

  events::Tally tally_;
  events::SkippedRun skips_;
  RunnerClient* client_;
  Terminal* terminal_;
  std::optional<std::string> selection_;
  std::set<std::string> passed_;  ///< Jobs and candidates
  report::Machines machines_;
  std::optional<events::Environment> introduced_;
};

}  // namespace iron::cli
