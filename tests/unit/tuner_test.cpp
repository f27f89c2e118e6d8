// The whole of a tuning, on an application whose truth is known.
#include <algorithm>
#include <cmath>

#include "tests/support/fake_tuning.h"

namespace iron::testing {
namespace {

using namespace tune;
using Place = FakeTuning::Place;
using Timed = FakeTuning::Timed;
using Xs = std::vector<std::uint64_t>;
using Set = std::set<std::uint64_t>;

// A row for each case, and in it a time for each x.
auto table(std::vector<std::vector<double>> times) {
  return [times = std::move(times)](const Timed& one) {
    return times[one.which % times.size()].at(one.x);
  };
}

auto fault_if(std::function<bool(const Place&)> holds, Outcome outcome = Outcome::wrong) {
  return [holds = std::move(holds), outcome](const Place& place) {
    return holds(place) ? std::optional(outcome) : std::nullopt;
  };
}

bool is_searching(const Timed& one) { return one.stage <= Stage::explore; }
bool is_confirming(const Timed& one) { return !is_searching(one); }
auto at(Stage stage) {
  return [stage](const Timed& one) { return one.stage == stage; };
}

Xs winners_of(const std::vector<std::vector<double>>& times) {
  std::vector<std::size_t> sizes;
  for (std::size_t i = 0; i < times.size(); ++i) sizes.push_back(16U << i);
  FakeTuning tuning(static_cast<int>(times[0].size()), sizes);
  tuning.cost = table(times);
  return tuning.winners();
}

TEST(Tuner, TheFastestWinsAndItsGainIsMeasuredAfresh) {
  FakeTuning tuning(6);
  tuning.cost = [](const Timed& one) {
    return one.x == 4 && one.stage != Stage::prove ? 70 : table({{100, 95, 90, 120, 80, 85}})(one);
  };
  const Winner winner = tuning.run().at(0);
  const auto proof = winner.proof.value_or(stats::PairedComparison());
  EXPECT_EQ(winner.candidate["x"], 4);
  EXPECT_TRUE(proof.speedup_interval.contains(1.25) && stats::is_faster(proof));
  EXPECT_NEAR(winner.time_us, 80, 0.08);
  EXPECT_NEAR(winner.baseline_us, 100, 0.1);
  EXPECT_EQ(winner.tried, 6);
  EXPECT_EQ(tuning.timed_where(&Timed::x, at(Stage::choose)), (Set{0, 2, 4, 5}));
  EXPECT_EQ(tuning.timed_where(&Timed::x, at(Stage::prove)), (Set{0, 4}));
}

// The best of many always looks faster. Its fresh interval, at 99%, may still mislead 1 time in
// 100.
TEST(Tuner, NoiseGivesNoWinner) {
  int winners = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    FakeTuning tuning(12);
    tuning.noise = 0.2;
    tuning.random.seed = tuning.options.seed = seed;
    winners += tuning.winners() == Xs{0} ? 0 : 1;
  }
  EXPECT_LE(winners, 2);
}

TEST(Tuner, AGainWithinTheThresholdLeavesTheBaseline) {
  FakeTuning tuning(2);
  tuning.cost = table({{100, 97}});
  EXPECT_EQ(tuning.winners(), Xs{1});
  tuning.options.threshold = 5;
  const Winner winner = tuning.run().at(0);
  EXPECT_EQ(std::pair(candidate_id(winner.candidate), winner.challenger),
            (std::pair<std::string, std::string>("x=0", "x=1")));
}

TEST(Tuner, TheLeanestOfThoseAsGoodAsTheBestWins) {
  FakeTuning tuning(8);
  tuning.noise = 0;
  tuning.cost = table({{100, 80, 80.1, 80.2, 80.3, 80.4, 80.5, 83}});
  tuning.memory = [](std::uint64_t x) { return 10 - static_cast<double>(x); };
  EXPECT_EQ(tuning.winners(), Xs{6});
}

TEST(Tuner, TheBudgetBoundsEachPhase) {
  FakeTuning tuning(100, {1, 2});
  tuning.cost = [](const Timed& one) { return 200 - static_cast<double>(one.x); };
  tuning.validation_us = 1e6;
  tuning.options.batch = 4;
  tuning.options.budget = {.exploration_seconds = 20, .finalists = 2, .confirmation_seconds = 10};
  for (const Winner& winner : tuning.run()) EXPECT_EQ(winner.tried, 10);
  EXPECT_EQ(std::ranges::max(tuning.batches), 4);
  EXPECT_EQ(tuning.timed_where(&Timed::x, at(Stage::choose)), (Set{0, 8, 9}));
  double seconds = 0;
  for (const Timed& one : tuning.timed) seconds += one.x == 0 ? one.seconds : 0;
  EXPECT_DOUBLE_EQ(seconds, 10);

  tuning.options.budget = {.exploration_seconds = INFINITY, .candidates = 15};
  for (const Winner& winner : tuning.run()) EXPECT_EQ(winner.tried, 15);
}

TEST(TunerHoldout, MeasurementTakesFreshTimesOnTheSameData) {
  FakeTuning tuning(3);
  tuning.options.budget.holdout = Holdout::measurement;
  tuning.cost = [](const Timed& one) {
    return table({{100, is_searching(one) ? 60.0 : 110.0, 90}})(one);
  };
  EXPECT_EQ(tuning.winners(), Xs{2});
  EXPECT_EQ(tuning.timed_where(&Timed::dataset, is_confirming), Set{0});
}

TEST(TunerHoldout, DatasetUnmasksOneThatIsFastOnlyOnTheSearchsData) {
  for (const auto& [holdout, winner, datasets] :
       {std::tuple(Holdout::measurement, 1U, Set{0}), std::tuple(Holdout::dataset, 2U, Set{1, 2}),
        std::tuple(Holdout::combined, 2U, Set{1, 2})}) {
    FakeTuning tuning(3);
    tuning.options.budget.holdout = holdout;
    tuning.cost = [](const Timed& one) {
      return table({{100, one.dataset == 0 ? 60.0 : 110.0, 90}})(one);
    };
    EXPECT_EQ(tuning.winners(), Xs{winner});
    EXPECT_EQ(tuning.timed_where(&Timed::dataset, is_searching), Set{0});
    EXPECT_EQ(tuning.timed_where(&Timed::dataset, is_confirming), datasets);
  }
}

// There are two shapes of two workloads. 1 is the best in the first case, 2 at the larger shape,
// and 3 in the second workload. One that is best only where the search never looks is not found.
TEST(TunerHoldout, ShapesAndWorkloadsAreConfirmedButNotSearched) {
  const auto expect = [](Holdout holdout, const Set& searched, const Xs& winners) {
    FakeTuning tuning(4, {10, 20, 10, 20});
    tuning.cases[2].workload = tuning.cases[3].workload = "other";
    if (apply_holdout(tuning.cases, Holdout::workload, 0).is_held_out[0])
      std::ranges::rotate(tuning.cases, tuning.cases.begin() + 2);
    tuning.options.budget = {.finalists = 1, .holdout = holdout};
    tuning.cost =
        table({{100, 85, 99, 88}, {100, 90, 60, 88}, {100, 90, 99, 70}, {100, 90, 60, 70}});
    const std::vector<Winner> found = tuning.run();
    for (std::size_t which = 0; which < found.size(); ++which) {
      EXPECT_EQ(found[which].candidate["x"], winners[which]) << which;
      EXPECT_EQ(found[which].is_held_out, !searched.contains(which));
    }
    EXPECT_EQ(tuning.timed_where(&Timed::which, is_searching), searched);
    EXPECT_EQ(tuning.timed_where(&Timed::which, at(Stage::prove)), (Set{0, 1, 2, 3}));
  };
  expect(Holdout::measurement, {0, 1, 2, 3}, {3, 2, 3, 2});
  expect(Holdout::shape, {0, 2}, {3, 3, 3, 3});
  expect(Holdout::workload, {0, 1}, {1, 2, 1, 2});
  expect(Holdout::combined, {0}, {1, 1, 1, 1});
}

TEST(TunerHoldout, OneThatLeavesNothingToSearchIsRefused) {
  FakeTuning tuning(2);
  for (const auto& [holdout, text] : {std::pair(Holdout::shape, "a shape cannot be held out"),
                                      std::pair(Holdout::workload, "'work' is the only one")}) {
    tuning.options.budget.holdout = holdout;
    EXPECT_TRUE(is_refused([&] { tuning.run(); }, {text}));
  }
  EXPECT_TRUE(tuning.batches.empty());
  EXPECT_EQ(apply_holdout(tuning.cases, Holdout::combined, 0).is_held_out, std::vector{false});
}

TEST(TunerFaults, AFastCandidateThatFailsNeverWins) {
  for (const Outcome outcome :
       {Outcome::invalid, Outcome::wrong, Outcome::crashed, Outcome::timeout, Outcome::fault}) {
    for (const std::uint64_t dataset : Xs{0, 1, 2}) {
      FakeTuning tuning(4);
      tuning.cost = table({{100, 90, 60, 80}});
      tuning.fault = fault_if(
          [&](const Place& place) { return place.x == 2 && place.dataset == dataset; }, outcome);
      EXPECT_EQ(tuning.winners(), Xs{3});
      EXPECT_EQ(tuning.outcome_of(2), outcome);
      tuning.fault = fault_if([](const Place&) { return false; });
      EXPECT_EQ(tuning.winners(), Xs{3}) << "once it is recalled";
    }
  }
}

TEST(TunerFaults, OneThatIsWrongOnlyAtAHeldOutShapeWinsAtNone) {
  FakeTuning tuning(3, {10, 20, 30});
  tuning.options.budget.holdout = Holdout::shape;
  tuning.cost = table({{100, 60, 80}});
  tuning.fault = fault_if([](const Place& place) { return place.x == 1 && place.which == 1; });
  EXPECT_EQ(tuning.winners(), (Xs{2, 2, 2}));
  EXPECT_EQ(tuning.outcome_of(1, 1), Outcome::wrong);
}

TEST(TunerFaults, OneThatFailsOnlyTheDearerChecksNeverWins) {
  FakeTuning tuning(8);
  tuning.options.budget.finalists = 1;
  tuning.cost = table({{100, 70, 80, 55, 95, 90, 96, 97}});
  tuning.fails_examination = {3};
  EXPECT_EQ(tuning.winners(), Xs{1});
  EXPECT_EQ(tuning.examined, (Set{0, 1, 2, 3}));

  // 5 was passed over then, and is examined now that it is a finalist.
  tuning.fails_examination = {1, 2, 5};
  EXPECT_EQ(tuning.winners(), Xs{4});
}

TEST(TunerFaults, ThoseThatAWrongOneMadeLookHopelessComeBack) {
  FakeTuning tuning(5);
  tuning.cost = table({{100, 5, 90, 70, 900}});
  tuning.fault = fault_if([](const Place& place) { return place.x == 1 && place.dataset == 1; });
  EXPECT_EQ(tuning.winners(), Xs{3});
  EXPECT_FALSE(tuning.timed_where(&Timed::x, is_confirming).contains(4));
}

TEST(TunerFaults, ManyWrongFinalistsDoNotMultiplyTheBudget) {
  FakeTuning tuning(40, {10, 20});
  tuning.cost = [](const Timed& one) { return 100 - static_cast<double>(one.x); };
  tuning.fault = fault_if(
      [](const Place& place) { return place.x > 10 && place.which == 1 && place.dataset == 2; });
  tuning.options.threshold = 0.5;
  EXPECT_EQ(tuning.winners(), (Xs{10, 10}));
  EXPECT_LE(tuning.now_us, 2e6 * tuning.options.budget.confirmation_seconds);
}

TEST(TunerFaults, AWrongBaselineEndsTheTuning) {
  for (const std::uint64_t dataset : Xs{0, 1}) {
    FakeTuning tuning(3);
    tuning.fault =
        fault_if([&](const Place& place) { return place.x == 0 && place.dataset == dataset; });
    EXPECT_TRUE(fails(Error::Kind::finding, [&] { tuning.run(); }, {"x=0", "'wrong'", "planted"}));
  }
}

TEST(TunerHopeless, TheyAreDroppedAtAGlance) {
  FakeTuning tuning(5);
  tuning.cost = table({{100, 190, 300, 60, 130}});
  EXPECT_EQ(tuning.winners(), Xs{3});
  EXPECT_EQ(
      tuning.timed_where(&Timed::x, [](const Timed& one) { return one.stage > Stage::glance; }),
      (Set{0, 1, 3}));
  EXPECT_EQ(tuning.outcome_of(2), Outcome::slow);
  EXPECT_EQ(tuning.outcome_of(4), Outcome::slow);
}

TEST(TunerHopeless, NeitherAnInterruptionNorABusyMachineDropsAGoodOne) {
  for (const bool lasts : {false, true}) {
    FakeTuning tuning(3);
    int glances = 0;
    tuning.cost = [&](const Timed& one) {
      if (one.x == 2 && one.stage == Stage::glance) ++glances;
      const bool is_busy = glances > 0 && (lasts || (one.x == 2 && glances <= 3));
      return table({{100, 90, 80}})(one) * (is_busy ? 5 : 1);
    };
    EXPECT_EQ(tuning.winners(), Xs{2});
    EXPECT_NEAR(tuning.reported[0].at(2).time_us.value_or(0), 80, 0.3);
  }
}

TEST(TunerCrossover, ARealOneGivesAWinnerForEachSide) {
  EXPECT_EQ(winners_of({{100, 70, 90}, {100, 75, 85}, {100, 90, 70}}), (Xs{1, 1, 2}));
  EXPECT_EQ(winners_of({{100, 70, 90}, {100, 80, 80}, {100, 90, 70}}), (Xs{1, 1, 2}));
  EXPECT_EQ(winners_of({{100, 120}, {100, 80}}), (Xs{0, 1}));
  EXPECT_EQ(winners_of({{100, 70, 80, 90}, {100, 80, 70, 80}, {100, 90, 80, 70}}), (Xs{1, 2, 3}));
}

TEST(TunerCrossover, ATieOrAZigzagGivesOne) {
  EXPECT_EQ(winners_of({{100, 80, 80.4}, {100, 80, 70}}), (Xs{2, 2}));
  EXPECT_EQ(winners_of({{100, 70, 80}, {100, 80, 70}, {100, 70, 80}}), (Xs{1, 1, 1}));
  EXPECT_EQ(winners_of({{100, 70, 80}, {100, 80, 70}, {100, 70, 80}, {100, 80, 60}}),
            (Xs{2, 2, 2, 2}));
  EXPECT_EQ(winners_of({{100, 60}, {100, 110}, {100, 60}}), (Xs{0, 0, 0}));
}

TEST(TunerCrossover, AWinnerIsNeverGivenACaseThatRulesItOut) {
  FakeTuning tuning(3, {10, 20});
  tuning.cases[1].space.where([](const Candidate& one) { return one["x"] != 1; });
  tuning.cost = table({{100, 60, 80}});
  EXPECT_EQ(tuning.winners(), (Xs{1, 2}));
}

TEST(TunerRecall, AKillAtAnyPointRepeatsNoReportedTrial) {
  for (int reports = 0; reports < 12; ++reports) {
    FakeTuning tuning(12);
    tuning.options.strategy = Strategy::neighbors;
    tuning.options.batch = 3;
    tuning.cost = table({{100, 95, 90, 400, 80, 85, 99, 60, 70, 98, 300, 97}});
    tuning.fault = fault_if([](const Place& place) { return place.x == 7; });
    tuning.reports_until_kill = reports;
    EXPECT_TRUE(fails(Error::Kind::system, [&] { tuning.run(); }, {"killed"}));
    EXPECT_EQ(tuning.winners(), Xs{8});
    EXPECT_EQ(tuning.reported[0].size(), 12);
  }
}

TEST(TunerRecall, AChangedSpaceHasOnlyItsNewPointsTried) {
  FakeTuning tuning(4);
  tuning.cost = table({{100, 90, 70, 95, 80, 99}});
  EXPECT_EQ(tuning.winners(), Xs{2});
  tuning.timed.clear();
  EXPECT_EQ(tuning.winners(), Xs{2});
  EXPECT_EQ(tuning.timed_where(&Timed::x, is_searching), Set{});

  // What has left the space neither wins nor uses up the budget.
  tuning.cases[0].space = CandidateSpace().vary("x", {0, 1, 4, 5});
  tuning.options.budget.candidates = 4;
  EXPECT_EQ(tuning.winners(), Xs{4});
  EXPECT_EQ(tuning.timed_where(&Timed::x, is_searching), (Set{0, 4, 5}));
}

TEST(TunerRecall, ShardsOfUnlikePaceMergeByTheirGains) {
  const auto true_cost = [](const Timed& one) { return 100 - (2 * static_cast<double>(one.x)); };
  FakeTuning merged(20);
  for (const std::uint64_t index : Xs{1, 2, 3}) {
    FakeTuning shard(20);
    shard.options.shard = {index, 3};
    Search best(CandidateSpace().vary("x", {19}), Strategy::exhaustive, 0, shard.options.shard);
    const bool has_best = !best.propose(1).empty();
    shard.cost = [&](const Timed& one) { return true_cost(one) * (has_best ? 1.8 : 1); };
    shard.run();
    std::ranges::copy(shard.reported[0], std::back_inserter(merged.reported[0]));
  }
  EXPECT_EQ(merged.reported[0].size(), 19 + 3);  // Each has timed the baseline.
  merged.cost = true_cost;
  EXPECT_EQ(merged.winners(), Xs{19});
  EXPECT_EQ(merged.timed_where(&Timed::x, is_searching), Set{});
}

TEST(Tuner, BadOptionsAreRefusedBeforeAnythingIsBuilt) {
  const auto refuses = [](const std::function<void(FakeTuning&)>& spoil, std::string_view text) {
    FakeTuning tuning(3, {10, 20});
    spoil(tuning);
    EXPECT_TRUE(is_refused([&] { tuning.run(); }, {text}));
    EXPECT_TRUE(tuning.batches.empty()) << text;
  };
  refuses([](FakeTuning& t) { t.cases.clear(); }, "no case");
  refuses([](FakeTuning& t) { t.cases[1].space = {}; }, "nothing is varied");
  refuses([](FakeTuning& t) { t.cases[1].space.where([](const Candidate&) { return false; }); },
          "rule out every one");
  refuses([](FakeTuning& t) { t.options.budget.exploration_seconds = NAN; }, "exploration");
  refuses([](FakeTuning& t) { t.options.budget.confirmation_seconds = INFINITY; }, "confirmation");
  refuses([](FakeTuning& t) { t.options.budget.finalists = 0; }, "finalist");
  refuses([](FakeTuning& t) { t.options.threshold = -1; }, "threshold");
  refuses([](FakeTuning& t) { t.options.confidence = 100; }, "confidence");
  refuses([](FakeTuning& t) { t.options.shard = {2, 1}; }, "no shard");
}

TEST(Tuner, ATimeThatIsNoTimeIsRefused) {
  for (const double bad : std::vector<double>{0, NAN, INFINITY}) {
    FakeTuning tuning(2);
    tuning.cost = table({{100, bad}});
    EXPECT_TRUE(is_refused([&] { tuning.run(); }, {"positive and finite", "'x=1'"}));
  }
}

TEST(Tuner, AWinnerHasToBeRightAfterItsLastTimingAndOnFreshInputs) {
  FakeTuning fake(4);
  fake.cost = table({{100, 90, 80, 70}});
  fake.fault = fault_if([&](const Place& place) {
    const Set proved =
        fake.timed_where(&Timed::x, [](const Timed& one) { return one.stage == Stage::prove; });
    return (place.x == 3 && proved.contains(3)) || (place.x == 2 && place.dataset > 2);
  });
  EXPECT_EQ(fake.winners(), Xs{1});
}

}  // namespace
}  // namespace iron::testing
