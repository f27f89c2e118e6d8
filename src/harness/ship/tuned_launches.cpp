#include "harness/ship/tuned_launches.h"

#include <iron/setup.h>

#include <algorithm>

#include "compiler/trace/trace.h"
#include "harness/setup/winner_device.h"
#include "runtime/compile.h"
#include "support/text.h"

namespace iron::runner {
namespace {

using detail::KernelLaunch;
using detail::StoredWinner;
using detail::TuningKey;

// What is not given takes the kernel's own default, which is most often 0 or false.
auto disagreement(const Constants& others, const Constants& given) {
  std::pair<int, int> count;
  for (const auto& [name, value] : others.entries()) {
    const ConstValue* own = given.find(name);
    if (own != nullptr && own->to_double() != value.to_double()) ++count.first;
    if (own == nullptr && value.to_double() != 0) ++count.second;
  }
  return count;
}

auto largest_first(const std::vector<std::size_t>& shape) {
  return ~tune::Case{"", shape, {}, {}}.scale();
}

std::string purpose_of(const StoredWinner& winner) {
  std::vector<std::string> sizes;
  for (const std::size_t size : winner.shape) sizes.push_back(std::to_string(size));
  return formatted("{}{}shape {}, on {}", winner.key.variant,
                   winner.key.variant.empty() ? "" : ", ", join(sizes, "x"), winner.hardware);
}

std::vector<std::string> parameter_names(const Kernel& kernel) {
  std::vector<std::string> names;
  for (const dsl::Parameter& parameter : dsl::parameters_of(kernel))
    names.push_back(parameter.name);
  return names;
}

// Returns what the values say for themselves, with no setup.
TunedLaunches only_values(const Kernel& kernel, const std::vector<std::string>& own_names,
                          const tune::Candidate& values) {
  TunedLaunches found{{{kernel.entry_name()}}};
  for (const auto& [name, value] : values.entries()) {
    if (std::ranges::count(own_names, name) > 0) {
      found.launches.front().constants.set(name, value);
    } else if (name == detail::group_key) {
      found.launches.front().group = value.bits(u64);
    } else {
      found.setup_values.set(name, value);
    }
  }
  return found;
}

void add_derived(KernelLaunch& launch, const std::vector<std::string>& names,
                 const Constants& others) {
  for (const std::string& name : names) {
    if (const ConstValue* value = others.find(name)) launch.constants.set(name, *value);
  }
}

// What a setup that cannot run here did when it was tuned.
std::optional<TunedLaunches> as_stored(const StoredWinner& winner, TunedLaunches found,
                                       const tune::Candidate& values) {
  if (!winner.effects || tune::candidate_id(values) != tune::candidate_id(winner.config))
    return found.setup_values.entries().empty() ? std::optional(found) : std::nullopt;
  found.launches.front().group = winner.effects->group;
  add_derived(found.launches.front(), winner.effects->derived, winner.others);
  std::ranges::copy(winner.effects->followers, std::back_inserter(found.launches));
  return found;
}

// Returns nothing if the setup refuses the values. With no winner, a group that nothing in the
// tuning could change is the command line's to choose.
std::optional<TunedLaunches> as_launched(const TuningUse& use, const tune::Candidate& values,
                                         const StoredWinner* stored, bool is_winner) {
  const detail::TuningData& tuning = use.tuning;
  TunedLaunches found = only_values(tuning.kernel, tuning.own_names, values);
  try {
    const KernelLaunch whole = use.own_launch(values);
    const std::vector<KernelLaunch> parts = use.derived_launches(values);
    KernelLaunch& own = found.launches.front();
    for (const auto& [name, value] : parts.front().constants.entries())
      own.constants.set(name, value);
    // With fewer values left to vary, a constant that follows them may no longer be seen to.
    if (stored != nullptr && stored->effects)
      add_derived(own, stored->effects->derived, whole.constants);
    if (is_winner || parts.front().group || tuning.own_names.size() < values.entries().size())
      own.group = whole.group;
    found.launches.insert(found.launches.end(), parts.begin() + 1, parts.end());
  } catch (...) {
    return std::nullopt;
  }
  return found;
}

class LaunchFinder {
 public:
  LaunchFinder(const TuningKey& tuned, const Constants& given, SetupSurvey& survey)
      : tuned_(&tuned), given_(&given), survey_(&survey) {}

  TunedLaunches find() && {
    std::optional<TunedLaunches> found;
    for (const StoredWinner* winner : suitable_winners()) {
      const auto scope =
          set_up_for(winner->device == "cuda" ? device_of(*winner) : current_device());
      found = with_winner(*winner);
      if (found) break;
    }
    if (!found) found = with_defaults();
    found->warnings = std::move(warnings_);
    return *found;
  }

 private:
  using Matches = std::function<bool(const TuningKey&)>;
  using Accepts = std::function<bool(const TuningUse&)>;

