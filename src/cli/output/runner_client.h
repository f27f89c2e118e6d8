#pragma once

#include "cli/options/options.h"
#include "cli/output/junit_file.h"
#include "cli/output/renderer.h"
#include "cli/output/results_file.h"
#include "cli/terminal.h"
#include "measure/records/tally.h"
#include "support/process.h"

namespace iron::cli {

/// Shows and saves the records of one run
class RunnerClient {
 public:
  /// `results` may be null
  RunnerClient(const Options& options, Terminal& terminal, ResultsFile* results)
      : options_(&options), terminal_(&terminal), results_(results), renderer_(options, terminal) {}

  void receive(std::string line);

  /// Finish the files, and return the exit status, given the runner's
  int conclude(const ExitStatus& status) const;

 private:
  void save(const events::Counterexample& example) const;
  std::optional<events::Record> parse(const std::string& line);

  const Options* options_;
  Terminal* terminal_;
  ResultsFile* results_;
  Renderer renderer_;
  JunitFile junit_{options_->junit_file};
  std::size_t records_read_ = 0;
  bool started_ = false;
  bool explained_ = false;
  events::EmptyGate gate_;
  std::optional<events::Done> done_;
};

/// Throws an `Error` if the runner is too old to know of shards, and so would do all of the work
void require_shards(const events::Start& start);

/// Add the arguments that tell a runner its command. The rest of a request goes in a variable.
Command with_arguments(Command launch, const events::Request& request);

/// Add all of a request, for a runner that `iron` starts itself
Command with_request(Command launch, const events::Request& request);

/// Run a runner on the request, show and save its records, and return the exit status
///
/// `launch` holds the runner, and where and how to start it. `results` may be null.
int converse(Command launch, const Options& options, Terminal& terminal, ResultsFile* results);

}  // namespace iron::cli
