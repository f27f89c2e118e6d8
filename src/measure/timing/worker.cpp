#include <iron/detail/measure.h>

#include <cmath>
#include <csignal>
#include <fstream>

#include "support/errors.h"
#include "support/files.h"
#include "support/process.h"

namespace iron::measure {
namespace {

constexpr std::size_t max_output_bytes = std::size_t{16} << 20;
constexpr double max_timeout_seconds = 1e9;

std::string start_of(const Path& path) {
  std::string text(std::min<std::size_t>(std::filesystem::file_size(path), max_output_bytes), '\0');
  std::ifstream(path, std::ios::binary)
      .read(text.data(), static_cast<std::streamsize>(text.size()));
  return text;
}

// Standard error goes to a file, so that the child never blocks on a pipe that no one is reading.
Status run_in(const TemporaryDirectory& scratch, const WorkerSpec& spec) {
  if (spec.command.empty()) throw usage_error("a worker has no command");
  if (std::isnan(spec.timeout_seconds) || spec.timeout_seconds <= 0)
    throw usage_error("the time limit of {} is {}, and has to be positive", spec.command,
                      spec.timeout_seconds);
  Command command{.arguments = {spec.command},
                  .directory = spec.directory,
                  .own_group = true,
                  .stderr_file = scratch.path() / "stderr"};
  command.arguments.insert(command.arguments.end(), spec.arguments.begin(), spec.arguments.end());

  const std::chrono::duration<double> limit(std::min(spec.timeout_seconds, max_timeout_seconds));
  const auto deadline = Process::Clock::now() + std::chrono::ceil<Process::Clock::duration>(limit);
  Process process(command);
  Status status;
  const auto keep = [&](const std::string& text) {
    status.standard_output.append(text, 0, max_output_bytes - status.standard_output.size());
  };
  while (const auto line = process.read_line(deadline)) {
    keep(process.finished() ? *line : *line + '\n');  // Only an unfinished line waits for the end.
    keep(process.take_pending());
  }
  const bool is_late = !process.finished();
  keep(process.take_pending());
  process.send_signal(SIGKILL);
  const ExitStatus exit = process.wait();

  status.standard_error = start_of(command.stderr_file);
  if (exit.signal == 0) status.exit_code = exit.code;
  if (is_late) {
    status.outcome = Outcome::timeout;
    status.message =
        formatted("{} was still running after {} s", spec.command, spec.timeout_seconds);
  } else if (!exit.succeeded()) {
    status.outcome =
        exit.signal == 0 || exit.signal == SIGABRT ? Outcome::aborted : Outcome::trapped;
    status.message = formatted("{} {}", spec.command, exit.describe());
  }
  return status;
}

struct WorkerParts {
  std::function<WorkerSpec(const std::any&)> command;
  std::function<detail::AnyExecution(const std::string&)> parse;
  const void* (*address_of)(const std::any&);
};

class WorkerInstance final : public detail::Instance {
 public:
  explicit WorkerInstance(WorkerParts parts) : parts_(std::move(parts)) {}

  detail::AnyExecution execute(std::any& input) override {
    detail::AnyExecution execution{run_in(scratch_, parts_.command(input))};
    Status& status = execution.status;
    if (!status.has_result()) return execution;

    detail::AnyExecution parsed;
    try {
      parsed = parts_.parse(status.standard_output);
    } catch (const std::exception& error) {
      parsed.status.message = error.what();
    }
    if (parsed.status.has_result() && !parsed.value) {
      const std::string& cause = parsed.status.message;
      parsed.status = {Outcome::parse_failure,
                       "its output cannot be read" + (cause.empty() ? "" : ": " + cause)};
    }
    status.outcome = parsed.status.outcome;
    status.message = std::move(parsed.status.message);
    status.flags = std::move(parsed.status.flags);
    execution.value = std::move(parsed.value);
    return execution;
  }

  Status repeat(std::any& input, std::uint64_t iterations,
                const detail::AnyOutputSink& sink) override {
    for (std::uint64_t i = 0; i < iterations; ++i) {
      // Parsing is no part of the command's time, unless its result is wanted.
      const detail::AnyExecution execution =
          sink.fold ? execute(input)
                    : detail::AnyExecution{run_in(scratch_, parts_.command(input))};
      if (execution.value) sink.fold(parts_.address_of(*execution.value));
      if (!execution.status.has_result() &&
          execution.status.outcome != Outcome::expected_difference)
        return execution.status;
    }
    return {};
  }

 private:
  WorkerParts parts_;
  TemporaryDirectory scratch_;
};

}  // namespace

Status run_worker(const WorkerSpec& spec) { return run_in(TemporaryDirectory(), spec); }

detail::AnyImplementation detail::worker_implementation(
    std::string name, std::function<WorkerSpec(const std::any&)> command,
    std::function<AnyExecution(const std::string&)> parse,
    const void* (*address_of)(const std::any&)) {
  const WorkerParts parts{command, std::move(parse), address_of};
  return {.name = std::move(name),
          .instantiate = [parts] { return std::make_unique<WorkerInstance>(parts); },
          .command = std::move(command)};
}

}  // namespace iron::measure
