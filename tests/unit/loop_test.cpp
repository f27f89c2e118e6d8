// The timing loop, and the effect of each policy, on a fake clock.
#include <cmath>
#include <map>

#include "support/hash.h"
#include "tests/support/expect.h"
#include "tests/support/fake_contest.h"

namespace iron::testing {
namespace {

using namespace measure;

double uniform(std::uint64_t seed, std::uint64_t index) {
  return static_cast<double>(random_at(seed, index) >> 11) * 0x1p-53;
}

// Each batch takes up to `spread` longer than it should.
auto jittery(double iteration_us, double spread, std::uint64_t seed) {
  return [=, draws = std::uint64_t{0}](double count) mutable {
    return count * iteration_us * (1 + spread * uniform(seed, draws++));
  };
}

std::vector<events::Validation> judged(bool passed, Outcome outcome = Outcome::value) {
  std::vector<events::Validation> judgements(1);
  judgements[0].passed = passed;
  judgements[0].outcome = outcome;
  judgements[0].message = "because";
  return judgements;
}

TEST(Order, BalancesPositionsAndPredecessors) {
  for (std::size_t count = 2; count < 8; ++count) {
    std::map<std::pair<std::size_t, std::size_t>, std::size_t> places;
    std::map<std::pair<std::size_t, std::size_t>, std::size_t> neighbours;
    for (std::size_t block = 0; block < balanced_cycle(count); ++block) {
      const auto order = balanced_order(count, block + 3);
      for (std::size_t i = 0; i < count; ++i) ++places[{i, order[i]}];
      for (std::size_t i = 1; i < count; ++i) ++neighbours[{order[i - 1], order[i]}];
    }
    EXPECT_EQ(places.size(), count * count);
    EXPECT_EQ(neighbours.size(), count * (count - 1));
    for (const auto& [pair, times] : places) EXPECT_EQ(times, balanced_cycle(count) / count);
    for (const auto& [pair, times] : neighbours) EXPECT_EQ(times, balanced_cycle(count) / count);
  }
}

TEST(Loop, TheOrderIsBalancedUnlessFixed) {
  for (const auto& [order, expected] : {std::pair("balanced", "abbaabba"), {"fixed", "abababab"}}) {
    FakeContest fake({{"order", order}});
    fake.add("a", 1);
    fake.add("b", 1);
    fake.run();
    std::string turns;
    for (const auto& one : fake.records.only<events::Observation>()) turns += one.implementation;
    EXPECT_EQ(turns.substr(0, 8), expected);
  }
}

TEST(Loop, OneContenderAloneTakesItsCountsAndKeepsPhasesApart) {
  FakeContest fake({{"exploratory_blocks", "2"},
                    {"bench_iters", "3"},
                    {"datasets", "2"},
                    {"repetitions", "5"},
                    {"budget_ms", "1000"}});
  std::vector<std::uint64_t> loaded;
  fake.contest.load = [&](std::uint64_t dataset) { loaded.push_back(dataset); };
  fake.add("a", 7);
  const Standings result = fake.run();
  EXPECT_EQ(loaded, (std::vector<std::uint64_t>{0, 1}));
  EXPECT_EQ(fake.observations("a", Phase::exploratory).size(), 20U);
  EXPECT_EQ(result.contenders[0].times_us, std::vector(30, 7.0));
  EXPECT_TRUE(result.comparisons.empty());
  const events::Observation last = fake.observations("a").back();
  EXPECT_EQ((std::array{last.dataset, last.repetition, last.block}),
            (std::array<std::uint64_t, 3>{1, 4, 29}));
}

TEST(Loop, CalibratesBatchesWithinBounds) {
  const auto iterations = [](Settings settings, double iteration_us) {
    FakeContest fake(settings);
    fake.add("a", [=](double count) { return 0.05 + count * iteration_us; });
    fake.run();
    return static_cast<double>(fake.observations("a").back().iterations);
  };
  EXPECT_EQ(iterations({{"batch_us", "1000"}}, 20), 50);
  EXPECT_EQ(iterations({{"batch_us", "1000"}}, 5000), 1);
  EXPECT_EQ(iterations({{"batch_us", "1000"}, {"max_iterations", "9"}}, 20), 9);
  EXPECT_EQ(iterations({{"min_iterations", "40"}}, 20), 40);
  EXPECT_NEAR(iterations({{"batch_us", "1000"}, {"warmup_ms", "5"}}, 0.001), 1e6, 1e4);
}

TEST(Loop, CloseContendersShareACount) {
  FakeContest fake({{"batch_us", "1000"}});
  fake.add("a", 10);
  fake.add("close", 15);
  fake.add("far", 100);
  fake.run();
  EXPECT_EQ(fake.observations("close").back().iterations, 100U);
  EXPECT_EQ(fake.observations("far").back().iterations, 10U);
}

TEST(Loop, WarmsUpForBothACountAndADuration) {
  const auto warmups = [](Settings settings) {
    FakeContest fake(settings);
    fake.add("a", 1000);
    fake.run();
    return fake.now_us / 1000 - 8;
  };
  EXPECT_EQ(warmups({{"warmup_iters", "12"}, {"warmup_ms", "5"}}), 12);
  EXPECT_EQ(warmups({{"warmup_iters", "12"}, {"warmup_ms", "30"}}), 31);
}

TEST(Loop, UnsteadyExplorationShortensBatches) {
  for (const auto& [spread, noisy_us, expected] :
       {std::tuple(0.0, "200", 50U), {1.0, "200", 2U}, {1.0, "400", 4U}}) {
    FakeContest fake(
        {{"batch_us", "5000"}, {"noisy_batch_us", noisy_us}, {"exploratory_blocks", "3"}});
    fake.add("a", [slowed = 1 + spread](double count) {
      return count * 100 * (count > 10 ? slowed : 1);
    });
    fake.run();
    EXPECT_EQ(fake.observations("a", Phase::exploratory).back().iterations, 50U);
    EXPECT_EQ(fake.observations("a").back().iterations, expected);
  }
}

TEST(Loop, StopsAtPrecisionTheBudgetOrTheMostBlocks) {
  const auto blocks = [](Settings settings, double spread) {
    FakeContest fake(settings);
    fake.add("a", jittery(500, spread, 1));
    fake.add("b", jittery(500, spread, 2));
    return static_cast<double>(fake.run().comparisons[0].samples);
  };
  EXPECT_EQ(blocks({{"budget_ms", "1000"}}, 0), 8);
  EXPECT_EQ(blocks({{"min_time_ms", "30"}}, 0), 30);
  EXPECT_EQ(blocks({{"min_time_ms", "30"}, {"max_blocks", "20"}}, 0), 20);
  EXPECT_NEAR(blocks({{"budget_ms", "150"}}, 1), 100, 8);
  EXPECT_EQ(blocks({{"budget_ms", "150"}, {"max_blocks", "40"}}, 1), 40);
  EXPECT_LT(blocks({{"budget_ms", "1000"}, {"threshold", "10"}}, 0.1),
            blocks({{"budget_ms", "1000"}}, 0.1));
  // A verdict needs more blocks than were asked for.
  EXPECT_EQ(blocks({{"confirmatory_blocks", "2"}}, 0), 8);
  EXPECT_EQ(blocks({{"confirmatory_blocks", "2"}, {"confidence", "95"}}, 0), 6);
}

TEST(Loop, TheThresholdConfidenceAndResamplesReachTheComparison) {
  const auto compared = [](Settings settings) {
    FakeContest fake(settings);
    fake.contest.protocol.design.confirmatory_blocks = 60;
    fake.add("a", jittery(100, 0.02, 1));
    fake.add("b", jittery(95, 0.02, 2));
    return fake.run().comparisons[0];
  };
  EXPECT_EQ(compared({}).verdict, Verdict::faster);
  EXPECT_NEAR(compared({}).speedup.value_or(0), 100.0 / 95, 0.005);
  EXPECT_EQ(compared({{"threshold", "10"}}).verdict, Verdict::equivalent);
  EXPECT_EQ(compared({{"threshold", "5"}}).verdict, Verdict::inconclusive);
  EXPECT_GT(compared({{"confidence", "60"}}).ci_low, compared({}).ci_low);
  EXPECT_NE(compared({{"resamples", "100"}}).ci_low, compared({}).ci_low);
}

TEST(Loop, SlowWorkTakesOnlyTheLeastCounts) {
  FakeContest fake;
  fake.contest.protocol = {};
  fake.add("a", jittery(100'000, 0.05, 1));
  fake.add("b", jittery(120'000, 0.05, 2));
  EXPECT_EQ(fake.run().comparisons[0].verdict, Verdict::slower);
  EXPECT_LT(fake.now_us, 4.2e6);
}

// A neighbour takes the core for 4 ms after every few of ours, and the pace drifts and jitters.
Verdict on_a_busy_machine(std::uint64_t seed, double extra_work) {
  FakeContest fake;
  fake.contest.protocol = Protocol().set("resamples", "300").set("max_blocks", "300");
  std::uint64_t draws = 0;
  double slice_left = 0;
  const auto costing = [&](double iteration_us) {
    return [&, iteration_us](double count) {
      double taken = count * iteration_us * (1 + 0.2 * std::sin(fake.now_us / 5e4)) *
                     (1 + 0.15 * uniform(seed, draws++));
      slice_left -= taken;
      while (slice_left < 0) {
        taken += 4000;
        slice_left += 1000 + 4000 * uniform(seed, draws++);
      }
      return taken;
    };
  };
  fake.add("a", costing(20));
  fake.add("b", costing(20 * (1 + extra_work)));
  const Verdict verdict = run_contest(fake.contest).comparisons[0].verdict;
  EXPECT_LT(fake.now_us, 2e6);
  return verdict;
}

TEST(Loop, ABusyMachineNeitherInventsNorHidesADifference) {
  std::map<Verdict, int> same;
  for (std::uint64_t seed = 0; seed < 50; ++seed) ++same[on_a_busy_machine(seed, 0)];
  EXPECT_LE(same[Verdict::faster] + same[Verdict::slower], 1);
  std::map<Verdict, int> more;
  for (std::uint64_t seed = 0; seed < 10; ++seed) ++more[on_a_busy_machine(seed, 0.1)];
  EXPECT_GE(more[Verdict::slower], 9);
}

TEST(Loop, AnInvalidSampleStaysInTheStreamAndItsBlockIsRetakenAfterAPause) {
  FakeContest fake({{"retake_pause_ms", "3"}});
  fake.add("a", 1);
  int timed = 0;
  fake.add("b", 1).timer = [&](const std::function<void()>& work) {
    work();
    return ++timed == 4 ? Sample{{99}, 800, "throttled"} : Sample{{2}, 1900};
  };
  const Standings result = fake.run();
  EXPECT_EQ(result.contenders[1].times_us, std::vector(8, 2.0));
  EXPECT_EQ(fake.now_us, 3000 + 2 * (2 + 9));
  EXPECT_EQ(timed, 1 + 9);  // The first run is not timed.
  const auto own = fake.observations("b");
  EXPECT_EQ(std::tie(own[2].valid, own[2].reason, own[2].time_us, own[2].clock_mhz),
            std::tuple(false, "throttled", 99.0, 800.0));
  EXPECT_EQ(std::tie(own[3].valid, own[3].block), std::tuple(true, own[2].block));
  EXPECT_EQ(fake.observations("a")[2].reason, "discarded with its block");
}

TEST(Loop, SamplesThatStayInvalidGiveNoResult) {
  FakeContest fake({{"retake_limit", "3"}, {"batch_us", "100"}});
  fake.add("a", 1);
  fake.add("b", 0);
  const Standings result = fake.run();
  EXPECT_EQ(fake.observations("b").size(), 4U);
  EXPECT_FALSE(result.contenders[1].summary);
  EXPECT_EQ(result.comparisons[0].verdict, Verdict::inconclusive);
  EXPECT_TRUE(contains(result.comparisons[0].message, {"stayed invalid", "no positive time"}));
}

TEST(Loop, QueuedWorkIsWaitedForAtBothEnds) {
  FakeContest fake;
  double queued = 0;
  Contender& device = fake.add("a", [&](double count) { return (queued += 30 * count, 1.0); });
  device.prepare = [&](const SampleContext&) { queued += 500; };
  device.validate = [&](const SampleContext&) { return (queued += 900, judged(true)); };
  device.synchronize = [&] { fake.now_us += std::exchange(queued, 0); };
  EXPECT_EQ(fake.run().contenders[0].times_us, std::vector(8, 31.0));
}

TEST(Loop, TheWrongAndTheUnsupportedAreNeverRun) {
  FakeContest fake;
  fake.add("a", 10).validate = [](const SampleContext&) { return judged(true); };
  const auto never = [](double) -> double { throw std::logic_error("it ran"); };
  fake.add("wrong", never).validate = [](const SampleContext&) { return judged(false); };
  fake.add("unable", never).validate = [](const SampleContext&) {
    return judged(true, Outcome::unsupported);
  };
  const Standings result = fake.run();
  EXPECT_EQ(std::tie(result.comparisons[0].verdict, result.comparisons[0].speedup,
                     result.comparisons[0].message),
            std::tuple(Verdict::wrong, std::optional<double>(), "because"));
  EXPECT_EQ(result.comparisons[1].verdict, Verdict::inconclusive);
  EXPECT_FALSE(fake.records.only<events::Capability>().at(2).supported);
  const events::Corpus corpus = fake.records.only<events::Corpus>().at(0);
  EXPECT_EQ((std::array{corpus.total, corpus.passed, corpus.failed, corpus.unsupported}),
            (std::array<std::uint64_t, 4>{4, 2, 1, 1}));
}

TEST(Loop, WiderCoverageCatchesWhatGoesWrongLater) {
  for (const auto& [coverage, checks, verdict, timed] :
       {std::tuple("dataset", 1, Verdict::faster, 8U),
        {"confirmatory", 2, Verdict::wrong, 8U},
        {"measurement", 5, Verdict::wrong, 4U}}) {
    FakeContest fake({{"validation", coverage}});
    int runs = 0;
    int checked = 0;
    fake.add("a", 10);
    fake.add("b", [&](double) { return (++runs, 1.0); }).validate = [&](const SampleContext&) {
      return (++checked, judged(runs < 6));
    };
    const Standings result = fake.run();
    EXPECT_EQ(std::tuple(checked, result.comparisons[0].verdict, fake.observations("b").size()),
              std::tuple(checks, verdict, timed));
    EXPECT_EQ(result.contenders[1].summary.has_value(), verdict != Verdict::wrong);
  }
}

TEST(Loop, UnderAnOutlierPolicyTheIntervalHoldsTheMediansShown) {
  // Whenever "a" is an outlier, "b" is slow but within its own fences. Those pairs are left out.
  FakeContest fake({{"outliers", "mad"}, {"confirmatory_blocks", "100"}});
  int a_runs = 0;
  int b_runs = 0;
  fake.add("a", [&](double) { return ++a_runs % 10 < 4 ? 1000 : 100; });
  fake.add("b", [&](double) {
    const int turn = ++b_runs % 10;
    return turn < 4 ? 120
                    : std::array{90, 90, 90, 90, 110, 110}[static_cast<std::size_t>(turn - 4)];
  });
  const events::Comparison result = fake.run().comparisons[0];
  EXPECT_EQ(std::tie(result.baseline_us, result.candidate_us), std::tuple(100.0, 110.0));
  EXPECT_EQ(result.verdict, Verdict::inconclusive);
}

TEST(Loop, AWrongBaselineGivesNoSpeedUp) {
  FakeContest fake({{"budget_ms", "100"}});
  fake.add("a", 10).validate = [](const SampleContext&) { return judged(false); };
  fake.add("b", 1);
  fake.add("c", 2);
  const events::Comparison result = fake.run().comparisons[0];
  EXPECT_EQ(std::tie(result.verdict, result.speedup, result.message),
            std::tuple(Verdict::inconclusive, std::optional<double>(), "the baseline is wrong"));
}

TEST(Loop, OutliersLeaveTheResultButNotTheRawTimes) {
  for (const auto& [policy, kept] : {std::pair("report", 20U), {"tukey", 19U}, {"mad", 19U}}) {
    FakeContest fake({{"outliers", policy}, {"confirmatory_blocks", "20"}});
    int runs = 0;
    fake.add("a", 10);
    fake.add("b", [&](double) { return ++runs == 9 ? 500 : 10 + runs % 3; });
    const Standings result = fake.run();
    EXPECT_EQ(result.comparisons[0].samples, kept);
    EXPECT_EQ(result.contenders[1].summary.value_or(stats::Summary()).count, kept);
    EXPECT_EQ(result.contenders[1].times_us.size(), 20U);
    EXPECT_TRUE(std::ranges::all_of(fake.observations("b"), &events::Observation::valid));
  }
}

// Returns the setups and the time of an iteration, for two contenders with batches of two.
std::pair<int, double> with_setup(Settings settings) {
  FakeContest fake(settings);
  fake.contest.protocol.set("min_iterations", "2").set("datasets", "2");
  int prepared = 0;
  int reset = 0;
  for (const char* name : {"a", "b"}) {
    Contender& contender = fake.add(name, 10);
    contender.prepare = [&](const SampleContext&) { fake.now_us += (++prepared, 100); };
    contender.reset = [&](const ResetContext&) { fake.now_us += (++reset, 1000); };
  }
  const double time = fake.run().contenders[1].times_us.back();
  EXPECT_EQ(reset, prepared);
  return {prepared, time};
}

TEST(Loop, SetupsComeAtTheirFrequencyAndCountOnlyIfTimed) {
  // For each dataset, each has batches of 1, 1 and 2 to warm up, and then 8 of 2.
  for (const auto& [frequency, setups, timed_us] : {std::tuple("run", 2, 60.0),
                                                    {"dataset", 4, 60.0},
                                                    {"implementation", 30, 60.0},
                                                    {"sample", 36, 60.0},
                                                    {"batch", 44, 60.0},
                                                    {"iteration", 80, 110.0}}) {
    EXPECT_EQ(with_setup({{"setup", frequency}}), std::pair(setups, 10.0)) << frequency;
    EXPECT_EQ(with_setup({{"setup", frequency}, {"setup_timed", "true"}}),
              std::pair(setups, timed_us))
        << frequency;
  }
  EXPECT_EQ(with_setup({{"setup", "dataset"}, {"workspace", "shared"}}).first, 2);
}

TEST(Loop, ABlocksSeedIsSharedByItsContendersAlone) {
  FakeContest fake({{"repetitions", "2"}});
  std::map<std::uint64_t, int> uses;
  for (const char* name : {"a", "b"}) {
    fake.add(name, 1).prepare = [&](const SampleContext& context) {
      if (context.phase) ++uses[context.seed];
    };
  }
  fake.run();
  EXPECT_EQ(uses.size(), 16U);
  for (const auto& [seed, count] : uses) EXPECT_EQ(count, 2);
}

TEST(Loop, RefusesAnEmptyOrAmbiguousField) {
  FakeContest fake;
  EXPECT_TRUE(is_refused([&] { fake.run(); }, {"no implementation"}));
  fake.add("a", 1);
  fake.add("a", 1);
  EXPECT_TRUE(is_refused([&] { fake.run(); }, {"two implementations named 'a'"}));
}

}  // namespace
}  // namespace iron::testing
