#include "harness/tune/tuning_use.h"

#include <algorithm>

#include "compiler/trace/trace.h"
#include "runtime/compile.h"
#include "support/text.h"

namespace iron::runner {
namespace {

using detail::BadTuning;
using detail::KernelLaunch;

KernelLaunch summary_of(const detail::LaunchData& launch, const Constants& left_out) {
  if (!launch.grid)
    throw BadTuning(formatted("its launch of {} has no grid", launch.kernel.name()));
  KernelLaunch summary{launch.kernel.entry_name(), {}, launch.grid(launch.constants).group_size()};
  if (device::is_in_file(launch.kernel)) return summary;
  for (const dsl::Parameter& parameter : dsl::parameters_of(launch.kernel)) {
    const ConstValue* value = launch.constants.find(parameter.name);
    if (parameter.kind == dsl::ParameterKind::constant && value != nullptr &&
        left_out.find(parameter.name) == nullptr)
      summary.constants.set(parameter.name, *value);
  }
  return summary;
}

// Returns the launch that gets the choice, and then the first of each other DSL kernel.
std::vector<KernelLaunch> launches_with(const TuningUse& use, const TuningUse::Values& candidate) {
  const Choice choice = use.tuning.choice_of(candidate.value_or(use.tuning.baseline()), false);
  const detail::SetupData setup = use.set_up(candidate);
  std::vector<KernelLaunch> found{
      summary_of(launch_of(use.tuning.kernel, choice, setup), choice.constants())};
  for (const detail::LaunchData& launch : setup.launches) {
    if (!device::is_in_file(launch.kernel) &&
        std::ranges::count(found, launch.kernel.entry_name(), &KernelLaunch::kernel) == 0)
      found.push_back(summary_of(launch, {}));
  }
  return found;
}

// Returns a value that a setup is likely to take in place of this one.
ConstValue value_beside(const ConstValue& value) {
  if (value.to_double() == 0) return 1;
  if (value.is_floating()) return 2 * value.to_double();
  const auto whole = static_cast<std::int64_t>(value.bits(i64));
  return whole % 2 == 0 ? whole / 2 : static_cast<std::int64_t>(2 * value.bits(i64));
}

// Returns a point's neighbours, and points that differ from it in one parameter.
std::vector<tune::Candidate> variations(const tune::Candidate& point, const TuningUse& use) {
  constexpr std::size_t most_for_each = 16;
  const tune::CandidateSpace& space = use.tuning.space;
  std::vector<tune::Candidate> found = space.neighbors(point);
  for (const auto& parameter : space.parameters()) {
    const Constants::Entry own{parameter.name, *point.find(parameter.name)};
    const std::size_t step = (parameter.values.size() / most_for_each) + 1;
    tune::Candidate other = point;
    for (std::size_t k = 0; k < parameter.values.size(); k += step) {
      other.set(parameter.name, parameter.values[k]);
      if (space.is_valid(other)) found.push_back(other);
    }
    const auto keeps_it = [&](const tune::Candidate& one) { return has_constant(one, own); };
    other.set(parameter.name, value_beside(own.second));
    if (use.takes_any_values && std::ranges::all_of(found, keeps_it)) found.push_back(other);
  }
  return found;
}

// All of a launch changes if some alternative does without it.
KernelLaunch changing_part(const KernelLaunch& launch,
                           const std::vector<std::vector<KernelLaunch>>& alternatives) {
  KernelLaunch part{launch.kernel};
  for (const std::vector<KernelLaunch>& alternative : alternatives) {
    const auto other = std::ranges::find(alternative, launch.kernel, &KernelLaunch::kernel);
    if (other == alternative.end()) return launch;
    if (other->group != launch.group) part.group = launch.group;
  }
  for (const Constants::Entry& entry : launch.constants.entries()) {
    const auto changes_it = [&](const std::vector<KernelLaunch>& alternative) {
      return !has_constant(
          std::ranges::find(alternative, launch.kernel, &KernelLaunch::kernel)->constants, entry);
    };
    if (std::ranges::any_of(alternatives, changes_it))
      part.constants.set(entry.first, entry.second);
  }
  return part;
}

}  // namespace

bool has_constant(const Constants& constants, const Constants::Entry& entry) {
  const ConstValue* value = constants.find(entry.first);
  return value != nullptr && value->to_string() == entry.second.to_string();
}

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

KernelLaunch TuningUse::own_launch(const Values& candidate) const {
  return launches_with(*this, candidate).front();
}

std::vector<KernelLaunch> TuningUse::derived_launches(const Values& candidate) const {
  const std::vector<KernelLaunch> launches = launches_with(*this, candidate);
  std::vector<std::vector<KernelLaunch>> alternatives;
  for (const tune::Candidate& other : variations(candidate.value_or(tuning.baseline()), *this)) {
    try {
      alternatives.push_back(launches_with(*this, other));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a setup may refuse one.
    }
  }
  std::vector<KernelLaunch> parts;
  for (const KernelLaunch& launch : launches) {
    KernelLaunch part = changing_part(launch, alternatives);
    if (parts.empty() || part.group || !part.constants.entries().empty())
      parts.push_back(std::move(part));
  }
  return parts;
}

detail::SetupEffects TuningUse::effects(const Values& candidate) const {
  const std::vector<KernelLaunch> launches = launches_with(*this, candidate);
  detail::SetupEffects found{launches.front().group.value_or(Dim3()), {}};
  if (launches.size() == 1 && launches.front().constants.entries().empty()) return found;
  const std::vector<KernelLaunch> parts = derived_launches(candidate);
  for (const auto& [name, value] : parts.front().constants.entries()) found.derived.push_back(name);
  found.followers.assign(parts.begin() + 1, parts.end());
  return found;
}

}  // namespace iron::runner
