#pragma once

#include <memory>

#include "cli/options/options.h"
#include "cli/output/ci_files.h"
#include "cli/output/renderer.h"
#include "cli/output/results_file.h"
#include "cli/terminal.h"
#include "measure/records/tally.h"
#include "support/process.h"

namespace iron::cli {

/// Where a command's records go. Several runs may share one.
struct Outputs {
  /// Throws an `Error` if the results could not be saved
  explicit Outputs(OutputOptions given, Path root = {});

  OutputOptions options;
  Path project_root;                     ///< Where a failure is replayed
  std::unique_ptr<ResultsFile> results;  ///< Null without `-o`
};

/// Shows and saves the records of one run
class RunnerClient {
 public:
  RunnerClient(const requests::Request& request, const Outputs& outputs, Terminal& terminal)
      : request_(&request),
        outputs_(&outputs),
        terminal_(&terminal),
        renderer_(request, outputs.options.verbose, terminal),
        ci_files_(outputs.options.ci) {}

  void receive(std::string line);

  /// Finish the files, and return the exit status, given the runner's
  int conclude(const ExitStatus& status) const;

 private:
  void save(const events::Counterexample& example) const;
  std::optional<events::Record> parse(const std::string& line);

  const requests::Request* request_;
  const Outputs* outputs_;
  Terminal* terminal_;
  Renderer renderer_;
  CiFiles ci_files_;
  std::size_t records_read_ = 0;
  bool started_ = false;
  bool explained_ = false;
  events::EmptyGate gate_;
  std::optional<events::Done> done_;
};

/// Run a runner on the request, show and save its records, and return the exit status
///
/// `launch` holds the runner, and where and how to start it.
int send_request(Command launch, const requests::Request& request, const Outputs& outputs,
                 Terminal& terminal);

}  // namespace iron::cli
