#include <iron/measure/bench.h>

#include <algorithm>
#include <set>

#include "measure/timing/trial.h"
#include "support/errors.h"

namespace iron::measure {
namespace {

const Standing* first_wrong(const Standings& standings) {
  const auto found =
      std::ranges::find(standings.contenders, Standing::State::wrong, &Standing::state);
  return found == standings.contenders.end() ? nullptr : &*found;
}

// A bench's own figures are its baseline's.
events::Bench bench_record(const events::Subject& subject, const Standings& standings,
                           bool has_oracle) {
  const Standing& baseline = standings.contenders.front();
  events::Bench record;
  record.subject = subject;
  record.message = baseline.message;
  if (has_oracle) record.correct = true;
  if (const Standing* wrong = first_wrong(standings)) {
    record.correct = false;
    record.message = formatted("{}: {}", wrong->name, wrong->message);
  }
  if (baseline.summary) {
    record.min_us = baseline.summary->min;
    record.mean_us = baseline.summary->mean;
    record.median_us = baseline.summary->median;
    record.samples = baseline.summary->count;
  }
  return record;
}

}  // namespace

bool RunResult::has_failures() const {
  return std::ranges::any_of(scales,
                             [](const Standings& one) { return first_wrong(one) != nullptr; });
}

ValidatedBenchPlan::ValidatedBenchPlan(detail::AnySpec spec) : spec_(std::move(spec)) {
  const std::string& name = spec_.name;
  if (name.empty()) throw usage_error("a bench needs a name");
  if (!spec_.generate) throw usage_error("'{}' has no generator of inputs", name);
  if (spec_.implementations.empty()) throw usage_error("'{}' has no implementation to time", name);
  std::set<std::string_view> names;
  for (const detail::AnyImplementation& implementation : spec_.implementations) {
    if (implementation.name.empty())
      throw usage_error("'{}' has an implementation with no name", name);
    if (!names.insert(implementation.name).second)
      throw usage_error("'{}' has two implementations named '{}'", name, implementation.name);
  }
  if (spec_.scales.empty()) throw usage_error("'{}' has no sizes", name);
  if (const auto fall = std::ranges::adjacent_find(spec_.scales, std::greater_equal());
      fall != spec_.scales.end())
    throw usage_error("the sizes of '{}' have to rise, but {} follows {}", name, *(fall + 1),
                      *fall);
  if (spec_.steps == 0) throw usage_error("'{}' has to validate at least one step", name);
  if (spec_.relation && !spec_.reference && names.size() < 2)
    throw usage_error("'{}' has a relation, but no second implementation to relate", name);
  spec_.protocol.check();
}

RunResult ValidatedBenchPlan::run(const RunContext& context) const {
  const auto emit = [&](const events::Event& event) {
    if (context.sink) context.sink(event);
  };
  emit(events::Start{std::string(events::protocol_version), 0, spec_.scales.size(),
                     spec_.name.size()});
  emit(context.environment);

  RunResult result;
  events::Done done;
  for (const std::uint64_t scale : spec_.scales) {
    Trial trial(spec_, context, scale);
    const Contest contest = trial.contest();
    const Standings& standings = result.scales.emplace_back(run_contest(contest, context.sink));
    std::ranges::copy(trial.counterexamples(), std::back_inserter(result.counterexamples));
    emit(bench_record(contest.subject, standings, spec_.reference || spec_.relation));
    ++(first_wrong(standings) == nullptr ? done.bench_passed : done.bench_failed);
  }

  for (std::size_t i = 0; spec_.scales.size() > 1 && i + 1 < spec_.implementations.size(); ++i) {
    std::vector<events::Comparison> comparisons;
    for (const Standings& standings : result.scales)
      comparisons.push_back(standings.comparisons[i]);
    emit(result.crossovers.emplace_back(crossover_from_comparisons(spec_.scales, comparisons)));
  }
  emit(done);
  return result;
}

}  // namespace iron::measure