  bool is_of_kernel(const TuningKey& key) const {
    return key.kernel == tuned_->kernel && key.dtype == tuned_->dtype;
  }

  std::vector<const StoredWinner*> suitable_winners() {
    const DeviceInfo& device = current_device();
    std::vector<const StoredWinner*> found;
    for (const StoredWinner& winner : project_winners().all()) {
      if (is_of_kernel(winner.key) && winner.device == device.name &&
          disagreement(winner.others, *given_).first == 0)
        found.push_back(&winner);
    }
    std::ranges::stable_sort(found, {}, [&](const StoredWinner* one) {
      return std::tuple(!may_serve(*one, device), one->hardware != detail::hardware_of(device),
                        disagreement(one->others, *given_), largest_first(one->shape));
    });
    if (!found.empty() && !may_serve(*found.front(), device)) {
      warnings_.push_back(formatted(
          "its winner is for another device, {}, and is not used{}", found.front()->hardware,
          device.name == "cuda" ? ": --arch chooses the architecture" : ""));
    }
    std::erase_if(found, [&](const StoredWinner* one) { return !may_serve(*one, device); });
    return found;
  }

  std::vector<TuningUse> uses_in(const std::vector<Job>& jobs, const Matches& matches) const {
    std::vector<TuningUse> uses;
    for (const Job& job : jobs)
      std::ranges::move(survey_->uses_in(job, matches), std::back_inserter(uses));
    return uses;
  }

  // A test may take long to set up, so the likeliest come first, and the search stops at one.
  std::optional<TuningUse> find_test(const Matches& matches, const Accepts& accepts) const {
    const std::optional<Kernel> kernel = kernel_of(*tuned_);
    const std::string_view file = kernel ? detail::Access::definition(*kernel).line.file : "";
    std::vector<Job> tests = all_tests();
    std::erase_if(tests, [&](const Job& job) { return kernel && !may_launch(job, *kernel); });
    std::ranges::stable_partition(tests, [&](const Job& job) { return job.line.file == file; });
    for (const Job& job : tests) {
      for (const TuningUse& use : survey_->uses_in(job, matches)) {
        if (accepts(use)) return use;
      }
    }
    return std::nullopt;
  }

  // Returns the use that it was tuned with, or else the nearest in a bench.
  std::optional<TuningUse> bench_for(const StoredWinner& winner, const Matches& matches) const {
    std::vector<Job> benches = all_benches();
    const auto rest = std::ranges::stable_partition(
        benches, [&](const Job& job) { return job.name == winner.bench; });
    std::vector<TuningUse> uses = uses_in({benches.begin(), rest.begin()}, matches);
    if (uses.empty()) uses = uses_in(benches, matches);
    const auto nearest = std::ranges::min_element(uses, {}, [&](const TuningUse& one) {
      return std::pair(detail::distance(one.tuning.shape, winner.shape), one.has_failed);
    });
    return nearest == uses.end() ? std::nullopt : std::optional(*nearest);
  }

  std::string bench_failure(const StoredWinner& winner) const {
    for (const Job& job : all_benches()) {
      if (!winner.bench.empty() && job.name != winner.bench) continue;
      if (std::string failure = survey_->failure_of(job); !failure.empty()) return failure;
    }
    return "";
  }

  std::nullopt_t pass_over(const StoredWinner& winner, std::string_view reason) {
    warnings_.push_back(
        project_winners().stale(winner, formatted("{}, so it is not used", reason)));
    return std::nullopt;
  }

  std::optional<TunedLaunches> with_winner(const StoredWinner& winner) {
    const Matches matches = [&](const TuningKey& key) { return key == winner.key; };
    const std::string failure = bench_failure(winner);
    std::optional<TuningUse> use = bench_for(winner, matches);
    // The bench may have failed before it could ask, and a test's constraints are for its own
    // shape.
    const bool has_lost_bench = !use && !failure.empty();
    if (!use) use = find_test(matches, [](const TuningUse&) { return true; });
    if (!use && !has_lost_bench) return pass_over(winner, "no test or bench asks for it");
    if (!use) return without_setup(winner, failure);

    const tune::CandidateSpace& space = use->tuning.space;
    if (!winner.is_default && !(has_lost_bench ? space.coordinates(winner.config).has_value()
                                               : space.is_valid(winner.config))) {
      if (withdrawn_ == nullptr) withdrawn_ = &winner;
      return pass_over(winner, "it is no longer a candidate");
    }
    const tune::Candidate values = winner.is_default ? use->tuning.baseline() : winner.config;
    const Accepts runs_them = [&](const TuningUse& one) {
      return !one.has_failed && (winner.is_default || one.tuning.space.is_valid(values));
    };
    const std::optional<TuningUse> working = runs_them(*use) ? use : find_test(matches, runs_them);
    const Kernel& kernel = use->tuning.kernel;
    return chosen(
        winner, kernel,
        working ? as_launched(*working, values, &winner, true)
                : as_stored(winner, only_values(kernel, use->tuning.own_names, values), values));
  }

