#include <iron/measure/generator.h>
#include <iron/measure/loop.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <set>
#include <thread>

#include "measure/timing/batches.h"
#include "measure/timing/calibration.h"
#include "measure/timing/scoreboard.h"
#include "measure/timing/stopping.h"
#include "support/errors.h"

namespace iron::measure {
namespace {

// One turn of each contender.
struct Block {
  std::vector<std::size_t> contenders;
  std::vector<events::Observation> observations;
  std::string invalid;  // Why it has to be taken again.
  bool is_steady = true;
};

class Loop {
 public:
  Loop(const Contest& contest, const ObservationSink& sink)
      : contest_(&contest),
        protocol_(&contest.protocol),
        sink_(&sink),
        batches_(contest),
        calibration_(contest.protocol, contest.contenders.size()),
        scoreboard_(contest, sink) {}

  Standings run() {
    for (dataset_ = 0; dataset_ < protocol_->design.datasets && has_field(); ++dataset_) {
      if (contest_->load) contest_->load(dataset_);
      repetition_ = 0;
      validate_field();
      for (; repetition_ < protocol_->design.repetitions && has_field(); ++repetition_) {
        const Microseconds start = now();
        warm_up();
        explore();
        confirm(start);
        if (protocol_->validation == ValidationCoverage::confirmatory) validate_field();
      }
      if (protocol_->setup.frequency != SetupFrequency::run) batches_.reset_all();
    }
    batches_.reset_all();
    if (protocol_->validation != ValidationCoverage::dataset) validate_on_fresh_inputs();
    return scoreboard_.conclude();
  }

 private:
  Microseconds now() const { return contest_->clock.now(); }
  bool has_field() const { return !scoreboard_.field().empty(); }

  SampleContext context(std::size_t contender, std::optional<Phase> phase = {},
                        std::uint64_t block = 0) const {
    const std::string_view stage = phase ? to_string(*phase) : "untimed";
    const std::uint64_t seed =
        measurement_seed(derive_seed(contest_->seed, stage, dataset_), repetition_, block);
    return {contest_->contenders[contender].name, dataset_, repetition_, phase, block, seed};
  }

  void validate(std::size_t contender) {
    if (const auto& check = contest_->contenders[contender].validate)
      scoreboard_.judge(contender, dataset_, check(context(contender)));
  }

  void validate_field() {
    for (const std::size_t contender : scoreboard_.field()) validate(contender);
  }

  // A result that was only remembered is right for the inputs that were timed, and for no others.
  void validate_on_fresh_inputs() {
    const auto is_validated = [&](std::size_t contender) {
      return contest_->contenders[contender].validate != nullptr;
    };
    if (!contest_->load || std::ranges::none_of(scoreboard_.field(), is_validated)) return;
    repetition_ = 0;
    contest_->load(dataset_);
    validate_field();
  }

  void note(std::size_t contender, const std::optional<events::Validation>& failure) {
    if (failure) scoreboard_.judge(contender, dataset_, {*failure});
  }

  void warm_up() {
    calibration_ = Calibration(*protocol_, contest_->contenders.size());
    for (const std::size_t contender : scoreboard_.field())
      note(contender, batches_.run_first(contender, context(contender)));

    const double warm = now().value + 1e3 * protocol_->calibration.warmup_ms;
    for (std::uint64_t rounds = 2; has_field(); ++rounds) {
      bool is_settled = true;
      for (const std::size_t contender : scoreboard_.field()) {
        const Batch batch =
            batches_.run(contender, calibration_.warmup_iterations(contender), context(contender));
        note(contender, batch.failure);
        is_settled = calibration_.record_warmup(contender, batch.iteration_us) && is_settled;
      }
      if (is_settled && rounds >= protocol_->calibration.warmup_iters && now().value >= warm)
        return;
    }
  }

  void observe(std::size_t contender, std::uint64_t iterations, const SampleContext& turn,
               Phase phase, Block& block) {
    const Batch batch = batches_.run(contender, iterations, turn);
    note(contender, batch.failure);
    if (!batch.failure && protocol_->validation == ValidationCoverage::measurement)
      validate(contender);

    const double time_us = batch.sample.time.value / static_cast<double>(iterations);
    std::string reason = batch.sample.invalid;
    if (!scoreboard_.is_in(contender)) {
      reason = batch.failure ? to_string(batch.failure->outcome) : "failed validation";
    } else {
      if (reason.empty() && (!std::isfinite(time_us) || time_us <= 0))
        reason = "the timer gave no positive time";
      if (block.invalid.empty()) block.invalid = reason;
    }
    block.is_steady = block.is_steady && calibration_.is_steady(contender, batch.iteration_us);
    block.observations.push_back({.subject = contest_->subject,
                                  .implementation = std::string(turn.implementation),
                                  .phase = phase,
                                  .dataset = dataset_,
                                  .repetition = repetition_,
                                  .block = turn.block,
                                  .position = block.contenders.size(),
                                  .iterations = iterations,
                                  .time_us = time_us,
                                  .valid = reason.empty(),
                                  .reason = reason,
                                  .clock_mhz = batch.sample.clock_mhz});
    block.contenders.push_back(contender);
  }

