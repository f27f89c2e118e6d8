#include "cli/options/saved_commands.h"
#include "cli/output/ci_files.h"
#include "cli/output/results_file.h"
#include "cli/output/saved_runs.h"
#include "measure/records/exit_status.h"
#include "measure/records/skipped_run.h"
#include "measure/records/tally.h"
#include "measure/report/machines.h"
#include "measure/report/shards.h"
#include "support/errors.h"

namespace iron::cli {
namespace {

// Gathers shards, in whatever order they come, into one run.
class Merger {
 public:
  explicit Merger(Terminal& terminal) : terminal_(&terminal) {}

  void read(const std::string& path) {
    current_ = nullptr;
    const auto receive = [this](const events::Record& record, std::string_view line) {
      add(record, line);
    };
    read_records(path, receive, *terminal_);
  }

  // Throws an `Error` unless the shards make up one whole run.
  std::vector<std::string> lines() const {
    std::vector<std::string> problems = shards_.problems();
    if (problems.empty() && shards_.runs() > 1) problems.emplace_back("Every shard is repeated.");
    if (problems.empty() && current_ != nullptr) problems.emplace_back("The run is cut short.");
    if (!problems.empty())
      throw usage_error("these do not make up one run:\n  {}", join(problems, "\n  "));
    std::vector<std::string> all{events::to_line(report::unsharded(first_))};
    for (const auto& [index, body] : bodies_) all.insert(all.end(), body.begin(), body.end());
    if (const auto failure = untested()) all.push_back(events::to_line(*failure));
    all.push_back(events::to_line(total_));
    return all;
  }

  const events::Done& total() const { return total_; }
  std::optional<events::Failure> untested() const {
    if (gate_.is_empty(total_)) return events::Failure{{}, std::string(events::nothing_compared)};
    return skips_.failure();
  }
  bool compile_failed() const { return compile_failed_; }

 private:
  void add(const events::Record& record, std::string_view line) {
    if (const auto* start = std::get_if<events::Start>(&record)) return open(*start);
    if (current_ == nullptr) throw usage_error("this record is not between a start and a done");
    if (const auto* done = std::get_if<events::Done>(&record)) return close(*done);
    if (const auto* environment = std::get_if<events::Environment>(&record)) {
      if (const auto warning = machines_.enter(*environment)) terminal_->warning(*warning);
    }
    if (const auto* failure = std::get_if<events::Failure>(&record))
      compile_failed_ = compile_failed_ || failure->is_compile_error;
    skips_.add(record);
    gate_.add(record);
    current_->emplace_back(line);
  }

  void open(const events::Start& start) {
    if (bodies_.empty()) {
      first_ = start;
      gate_.add(report::unsharded(start));
    }
    if (start.shards != first_.shards) {
      throw usage_error("this is shard {} of {}, and the first was one of {}", start.shard,
                        start.shards, first_.shards);
    }
    if (start.selection != first_.selection) {
      throw usage_error(
          "shard {} is of another run than shard {}: the command, the jobs selected, the devices "
          "or the seed differ",
          start.shard, first_.shard);
    }
    shards_.add(start);
    skips_.add(report::unsharded(start));
    current_ = &bodies_[start.shard];
  }

  void close(const events::Done& done) {
    shards_.add(done);
    total_ += done;
    current_ = nullptr;
  }

  Terminal* terminal_;
  report::Shards shards_;
  report::Machines machines_;
  events::Start first_;
  events::Done total_;
  events::SkippedRun skips_;
  events::EmptyGate gate_;
  bool compile_failed_ = false;
  std::map<std::uint64_t, std::vector<std::string>> bodies_;
  std::vector<std::string>* current_ = nullptr;
};

}  // namespace

int run_merge(const MergeOptions& options, Terminal& terminal) {
  std::optional<ResultsFile> results;
  if (!options.output.empty()) results.emplace(options.output);
  CiFiles ci_files(options.ci);
  Merger merger(terminal);
  for (const std::string& path : options.shards) merger.read(path);

  for (const std::string& line : merger.lines()) {
    results ? results->add(line) : terminal.print(line);
    if (const auto record = events::parse_line(line)) ci_files.add(*record);
  }
  if (results) results->finish();
  ci_files.finish(std::filesystem::current_path(), terminal);
  const events::Done& total = merger.total();
  terminal.note(formatted("{} passed, {} failed", total.test_passed + total.bench_passed,
                          total.test_failed + total.bench_failed));
  if (const auto failure = merger.untested()) {
    terminal.error(failure->message);
    return events::exit_failure;
  }
  return events::exit_status(total, merger.compile_failed());
}

}  // namespace iron::cli
