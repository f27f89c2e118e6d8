#include <iron/tune/score.h>
#include <iron/tune/tuner.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "measure/search/candidate_queue.h"
#include "measure/search/crossovers.h"
#include "measure/search/explore.h"
#include "support/errors.h"

namespace iron::tune {
namespace {

// The rest of the confirmation's time is for measuring the winner's gain.
constexpr double choosing_share = 0.6;

class Tuner {
 public:
  Tuner(std::span<const Case> cases, Application& application, const Options& options)
      : cases_(cases),
        application_(&application),
        options_(&options),
        split_(apply_holdout(cases, options.budget.holdout, options.seed)),
        trials_(cases, application) {}

  std::vector<Winner> run() {
    const Microseconds start = options_->clock.now();
    for (std::size_t which = 0; which < cases_.size(); ++which) trials_.recall(which);
    const auto searched = static_cast<double>(std::ranges::count(split_.is_held_out, false));
    double done = 0;
    for (std::size_t which = 0; which < cases_.size(); ++which) {
      if (split_.is_held_out[which]) continue;
      const double seconds = options_->budget.exploration_seconds * ++done / searched;
      explore(cases_, which, *application_, *options_, {start.value + (1e6 * seconds)}, trials_);
    }
    // Each round that fails has rejected a candidate, so this ends.
    while (true) {
      if (auto winners = confirm()) return std::move(*winners);
      for (bool is_clean = false; !is_clean;) is_clean = screen();
    }
  }

 private:
  // The fastest, after any that is as good as the first of them and has a lower secondary.
  std::vector<Candidate> finalists_of(std::size_t which) const {
    std::vector<const Trial*> ranked = trials_.ranking(which);
    std::erase_if(ranked, [&](const Trial* trial) { return is_baseline(which, trial->candidate); });
    std::vector<Score> scores;
    for (const Trial* trial : ranked)
      scores.push_back(
          {candidate_id(trial->candidate), trial->time_us.value_or(0), trial->secondary});
    const std::optional<Score> leanest = select_best(scores, options_->threshold);
    if (leanest && leanest->secondary < scores[0].secondary) {
      const auto place =
          ranked.begin() + (std::ranges::find(scores, leanest->id, &Score::id) - scores.begin());
      std::rotate(ranked.begin(), place, place + 1);
    }
    std::vector<Candidate> chosen;
    for (const Trial* trial : ranked) {
      if (chosen.size() < options_->budget.finalists) chosen.push_back(trial->candidate);
    }
    const std::optional<Candidate>& incumbent = cases_[which].incumbent;
    if (incumbent && !is_baseline(which, *incumbent) && trials_.allows(which, *incumbent) &&
        std::ranges::count(chosen, candidate_id(*incumbent), candidate_id) == 0)
      chosen.push_back(*incumbent);
    return chosen;
  }

  // The first stands for each case's own baseline.
  std::vector<Candidate> pick_finalists() const {
    std::vector<Candidate> chosen(1);
    for (std::size_t which = 0; which < cases_.size(); ++which) {
      if (split_.is_held_out[which]) continue;
      for (const Candidate& one : finalists_of(which)) {
        if (std::ranges::count(chosen, candidate_id(one), candidate_id) == 0) chosen.push_back(one);
      }
    }
    return chosen;
  }

  std::vector<Candidate> challengers_in(std::size_t which,
                                        std::span<const Candidate> finalists) const {
    std::vector<Candidate> field;
    for (const Candidate& finalist : finalists.subspan(1)) {
      if (trials_.allows(which, finalist) && !is_baseline(which, finalist))
        field.push_back(finalist);
    }
    return field;
  }

  std::uint64_t dataset_of(Stage stage) const {
    return stage == Stage::choose ? split_.choosing_dataset : split_.proving_dataset;
  }

  bool passes(std::size_t which, const Candidate& candidate, Stage stage) {
    return !trials_.reject(which, candidate,
                           application_->validate(which, dataset_of(stage), candidate)) &&
           (stage == Stage::prove ||
            !trials_.reject(which, candidate, application_->examine(which, candidate)));
  }

  // One that stopped working while it was timed, or that remembers its results, would win.
  bool is_still_right(std::size_t which, std::span<const Candidate> field) {
    for (const std::uint64_t dataset : {split_.proving_dataset, split_.proving_dataset + 1}) {
      for (const Candidate& one : field) {
        if (trials_.reject(which, one, application_->validate(which, dataset, one))) return false;
      }
    }
    return true;
  }

  // Makes confirmation's checks without its timing, and returns whether every finalist passed.
  // Where one has failed, many may, and each would otherwise cost the whole budget again.
  bool screen() {
    const std::vector<Candidate> finalists = pick_finalists();
    bool is_clean = true;
    for (std::size_t which = 0; which < cases_.size(); ++which) {
      std::vector<Candidate> field = challengers_in(which, finalists);
      std::erase_if(field, [&](const Candidate& one) {
        return !screened_.emplace(which, candidate_id(one)).second;
      });
      if (!field.empty()) application_->prepare(which, field);
      for (const Stage stage : {Stage::choose, Stage::prove}) {
        const auto fails = [&](const Candidate& one) { return !passes(which, one, stage); };
        if (std::erase_if(field, fails) > 0) is_clean = false;
      }
    }
    return is_clean;
  }

