#include "harness/ship/built_winners.h"

#include <iron/setup.h>

#include <algorithm>

#include "compiler/trace/trace.h"
#include "harness/setup/flags.h"
#include "harness/ship/tuned_launches.h"
#include "runtime/compile.h"
#include "support/text.h"

namespace iron::runner {
namespace {

class WinnerCollector {
 public:
  explicit WinnerCollector(const requests::WinnerWorker& request)
      : given_(constants_of(request.constants)), survey_(request) {
    for (const detail::KernelDefinition* definition : dsl::registered_kernels()) {
      for (const Kernel& kernel : dsl::instances_of(*definition)) {
        if (std::ranges::count(request.kernels, kernel.entry_name()) > 0) wanted_.push_back(kernel);
      }
    }
  }

  BuiltWinners collect() && {
    read_setups();
    for (const detail::StoredWinner& winner : project_winners().all()) {
      if (winner.device == current_device().name && concerns_wanted(winner)) add(winner.key);
    }
    BuiltWinners built;
    for (const Kernel& kernel : wanted_) built[kernel.entry_name()] = winner_for(kernel);
    return built;
  }

 private:
  struct Source {
    detail::TuningKey tuned;
    TunedLaunches found;
  };

  static bool is_of(const Kernel& kernel, const detail::TuningKey& key) {
    return key.kernel == kernel.name() && key.dtype == device::dtype_label(kernel);
  }

  bool is_wanted(const detail::TuningKey& key) const {
    return std::ranges::any_of(wanted_, [&](const Kernel& kernel) { return is_of(kernel, key); });
  }

  bool concerns_wanted(const detail::StoredWinner& winner) const {
    const auto is_built = [&](const detail::KernelLaunch& launch) {
      return std::ranges::count(wanted_, launch.kernel, &Kernel::entry_name) > 0;
    };
    return is_wanted(winner.key) ||
           (winner.effects && std::ranges::any_of(winner.effects->followers, is_built));
  }

  void add(detail::TuningKey key) {
    key.variant.clear();
    if (std::ranges::count(sources_, key, &Source::tuned) == 0)
      sources_.push_back({key, tuned_launches(key, given_, survey_)});
  }

  // Tests compute their oracles as they are set up, so they are asked only about a kernel that no
  // bench launches.
  void read_setups() {
    for (const Job& job : all_benches()) {
      for (const SetupSurvey::Point& point : survey_.points_of(job)) take(point);
    }
    std::vector<Kernel> unbenched = wanted_;
    std::erase_if(unbenched,
                  [&](const Kernel& one) { return launched_.contains(one.entry_name()); });
    for (const Job& job : all_tests()) {
      for (const Kernel& kernel : unbenched) {
        if (!may_launch(job, kernel)) continue;
        const SetupSurvey::Point& point = survey_.points_of(job).front();
        if (point.launched.contains(kernel.entry_name()) || !point.failure.empty()) take(point);
      }
    }
  }

  void take(const SetupSurvey::Point& point) {
    launched_.insert(point.launched.begin(), point.launched.end());
    for (const TuningScope::Asked& asked : point.asked) add(asked.key);
  }

  // Returns the sources that have values for a kernel: its own, and those of the kernels that are
  // built with it, or if there are none of either, the rest.
  std::vector<const Source*> sources_for(const Kernel& kernel) const {
    std::vector<const Source*> found;
    for (const Source& source : sources_) {
      if (std::ranges::count(source.found.launches, kernel.entry_name(),
                             &detail::KernelLaunch::kernel) > 0)
        found.insert(is_of(kernel, source.tuned) ? found.begin() : found.end(), &source);
    }
    const auto unwanted = std::ranges::stable_partition(
        found, [&](const Source* source) { return is_wanted(source->tuned); });
    if (unwanted.size() < found.size()) found.erase(unwanted.begin(), unwanted.end());
    return found;
  }

  void merge(const Source& source, const detail::KernelLaunch& launch, BuiltWinner& built) const {
    for (const Constants::Entry& entry : launch.constants.entries()) {
      const ConstValue* earlier = built.constants.find(entry.first);
      if (earlier == nullptr) {
        built.constants.set(entry.first, entry.second);
      } else if (!has_constant(built.constants, entry) && given_.find(entry.first) == nullptr) {
        built.conflict = formatted(
            "its '{0}' is {1} under the tuning of {2} {3}, and {4} under another: choose with "
            "--constant {0}=VALUE",
            entry.first, entry.second.to_string(), source.tuned.kernel, source.tuned.dtype,
            earlier->to_string());
      }
    }
    if (!built.group) built.group = launch.group;
    if (built.tuned_for.empty()) built.tuned_for = source.found.tuned_for;
    for (const auto& [name, value] : source.found.setup_values.entries()) {
      if (built.setup_values.find(name) == nullptr) built.setup_values.set(name, value);
    }
  }

  BuiltWinner winner_for(const Kernel& kernel) {
    BuiltWinner built;
    const std::vector<const Source*> sources = sources_for(kernel);
    for (const Source* source : sources) {
      merge(*source,
            *std::ranges::find(source->found.launches, kernel.entry_name(),
                               &detail::KernelLaunch::kernel),
            built);
    }
    for (const Source& source : sources_) {
      if (is_of(kernel, source.tuned)) built.warnings = source.found.warnings;
    }
    if (sources.empty() && built.warnings.empty() && !launched_.contains(kernel.entry_name()))
      warn_of_failure(kernel, built);
    return built;
  }

  void warn_of_failure(const Kernel& kernel, BuiltWinner& built) {
    std::vector<Job> jobs = all_benches();
    std::ranges::copy(all_tests(), std::back_inserter(jobs));
    for (const Job& job : jobs) {
      const std::string failure = may_launch(job, kernel) ? survey_.failure_of(job) : "";
      if (failure.empty()) continue;
      built.warnings.push_back(failure + ", so if that gives it tuned values, they are not built");
      return;
    }
  }

  Constants given_;
  SetupSurvey survey_;
  std::vector<Kernel> wanted_;
  std::set<std::string> launched_;
  std::vector<Source> sources_;
};

}  // namespace

BuiltWinners winners_to_build(const requests::WinnerWorker& request) {
  return WinnerCollector(request).collect();
}

}  // namespace iron::runner
