#include "cli/slurm/live_merge.h"

#include "measure/records/names.h"
#include "measure/report/shards.h"
#include "support/errors.h"
#include "support/hash.h"

namespace iron::cli {
namespace {

std::string key_of(const events::Progress& finished) {
  return digest({finished.subject.device, std::to_string(finished.job)});
}

std::string key_of(const events::Candidate& candidate) {
  const events::Subject& subject = candidate.subject;
  return digest({subject.name, subject.dtype, subject.device, subject.shape, candidate.kernel,
                 candidate.variant, candidate.id, events::name_of(candidate.outcome)});
}

}  // namespace

void LiveMerge::receive(ShardStream& stream, const std::string& line) {
  const std::optional<events::Record> record = events::parse_line(line);
  if (!record) return terminal_->note(printable(line));
  const RecordLine read{*record, line};
  const auto* failure = std::get_if<events::Failure>(&*record);
  if (failure != nullptr && failure->subject.name.empty())
    throw Error(Error::Kind::system, failure->message);

  if (const auto* start = std::get_if<events::Start>(&*record)) {
    open(*start);
    stream.started = true;
  } else if (const auto* done = std::get_if<events::Done>(&*record)) {
    release_held(stream);
    stream.done = *done;
  } else if (std::holds_alternative<events::Device>(*record)) {
    release_held(stream);
    stream.device = read;
    stream.environment = stream.roofline = std::nullopt;
  } else if (std::holds_alternative<events::Environment>(*record)) {
    stream.environment = read;
  } else if (std::holds_alternative<events::Roofline>(*record)) {
    stream.roofline = read;
  } else if (const auto* progress = std::get_if<events::Progress>(&*record)) {
    if (progress->phase != events::Progress::finished || stream.only_explores) return;
    if (!passed_.insert(key_of(*progress)).second) stream.held.clear();
    release_held(stream);
  } else if (const auto* candidate = std::get_if<events::Candidate>(&*record)) {
    if (passed_.insert(key_of(*candidate)).second) pass(stream, read);
  } else if (!stream.only_explores) {
    stream.held.push_back(read);
  } else if (failure != nullptr) {  // The last job decides whether the bench has failed.
    const events::Warning warning{failure->subject, "a shard gave up: " + failure->message};
    pass(stream, {warning, events::to_line(warning)});
  } else if (std::holds_alternative<events::Warning>(*record)) {
    pass(stream, read);
  }
}

void LiveMerge::open(const events::Start& start) {
  if (!selection_) {
    selection_ = start.selection;
    skips_.add(report::unsharded(start));
    client_->receive(events::to_line(report::unsharded(start)));
  }
  if (start.selection != *selection_) {
    throw usage_error(
        "two nodes chose different devices or jobs: give --device, or keep to like nodes with "
        "--sbatch");
  }
}

void LiveMerge::release_held(ShardStream& stream) {
  for (const RecordLine& line : std::exchange(stream.held, {})) pass(stream, line);
}

void LiveMerge::pass(const ShardStream& stream, const RecordLine& line) {
  introduce(stream);
  tally_.add(line.record);
  skips_.add(line.record);
  client_->receive(line.text);
}

// A result belongs to the last environment before it, so each change of shard repeats one.
void LiveMerge::introduce(const ShardStream& stream) {
  if (!stream.device || !stream.environment) return;
  const auto& environment = std::get<events::Environment>(stream.environment->record);
  const bool is_alike = introduced_ && events::incompatibilities(*introduced_, environment).empty();
  if (is_alike && introduced_->run_id == environment.run_id) return;
  introduced_ = environment;
  if (const auto warning = machines_.enter(environment)) terminal_->warning(*warning);
  if (!is_alike) client_->receive(stream.device->text);
  client_->receive(stream.environment->text);
  if (!is_alike && stream.roofline) client_->receive(stream.roofline->text);
}

}  // namespace iron::cli
