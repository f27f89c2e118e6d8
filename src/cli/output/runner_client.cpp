#include "cli/output/runner_client.h"

#include "cli/output/replay_file.h"
#include "measure/records/tally.h"
#include "support/errors.h"

namespace iron::cli {
namespace {

// A runner before version 1 sees only its command and filter. It may overlook what merely refines
// the output, but not what chooses the work.
void check_version(const std::string& version, const Options& options, Terminal& terminal) {
  const unsigned major = events::major_version(version);
  const unsigned own = events::major_version(events::protocol_version);
  if (major > own) {
    throw usage_error("the runner speaks protocol {}, and this iron only {}: update iron", version,
                      events::protocol_version);
  }
  const events::Request& request = options.request;
  const bool chooses_cases = request.exact || !request.dtypes.empty() || !request.axes.empty() ||
                             !request.only_case.empty() || !request.against_root.empty();
  if ((version == "1.0" || version == "1.1" || major < own) && chooses_cases &&
      (request.command == "test" || request.command == "bench")) {
    throw usage_error(
        "the runner speaks protocol {}, which cannot choose cases or compare "
        "checkouts: rebuild it with this Iron",
        version);
  }
  if (major == own) return;
  if (!request.devices.empty() || request.list) {
    throw usage_error("the runner speaks protocol {}, which has no {}: rebuild it with this Iron",
                      version, request.list ? "--list" : "--device");
  }
  terminal.warning(formatted(
      "the runner speaks protocol {}, so it takes only -f, and has no time limit", version));
}

}  // namespace

void RunnerClient::receive(std::string line) {
  if (trim(line).empty()) return;
  std::optional<events::Record> record = parse(line);
  if (!record)
    return terminal_->note(printable(line));  // An old runner lets the author's prints through.
  if (std::holds_alternative<events::Progress>(*record))
    return options_->json ? void() : renderer_.show(*record);

  if (const auto* start = std::get_if<events::Start>(&*record)) {
    check_version(start->runner_version, *options_, *terminal_);
    if (options_->request.shard.count > 1) require_shards(*start);
    started_ = true;
  }
  if (auto* example = std::get_if<events::Counterexample>(&*record)) {
    *example = with_command(*example, *options_);
    line = events::to_line(*example);
    save(*example);
  }
  gate_.add(*record);
  if (const auto* done = std::get_if<events::Done>(&*record)) {
    if (gate_.is_empty(*done))
      return receive(events::to_line(events::Failure{{}, std::string(events::nothing_compared)}));
    done_ = *done;
  }
  const auto* failure = std::get_if<events::Failure>(&*record);
  const bool is_fatal = failure != nullptr && failure->subject.name.empty();
  explained_ = explained_ || is_fatal;

  if (results_ != nullptr && started_) results_->add(line);
  junit_.add(*record);
  if (options_->json) terminal_->print(line);
  // Whatever makes the call a wrong one is also said on standard error.
  const auto* file = std::get_if<events::File>(&*record);
  if (options_->json && file != nullptr && !file->ok) terminal_->note(printable(file->message));
  if (!options_->json || is_fatal) renderer_.show(*record);
}

int RunnerClient::conclude(const ExitStatus& status) const {
  if (results_ != nullptr) results_->finish();
  junit_.finish(*terminal_);
  if (!done_ && explained_) return events::exit_usage;
  const events::Request& request = options_->request;
  if (request.command == "run" && started_ && !done_ &&
      request.devices == std::vector<std::string>{"cpu"}) {
    const events::Failure crash{
        {},
        formatted("{} crashed: its process {}. `--device sim` checks each access.", request.kernel,
                  status.describe())};
    if (options_->json) terminal_->print(events::to_line(crash));
    terminal_->error(crash.message);
    return events::exit_failure;
  }
  if (!done_ || status.signal != 0) {
    throw system_error("the runner {} {}", status.describe(),
                       started_ ? "before it had finished"
                                : "before it started: look for a static initialiser that fails");
  }
  if (status.code == events::exit_usage) return events::exit_usage;
  return status.code != 0 || done_->test_failed + done_->bench_failed > 0 ? events::exit_failure
                                                                          : events::exit_success;
}

void RunnerClient::save(const events::Counterexample& example) const {
  try {
    write_replay_file(example);
  } catch (const Error& error) {
    terminal_->warning(formatted("no replay file was left: {}", error.what()));
  }
}

std::optional<events::Record> RunnerClient::parse(const std::string& line) {
  ++records_read_;
  try {
    return events::parse_line(line);
  } catch (const Error& error) {
    throw system_error("line {} from the runner is malformed: {}", records_read_, error.what());
  }
}

void require_shards(const events::Start& start) {
  if (start.selection.empty()) {
    throw usage_error(
        "the runner speaks protocol {}, which has no shards: rebuild it with this Iron",
        start.runner_version);
  }
}

Command with_arguments(Command launch, const events::Request& request) {
  launch.arguments.push_back(request.command);
  if (!request.filter.empty())
    launch.arguments.insert(launch.arguments.end(), {"--filter", request.filter});
  for (const std::string& file : request.files)
    launch.arguments.insert(launch.arguments.end(), {"--file", file});
  return launch;
}

Command with_request(Command launch, const events::Request& request) {
  launch = with_arguments(std::move(launch), request);
  launch.environment.push_back(
      formatted("{}={}", events::request_variable, events::to_json(request)));
  launch.own_group = true;
  return launch;
}

int converse(Command launch, const Options& options, Terminal& terminal, ResultsFile* results) {
  RunnerClient client(options, terminal, results);
  Process runner(with_request(std::move(launch), options.request));
  while (const auto line = runner.read_line()) client.receive(*line);
  return client.conclude(runner.wait());
}

}  // namespace iron::cli