  Block attempt_block(Phase phase, std::uint64_t number) {
    const std::vector<std::size_t> field = scoreboard_.field();
    std::vector<std::size_t> order = balanced_order(field.size(), number);
    if (protocol_->order == OrderPolicy::fixed) std::ranges::sort(order);

    Block block;
    for (const std::size_t place : order) {
      const std::size_t contender = field[place];
      observe(contender, calibration_.iterations(contender, field),
              context(contender, phase, number), phase, block);
    }
    // A sample is only of use beside the others of its block, so they go together.
    for (events::Observation& observation : block.observations) {
      if (observation.valid && !block.invalid.empty()) {
        observation.valid = false;
        observation.reason = "discarded with its block";
      }
      (*sink_)(observation);
    }
    return block;
  }

  // Returns nothing if no valid block can be had.
  std::optional<Block> take_block(Phase phase) {
    std::uint64_t& number =
        phase == Phase::exploratory ? exploratory_blocks_ : confirmatory_blocks_;
    for (std::uint64_t retakes = 0; has_field(); ++retakes) {
      Block block = attempt_block(phase, number);
      if (block.invalid.empty()) {
        ++number;
        return block;
      }
      if (retakes == protocol_->retake.limit) {
        if (phase == Phase::confirmatory) scoreboard_.give_up(block.invalid);
        break;
      }
      contest_->clock.sleep({1e3 * protocol_->retake.pause_ms});
    }
    return std::nullopt;
  }

  // A busy machine interrupts every long batch, but leaves most short ones alone, and a median
  // overlooks the rest.
  void explore() {
    bool is_steady = true;
    for (std::uint64_t i = 0; i < protocol_->design.exploratory_blocks; ++i) {
      const std::optional<Block> block = take_block(Phase::exploratory);
      if (!block) break;
      is_steady = is_steady && block->is_steady;
    }
    if (!is_steady) calibration_.shorten();
  }

  bool is_precise(const StoppingRule& rule, std::uint64_t blocks) const {
    if (!scoreboard_.is_in(0)) return true;  // Nothing is left to compare.
    return std::ranges::all_of(scoreboard_.field(), [&](std::size_t contender) {
      return contender == 0 || rule.is_precise(scoreboard_.last_times(0, blocks),
                                               scoreboard_.last_times(contender, blocks));
    });
  }

  void confirm(Microseconds warmup_start) {
    const StoppingRule rule(*protocol_, scoreboard_.field().size(), warmup_start, now());
    std::uint64_t blocks = 0;
    std::uint64_t next_look = 0;
    while (const std::optional<Block> block = take_block(Phase::confirmatory)) {
      for (std::size_t i = 0; i < block->contenders.size(); ++i)
        scoreboard_.add_time(block->contenders[i], block->observations[i].time_us);
      ++blocks;

      const bool is_whole_cycle = protocol_->order == OrderPolicy::fixed ||
                                  blocks % balanced_cycle(block->contenders.size()) == 0;
      if (!is_whole_cycle || !rule.has_minimum(blocks, now())) continue;
      if (rule.is_exhausted(blocks, now())) return;
      if (blocks < next_look) continue;
      if (is_precise(rule, blocks)) return;
      calibration_.shorten();
      next_look = 2 * blocks;
    }
  }

  const Contest* contest_;
  const Protocol* protocol_;
  const ObservationSink* sink_;
  BatchRunner batches_;
  Calibration calibration_;
  Scoreboard scoreboard_;
  std::uint64_t dataset_ = 0;
  std::uint64_t repetition_ = 0;
  std::uint64_t exploratory_blocks_ = 0;
  std::uint64_t confirmatory_blocks_ = 0;
};

void check(const Contest& contest) {
  contest.protocol.check();
  if (contest.contenders.empty())
    throw usage_error("'{}' has no implementation to time", contest.subject.name);
  std::set<std::string_view> names;
  for (const Contender& contender : contest.contenders) {
    if (!contender.run)
      throw usage_error("the implementation '{}' has nothing to run", contender.name);
    if (!names.insert(contender.name).second)
      throw usage_error("'{}' has two implementations named '{}'", contest.subject.name,
                        contender.name);
  }
}

}  // namespace

Clock steady_clock() {
  using Duration = std::chrono::duration<double, std::micro>;
  // A recent origin leaves a double all of the clock's resolution.
  return {[origin = std::chrono::steady_clock::now()] {
            return Microseconds{Duration(std::chrono::steady_clock::now() - origin).count()};
          },
          [](Microseconds time) { std::this_thread::sleep_for(Duration(time.value)); }};
}

Standings run_contest(const Contest& contest, const ObservationSink& sink) {
  check(contest);
  const ObservationSink emit = sink ? sink : [](const events::Event&) {};
  emit(events::ProtocolUsed{contest.subject, protocol_identity(contest.protocol), contest.seed,
                            contest.protocol.settings()});
  return Loop(contest, emit).run();
}

}  // namespace iron::measure
