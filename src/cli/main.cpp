// iron: finds the project, builds its runner, and shows what that reports.
#include "cli/commands/bundle/running.h"
#include "cli/commands/clean.h"
#include "cli/commands/init.h"
#include "cli/commands/installed.h"
#include "cli/output/output_paths.h"
#include "cli/project/manifest.h"
#include "cli/project/runner_build.h"
#include "measure/records/exit_status.h"
#include "measure/records/records.h"
#include "support/cache_folder.h"
#include "support/errors.h"
#include "support/process.h"

namespace iron::cli {
namespace {

// Each `run_command` returns the exit status.
int run_command(const InitOptions& options, Terminal& terminal) {
  init_project(options.folder);
  terminal.print(
      formatted("Made {}. In it, run `iron test` and `iron bench`.", printable(options.folder)));
  return events::exit_success;
}

int run_command(const CleanOptions& options, Terminal& terminal) {
  if (options.cleans_cache) {
    clean_cache(terminal);
  } else {
    clean_project(find_manifest(std::filesystem::current_path()).parent_path(), terminal);
  }
  return events::exit_success;
}

int run_command(const ReportOptions& options, Terminal& terminal) {
  return run_report(options, terminal);
}

int run_command(const DiffOptions& options, Terminal& terminal) {
  return run_diff(options, terminal);
}

int run_command(const MergeOptions& options, Terminal& terminal) {
  return run_merge(options, terminal);
}

int run_command(const ReplayOptions& options, Terminal& terminal) {
  return run_replay(options, terminal);
}

// The rest need a runner. A bundle's `iron` has already refused the commands that it cannot carry
// out.
template <class Given>
int run_command(const Given& options, Terminal& terminal) {
  if constexpr (requires { run_in_bundle(Path(), options, terminal); }) {
    if (const auto bundle = own_bundle()) return run_in_bundle(*bundle, options, terminal);
  }
  cache_limit();  // A wrong one is a wrong call, and not a failure of each test.
  return run_installed(options, terminal);
}

int run(int argc, char** argv) {
  Terminal terminal;
  std::optional<Options> options;
  try {
    options = parse_options(argc, argv, own_bundle().has_value(), terminal);
    if (!options) return events::exit_success;
    check_outputs(*options);
    return std::visit([&](const auto& given) { return run_command(given, terminal); }, *options);
  } catch (const std::bad_alloc&) {
    terminal.error("ran out of memory");
    return events::exit_usage;
  } catch (const std::exception& error) {
    terminal.error(error.what());
    const auto* build = dynamic_cast<const BuildFailure*>(&error);
    const std::string message =
        build != nullptr ? formatted("{}:\n{}", error.what(), build->diagnostics()) : error.what();
    const OutputOptions* output = options ? output_options(*options) : nullptr;
    if (output != nullptr && output->json)
      terminal.print(events::to_line(events::Failure{{}, message, build != nullptr}));
    return events::exit_usage;
  }
}

}  // namespace
}  // namespace iron::cli

int main(int argc, char** argv) {
  iron::catch_interruptions();
  try {
    return iron::cli::run(argc, argv);
  } catch (const iron::Interrupted& interrupted) {
    interrupted.exit();
  } catch (...) {  // Not even the error could be written.
    return iron::events::exit_usage;
  }
}