  bool is_baseline(std::size_t which, const Candidate& candidate) const {
    return candidate_id(candidate) == candidate_id(cases_[which].baseline);
  }

  // Returns nothing if one of the finalists is rejected.
  std::optional<PairedTimes> time_finalists(std::size_t which, std::span<const Candidate> finalists,
                                            Stage stage) {
    std::vector<Candidate> field = challengers_in(which, finalists);
    application_->prepare(which, field);
    field.insert(field.begin(), cases_[which].baseline);
    for (const Candidate& one : field) {
      if (!passes(which, one, stage)) return std::nullopt;
    }
    const double seconds = options_->budget.confirmation_seconds /
                           static_cast<double>(cases_.size()) *
                           (stage == Stage::choose ? choosing_share : 1 - choosing_share);
    const auto times = take_times(*application_, {which, dataset_of(stage), field, stage, seconds});
    if (stage == Stage::prove && !is_still_right(which, field)) return std::nullopt;

    PairedTimes timing{
        cases_[which].scale(), {times[0]}, {application_->secondary(which, field[0])}};
    for (const Candidate& finalist : finalists.subspan(1)) {
      const auto found = std::ranges::find(field, candidate_id(finalist), candidate_id);
      const bool ran = found != field.end();
      timing.times.push_back(ran ? times.begin()[found - field.begin()] : std::vector<double>());
      timing.secondary.push_back(ran ? application_->secondary(which, finalist) : 0);
    }
    return timing;
  }

  std::optional<std::vector<Winner>> confirm() {
    const std::vector<Candidate> finalists = pick_finalists();
    std::vector<PairedTimes> timings;
    std::vector<Winner> winners;
    for (std::size_t which = 0; which < cases_.size(); ++which) {
      auto timing = time_finalists(which, finalists, Stage::choose);
      if (!timing) return std::nullopt;
      const double baseline_us = median_of(timings.emplace_back(std::move(*timing)).times[0]);
      winners.push_back({.candidate = cases_[which].baseline,
                         .time_us = baseline_us,
                         .baseline_us = baseline_us,
                         .is_held_out = split_.is_held_out[which],
                         .tried = trials_.of_case(which).size()});
    }
    std::vector<std::string> ids;
    std::ranges::transform(finalists, std::back_inserter(ids), candidate_id);
    for (const ScaleRange& range : split_at_crossovers(timings, ids, *options_)) {
      if (range.finalist != 0 && !prove(finalists[range.finalist], range.cases, winners))
        return std::nullopt;
    }
    return winners;
  }

  // The times that chose it flatter it, so its gain is measured again.
  bool prove(const Candidate& best, std::span<const std::size_t> range,
             std::vector<Winner>& winners) {
    std::map<std::size_t, double> times_us;
    std::set<stats::Verdict> verdicts;
    for (const std::size_t which : range) {
      if (is_baseline(which, best)) continue;
      const auto timing = time_finalists(which, std::array{Candidate(), best}, Stage::prove);
      if (!timing) return false;
      Winner& winner = winners[which];
      verdicts.insert(
          winner.proof.emplace(compare_times(timing->times[0], timing->times[1], *options_))
              .verdict);
      winner.time_us = winner.baseline_us = median_of(timing->times[0]);
      times_us[which] = median_of(timing->times[1]);
    }
    const bool wins =
        verdicts.contains(stats::Verdict::faster) && !verdicts.contains(stats::Verdict::slower);
    for (const auto& [which, time_us] : times_us) {
      if (wins) {
        winners[which].candidate = best;
        winners[which].time_us = time_us;
      } else {
        winners[which].challenger = candidate_id(best);
      }
    }
    return true;
  }

  std::span<const Case> cases_;
  Application* application_;
  const Options* options_;
  Split split_;
  Trials trials_;
  std::set<std::pair<std::size_t, std::string>> screened_;
};

// Whatever would end the tuning does so before anything is built.
void check(std::span<const Case> cases, const Options& options) {
  const TuningBudget& budget = options.budget;
  if (std::isnan(budget.exploration_seconds) || budget.exploration_seconds < 0)
    throw usage_error("exploration cannot take {} seconds", budget.exploration_seconds);
  if (!std::isfinite(budget.confirmation_seconds) || budget.confirmation_seconds < 0)
    throw usage_error("confirmation cannot take {} seconds", budget.confirmation_seconds);
  if (budget.finalists == 0) throw usage_error("a budget needs at least one finalist");
  measure::Protocol protocol;
  protocol.threshold = options.threshold;
  protocol.confidence = options.confidence;
  protocol.check();
  for (const Case& one : cases) {
    check_search(one.space, options.strategy, options.shard);
    one.space.first_valid();
  }
}

}  // namespace

Application::~Application() = default;

std::vector<Winner> find_winners(std::span<const Case> cases, Application& application,
                                 const Options& options) {
  check(cases, options);
  return Tuner(cases, application, options).run();
}

}  // namespace iron::tune
