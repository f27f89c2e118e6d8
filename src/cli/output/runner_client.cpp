#include "cli/output/runner_client.h"

#include "cli/output/replay_file.h"
#include "measure/records/exit_status.h"
#include "measure/records/tally.h"
#include "requests/encoding.h"
#include "support/errors.h"

namespace iron::cli {
namespace {

void check_version(const std::string& version, Terminal& terminal) {
  const unsigned major = events::major_version(version);
  const unsigned own = events::major_version(events::protocol_version);
  if (major > own) {
    throw usage_error("the runner speaks protocol {}, and this iron only {}: update iron", version,
                      events::protocol_version);
  }
  if (major < own) {
    terminal.warning(formatted(
        "the runner speaks protocol {}, and may ignore every option but -f: rebuild it with this Iron",
        version));
  }
}

}  // namespace

Outputs::Outputs(OutputOptions given, Path root)
    : options(std::move(given)),
      project_root(std::move(root)),
      results(options.results_file.empty() ? nullptr
                                           : std::make_unique<ResultsFile>(options.results_file)) {}

void RunnerClient::receive(std::string line) {
  const bool json = outputs_->options.json;
  if (trim(line).empty()) return;
  std::optional<events::Record> record = parse(line);
  if (!record) return terminal_->note(printable(line));
  if (std::holds_alternative<events::Progress>(*record))
    return json ? void() : renderer_.show(*record);

  if (auto* start = std::get_if<events::Start>(&*record)) {
    check_version(start->runner_version, *terminal_);
    started_ = true;
    // A prebuilt runner may have overlooked `--against`.
    if (const auto* bench = std::get_if<requests::Bench>(request_))
      start->must_compare = must_compare(*bench);
  }
  if (auto* example = std::get_if<events::Counterexample>(&*record);
      example != nullptr && job_options(*request_) != nullptr) {
    *example = with_command(*example, *request_, outputs_->project_root);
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

  if (outputs_->results && started_) outputs_->results->add(line);
  ci_files_.add(*record);
  if (json) terminal_->print(line);
  // Whatever makes the call a wrong one is also said on standard error.
  const auto* file = std::get_if<events::File>(&*record);
  if (json && file != nullptr && !file->ok) terminal_->note(printable(file->message));
  if (!json || is_fatal) renderer_.show(*record);
}

int RunnerClient::conclude(const ExitStatus& status) const {
  if (outputs_->results) outputs_->results->finish();
  ci_files_.finish(
      outputs_->project_root.empty() ? std::filesystem::current_path() : outputs_->project_root,
      *terminal_);
  if (!done_ && explained_) return events::exit_usage;
  const auto* run = std::get_if<requests::Run>(request_);
  if (run != nullptr && started_ && !done_ && run->devices == std::vector<std::string>{"cpu"}) {
    const events::Failure crash{
        {},
        formatted("{} crashed: its process {}. `--device sim` checks each access.",
                  run->kernel.name, status.describe())};
    if (outputs_->options.json) terminal_->print(events::to_line(crash));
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

int send_request(Command launch, const requests::Request& request, const Outputs& outputs,
                 Terminal& terminal) {
  RunnerClient client(request, outputs, terminal);
  Process runner(with_request(std::move(launch), request));
  while (const auto line = runner.read_line()) client.receive(*line);
  return client.conclude(runner.wait());
}

}  // namespace iron::cli
