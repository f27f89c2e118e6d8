#include <algorithm>
#include <chrono>

#include "cli/options/saved_commands.h"
#include "cli/output/saved_runs.h"
#include "cli/project/target_folder.h"
#include "measure/records/exit_status.h"
#include "measure/report/escape.h"
#include "measure/report/labels.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/process.h"

namespace iron::cli {
namespace {

using events::Counterexample;

constexpr double max_timeout_seconds = 1e7;

void check(const Counterexample& failure) {
  const std::string what = report::one_line(report::label(failure.subject));

  if (!(failure.timeout_seconds > 0) || failure.timeout_seconds > max_timeout_seconds) {
    throw usage_error("the failure of {} needs a time limit above 0 and at most {:.0f} seconds",
                      what, max_timeout_seconds);
  }
  // The system would stop reading there, and run something other than what was shown.
  if ((report::command_line(failure) + failure.directory).find('\0') != std::string::npos)
    throw usage_error("the command of {} has a NUL character in it", what);
}

void describe(const Counterexample& failure, Terminal& terminal) {
  const auto show = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) terminal.print(formatted("{:<12}{}", name, report::one_line(value)));
  };
  std::vector<std::string> arguments;
  for (const std::string& word : failure.arguments) arguments.push_back(report::quoted_word(word));
  show("failure:", report::label(failure.subject));
  show("message:", failure.message);
  show("input:", failure.minimal_input);
  show("shrunk by:", join(failure.shrink_path, " → "));
  show("command:", report::quoted_word(failure.command));
  show("arguments:", arguments.empty() ? "(none)" : join(arguments, " "));
  show("directory:", failure.directory);
  show("timeout:", formatted("{} s", failure.timeout_seconds));
}

// Returns whether the command failed again. Leaving this function ends all of its processes.
bool fails_again(const Counterexample& failure, Terminal& terminal) {
  if (!failure.directory.empty() && !std::filesystem::is_directory(failure.directory))
    throw usage_error("the command runs in {}, which is not a folder here",
                      report::one_line(failure.directory));
  Command command{
      .arguments = {failure.command}, .directory = failure.directory, .own_group = true};
  command.arguments.insert(command.arguments.end(), failure.arguments.begin(),
                           failure.arguments.end());
  // A relative one is from this folder, and the command runs in another.
  if (const std::string target = environment(target_variable); !target.empty())
    command.environment = {
        formatted("{}={}", target_variable, std::filesystem::absolute(target).string())};
  Process process(command);
  const auto deadline =
      Process::Clock::now() + std::chrono::duration_cast<Process::Clock::duration>(
                                  std::chrono::duration<double>(failure.timeout_seconds));
  while (const auto line = process.read_line(deadline)) terminal.print(report::visible(*line));
  if (!process.finished()) {
    terminal.note(
        formatted("The command timed out after {} s, and was stopped.", failure.timeout_seconds));
    return true;
  }
  const ExitStatus status = process.wait();
  terminal.note(formatted("The command {}.", status.describe()));
  return !status.succeeded();
}

}  // namespace

int run_replay(const ReplayOptions& options, Terminal& terminal) {
  const std::string& filter = options.filter;
  if (options.file == "-")
    throw usage_error("iron replay takes a file, so that it can be read before it is run");
  std::vector<Counterexample> failures = read_run(options.file, filter, terminal).counterexamples;
  if (failures.empty()) {
    throw usage_error("{} has no counterexample record{}", options.file,
                      filter.empty() ? "" : formatted(" with '{}' in its name", filter));
  }
  const std::size_t without =
      std::erase_if(failures, [](const auto& one) { return one.command.empty(); });
  if (without > 0) {
    const std::string problem = formatted(
        "{} no command to replay", counted(without, "counterexample has", "counterexamples have"));
    if (failures.empty()) throw usage_error("{}", problem);
    terminal.warning(problem);
  }
  std::ranges::for_each(failures, check);
  if (!options.dry_run && !options.yes)
    throw usage_error(
        "a replay runs the command in its file: see it with --dry-run, and run it with --yes");
  bool failed = false;
  for (const Counterexample& failure : failures) {
    if (&failure != failures.data()) terminal.print("");
    describe(failure, terminal);
    if (options.yes) failed = fails_again(failure, terminal) || failed;
  }
  return failed ? events::exit_failure : events::exit_success;
}

}  // namespace iron::cli
