#include "harness/tune/tuning_use.h"

#include <algorithm>

#include "compiler/trace/trace.h"
#include "harness/bench/bench_job.h"
#include "harness/setup/tuning_context.h"
#include "harness/test/testing.h"
#include "runtime/compile.h"
#include "support/text.h"

namespace iron::harness {
namespace {

using detail::BadTuning;

Constants unvaried_constants(const detail::LaunchData& launch, const Choice& choice) {
  Constants others;
  if (runtime::is_in_file(launch.kernel)) return others;
  for (const dsl::Parameter& parameter : dsl::parameters_of(launch.kernel)) {
    const ConstValue* value = launch.constants.find(parameter.name);
    if (parameter.kind == dsl::ParameterKind::constant && value != nullptr &&
        choice.constants().find(parameter.name) == nullptr)
      others.set(parameter.name, *value);
  }
  return others;
}

// Returns a point's neighbours, and valid points that differ from it in one parameter.
std::vector<tune::Candidate> variations(const tune::Candidate& point,
                                        const tune::CandidateSpace& space) {
  constexpr std::size_t most_for_each = 16;
  std::vector<tune::Candidate> found = space.neighbors(point);
  for (const auto& parameter : space.parameters()) {
    const std::size_t step = (parameter.values.size() / most_for_each) + 1;
    for (std::size_t k = 0; k < parameter.values.size(); k += step) {
      tune::Candidate other = point;
      other.set(parameter.name, parameter.values[k]);
      if (space.is_valid(other)) found.push_back(other);
    }
  }
  return found;
}

detail::SetupData set_up_job(const Job& job, Sweep& sweep,
                             const requests::ProjectSettings& project) {
  if (job.bench != nullptr) return bench_setup(job, sweep, project);
  Draws draws = Draws::numbered(0, job.name, 1);  // The case with the greatest sizes.
  return test_setup(*job.test, job.dtype, draws);
}

std::vector<TuningUse> uses_in(const Job& job, const detail::TuningKey& key,
                               const requests::ProjectSettings& project) {
  std::vector<TuningUse> found;
  Sweep sweep({});
  for (bool more = true; more; more = sweep.advance()) {
    const TuningScope scope(job.dtype, TuningScope::Trying{key, {}});
    bool has_failed = false;
    try {
      set_up_job(job, sweep, project);
    } catch (...) {
      has_failed = true;
    }
    const auto asked = std::ranges::find(scope.asked(), key, &TuningScope::Asked::key);
    if (asked == scope.asked().end()) continue;
    const auto set_up = [job, key, sweep, &project](const TuningUse::Values& candidate) {
      const TuningScope trying(job.dtype, TuningScope::Trying{key, candidate});
      Sweep point = sweep;
      return set_up_job(job, point, project);
    };
    found.push_back({asked->tuning, set_up, has_failed});
  }
  return found;
}

}  // namespace

const detail::LaunchData& launch_of(const Kernel& kernel, const Choice& choice,
                                    const detail::SetupData& setup) {
  std::string unused;
  for (const detail::LaunchData& launch : setup.launches) {
    if (launch.kernel.entry_name() != kernel.entry_name()) continue;
    const auto& chosen = choice.constants().entries();
    const auto missing = std::ranges::find_if(chosen, [&](const Constants::Entry& entry) {
      const ConstValue* given = launch.constants.find(entry.first);
      return given == nullptr || given->to_double() != entry.second.to_double();
    });
    if (missing == chosen.end()) return launch;
    unused = missing->first;
  }
  if (unused.empty())
    throw BadTuning(formatted("it has a tuning of {}, but never launches that", kernel.name()));
  throw BadTuning(
      formatted("it does not give {} the '{}' that was chosen: add .constants(choice.constants())",
                kernel.name(), unused));
}

Constants TuningUse::other_constants(const Values& candidate) const {
  const Choice choice = tuning.choice_of(candidate.value_or(tuning.baseline()), false);
  const detail::SetupData setup = set_up(candidate);
  return unvaried_constants(launch_of(tuning.kernel, choice, setup), choice);
}

detail::SetupEffects TuningUse::effects(const Values& candidate) const {
  const tune::Candidate values = candidate.value_or(tuning.baseline());
  const Choice choice = tuning.choice_of(values, false);
  const detail::SetupData setup = set_up(candidate);
  const detail::LaunchData& launch = launch_of(tuning.kernel, choice, setup);
  if (!launch.grid)
    throw BadTuning(formatted("its launch of {} has no grid", tuning.kernel.name()));
  detail::SetupEffects found{launch.grid(launch.constants).group_size(), {}};
  const Constants others = unvaried_constants(launch, choice);
  if (others.entries().empty()) return found;

  std::vector<Constants> alternatives;
  for (const tune::Candidate& other : variations(values, tuning.space)) {
    try {
      alternatives.push_back(other_constants(other));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a setup may refuse one.
    }
  }
  for (const Constants::Entry& entry : others.entries()) {
    const bool changes = std::ranges::any_of(alternatives, [&](const Constants& alternative) {
      const ConstValue* value = alternative.find(entry.first);
      return value == nullptr || value->to_string() != entry.second.to_string();
    });
    if (changes) found.derived.push_back(entry.first);
  }
  return found;
}

std::optional<TuningUse> find_use(const detail::StoredWinner& winner,
                                  const requests::ProjectSettings& project) {
  std::vector<Job> jobs = all_benches();
  std::ranges::stable_partition(jobs, [&](const Job& job) { return job.name == winner.bench; });
  std::ranges::copy(all_tests(), std::back_inserter(jobs));
  std::optional<TuningUse> failed;
  for (const Job& job : jobs) {
    const std::vector<TuningUse> found = uses_in(job, winner.key, project);
    const auto best = std::ranges::min_element(found, {}, [&](const TuningUse& one) {
      return std::pair(one.has_failed, detail::distance(one.tuning.shape, winner.shape));
    });
    if (best == found.end()) continue;
    if (!best->has_failed) return *best;
    if (!failed) failed = *best;
  }
  return failed;
}

}  // namespace iron::harness
