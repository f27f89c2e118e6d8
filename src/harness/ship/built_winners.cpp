#include "harness/ship/built_winners.h"

#include <algorithm>

#include "harness/setup/registry.h"
#include "harness/setup/winner_device.h"
#include "harness/ship/artifacts.h"
#include "harness/tune/tuning_use.h"
#include "runtime/backend.h"
#include "runtime/compile.h"
#include "support/text.h"

namespace iron::harness {
namespace {

using detail::StoredWinner;
using passes::Target;

std::string kind_for(Target target) {
  if (target == Target::cuda) return "cuda";
  return target == Target::cpu ? "cpu" : "metal";
}

// What is not given takes the kernel's own default, which is most often 0 or false.
auto disagreement(const StoredWinner& winner, const Constants& given) {
  std::pair<int, int> count;
  for (const auto& [name, value] : winner.others.entries()) {
    const ConstValue* own = given.find(name);
    if (own != nullptr && own->to_double() != value.to_double()) ++count.first;
    if (own == nullptr && value.to_double() != 0) ++count.second;
  }
  return count;
}

std::string purpose_of(const StoredWinner& winner) {
  std::vector<std::string> sizes;
  for (const std::size_t size : winner.shape) sizes.push_back(std::to_string(size));
  return formatted("{}{}shape {}, on {}", winner.key.variant,
                   winner.key.variant.empty() ? "" : ", ", join(sizes, "x"), winner.hardware);
}

// A setup may need what this machine lacks, such as a GPU. What it did when it was tuned then
// serves.
std::optional<BuiltWinner> launched_with(const TuningUse& use, const TuningUse::Values& candidate,
                                         const StoredWinner& winner) {
  const Choice choice = use.tuning.choice_of(candidate.value_or(use.tuning.baseline()), false);
  BuiltWinner built{choice.constants(), {}, {}};
  for (const auto& [name, value] : choice.values().entries()) {
    if (name == detail::group_key) {
      built.group = value.bits(u64);
    } else if (choice.constants().find(name) == nullptr) {
      built.setup_values.set(name, value);
    }
  }
  Constants others = winner.others;
  std::optional<detail::SetupEffects> effects = winner.effects;
  try {
    others = use.other_constants(candidate);
    effects = use.effects(candidate);
    // With fewer values left to vary, a constant that follows them may no longer be seen to.
    if (winner.effects)
      std::ranges::copy(winner.effects->derived, std::back_inserter(effects->derived));
  } catch (...) {
    if (!use.has_failed) return std::nullopt;  // It refuses this candidate.
    if (tune::candidate_id(choice.values()) != tune::candidate_id(winner.config)) effects.reset();
  }
  if (!effects) return built.setup_values.entries().empty() ? std::optional(built) : std::nullopt;
  built.group = effects->group;
  for (const std::string& name : effects->derived) {
    if (const ConstValue* value = others.find(name)) built.constants.set(name, *value);
  }
  return built;
}

// As in a kernel that was never tuned, a group that does not vary is the command line's to choose.
BuiltWinner defaults_in_place_of(const StoredWinner& winner, const TuningUse& use) {
  BuiltWinner built = launched_with(use, {}, winner).value_or(BuiltWinner());
  if (use.tuning.own_names.size() == use.tuning.space.parameters().size()) built.group.reset();
  return built;
}

// Takes the first that a setup would still be given.
BuiltWinner first_candidate(const std::vector<const StoredWinner*>& winners,
                            const detail::WinnerList& list, const Kernel& kernel,
                            const requests::ProjectSettings& project) {
  std::vector<std::string> warnings;
  std::optional<BuiltWinner> built;
  for (const StoredWinner* winner : winners) {
    const auto scope = set_up_for(
        winner->device == "cuda" ? device_of(*winner) : runtime::describe_device(winner->device));
    const std::optional<TuningUse> use = find_use(*winner, project);
    if (!use) {
      warnings.push_back(list.stale(*winner, "no test or bench asks for it, so it is not used"));
    } else if (!winner->is_default && !use->tuning.space.is_valid(winner->config)) {
      warnings.push_back(list.stale(*winner, "it is no longer a candidate, so it is not used"));
      if (!built) built = defaults_in_place_of(*winner, *use);
    } else if (auto launched = launched_with(
                   *use, winner->is_default ? std::nullopt : std::optional(winner->config),
                   *winner)) {
      built = std::move(launched);
      built->tuned_for = purpose_of(*winner);
      if (std::string stale = list.staleness(*winner, kernel); !stale.empty())
        warnings.push_back(std::move(stale));
      break;
    } else {
      warnings.push_back(list.stale(*winner, "its setup fails here, so it is not used"));
    }
  }
  if (!built) built.emplace();
  built->warnings = std::move(warnings);
  return *built;
}

}  // namespace

BuiltWinner winner_to_build(const Kernel& kernel, Target target, int cuda_capability,
                            const Constants& given, const requests::ProjectSettings& project) {
  const Winners winners = detail::load_if_present(project.tuning_file);
  std::vector<const StoredWinner*> found;
  for (const StoredWinner& winner : detail::Access::data(winners).all()) {
    if (winner.key.kernel == kernel.name() && winner.key.dtype == runtime::dtype_label(kernel) &&
        winner.device == kind_for(target) && disagreement(winner, given).first == 0)
      found.push_back(&winner);
  }
  if (found.empty()) return {};
  const std::string here = detail::hardware_of(runtime::describe_device(kind_for(target)));
  // CUDA code is often built where there is no GPU.
  const auto suits = [&](const StoredWinner& one) {
    if (target != Target::cuda) return one.hardware == here;
    return device_of(one).architecture == formatted("sm_{}", cuda_capability);
  };
  std::ranges::stable_sort(found, {}, [&](const StoredWinner* one) {
    return std::tuple(!suits(*one), one->hardware != here, disagreement(*one, given),
                      ~tune::Case{"", one->shape, {}, {}}.scale());
  });
  if (!suits(*found.front())) {
    return {{},
            {},
            {formatted("its winner is for another device, {}, and is not used{}",
                       found.front()->hardware,
                       target == Target::cuda ? ": --arch chooses the architecture" : "")}};
  }
  std::erase_if(found, [&](const StoredWinner* one) { return !suits(*one); });
  return first_candidate(found, detail::Access::data(winners), kernel, project);
}

}  // namespace iron::harness