  std::optional<TunedLaunches> without_setup(const StoredWinner& winner,
                                             const std::string& failure) {
    const std::optional<Kernel> kernel = kernel_of(winner.key);
    if (!kernel) return std::nullopt;
    auto found =
        chosen(winner, *kernel,
               as_stored(winner, only_values(*kernel, parameter_names(*kernel), winner.config),
                         winner.config));
    if (found)
      warnings_.push_back(failure + ", so its winner is built as it was when it was tuned");
    return found;
  }

  std::optional<TunedLaunches> chosen(const StoredWinner& winner, const Kernel& kernel,
                                      std::optional<TunedLaunches> found) {
    if (!found) return pass_over(winner, "its setup fails here");
    found->tuned_for = purpose_of(winner);
    if (std::string stale = project_winners().staleness(winner, kernel); !stale.empty())
      warnings_.push_back(std::move(stale));
    return found;
  }

  // Returns those that give the kernel its defaults without fail, the best first.
  std::vector<TuningUse> ranked(const std::vector<TuningUse>& uses) const {
    std::multimap<std::pair<std::pair<int, int>, std::uint64_t>, TuningUse> by_rank;
    for (const TuningUse& use : uses) {
      try {
        by_rank.emplace(std::pair(disagreement(use.own_launch({}).constants, *given_),
                                  largest_first(use.tuning.shape)),
                        use);
      } catch (...) {  // NOLINT(bugprone-empty-catch): `iron test` and `iron tune` report that.
      }
    }
    std::vector<TuningUse> sorted;
    for (const auto& [rank, use] : by_rank) sorted.push_back(use);
    return sorted;
  }

  TunedLaunches with_defaults() {
    const Matches matches = [&](const TuningKey& key) { return is_of_kernel(key); };
    std::vector<TuningUse> uses = uses_in(all_benches(), matches);
    std::vector<TuningUse> working = ranked(uses);
    if (working.empty()) {
      find_test(matches, [&](const TuningUse& use) {
        working = ranked({uses.emplace_back(use)});
        return !working.empty();
      });
    }
    if (!working.empty()) {
      const TuningUse& use = working.front();
      const auto found = as_launched(use, use.tuning.baseline(), withdrawn_, false);
      if (found) return is_for_one_problem(use, *found, matches) ? TunedLaunches() : *found;
    }
    if (uses.empty()) return {};
    const detail::TuningData& tuning = uses.front().tuning;
    warnings_.emplace_back(
        "each setup that asks for its tuning fails here, so it has only the varied defaults");
    return only_values(tuning.kernel, tuning.own_names, tuning.baseline());
  }

  // Whether all that a tuning does is to fit its kernel to each problem, through a constant such as
  // the layout of a row. No one value is then what tests run, and the kernel's own is for any.
  bool is_for_one_problem(const TuningUse& use, const TunedLaunches& found,
                          const Matches& matches) const {
    const auto& derived = found.launches.front().constants.entries();
    if (!use.tuning.own_names.empty() || found.launches.size() > 1 || derived.empty()) return false;
    const Accepts derives_another = [&](const TuningUse& other) {
      try {
        const Constants own = other.own_launch(use.tuning.baseline()).constants;
        return std::ranges::any_of(derived, [&](const Constants::Entry& entry) {
          return own.find(entry.first) != nullptr && !has_constant(own, entry);
        });
      } catch (...) {
        return false;
      }
    };
    const Accepts is_alike = [&](const TuningUse& other) {
      return std::ranges::equal(other.tuning.space.parameters(), use.tuning.space.parameters(), {},
                                &tune::CandidateSpace::Parameter::name,
                                &tune::CandidateSpace::Parameter::name) &&
             derives_another(other);
    };
    return std::ranges::any_of(uses_in(all_benches(), matches), is_alike) ||
           find_test(matches, is_alike);
  }

  const TuningKey* tuned_;
  const Constants* given_;
  SetupSurvey* survey_;
  std::vector<std::string> warnings_;
  const StoredWinner* withdrawn_ = nullptr;
};

}  // namespace

std::optional<Kernel> kernel_of(const TuningKey& key) {
  for (const detail::KernelDefinition* definition : dsl::registered_kernels()) {
    if (definition->name != key.kernel) continue;
    for (const Kernel& kernel : dsl::instances_of(*definition)) {
      if (device::dtype_label(kernel) == key.dtype) return kernel;
    }
  }
  return std::nullopt;
}

TunedLaunches tuned_launches(const TuningKey& tuned, const Constants& given, SetupSurvey& survey) {
  return LaunchFinder(tuned, given, survey).find();
}

}  // namespace iron::runner
