// Spaces, scores and the order of a search.
#include <algorithm>
#include <cmath>

#include "support/candidates/shuffle.h"
#include "tests/support/allocations.h"
#include "tests/support/fake_tuning.h"

namespace iron::testing {
namespace {

using namespace tune;
using Ids = std::vector<std::string>;
using Times = std::vector<double>;

constexpr std::array strategies{Strategy::neighbors, Strategy::random, Strategy::exhaustive};

Ids sorted(Ids ids) {
  std::ranges::sort(ids);
  return ids;
}

std::vector<Candidate> all_of(const CandidateSpace& space) {
  std::vector<Candidate> all;
  space.enumerate([&](const Candidate& one) {
    all.push_back(one);
    return true;
  });
  return all;
}

CandidateSpace triangle() {
  return line_of(9).vary("y", numbers(9)).where([](const Candidate& one) {
    return one["x"] + one["y"] < 9;
  });
}

double bowl(const Candidate& candidate) {
  double time = 1;
  for (const auto& [name, value] : candidate.entries()) time += std::pow(value.to_double() - 3, 2);
  return time;
}

std::vector<Candidate> drain(Search search, std::size_t batch, std::size_t most = SIZE_MAX) {
  std::vector<Candidate> all;
  while (all.size() < most) {
    const std::vector<Candidate> proposed = search.propose(batch);
    if (proposed.empty()) break;
    for (const Candidate& one : proposed)
      search.record(one, all.emplace_back(one)["x"] == 7 ? std::nullopt : std::optional(bowl(one)));
  }
  return all;
}

std::string best_id(const std::vector<Score>& scores, double threshold,
                    Secondary secondary = Secondary::minimize) {
  return select_best(scores, threshold, secondary).value_or(Score{"none"}).id;
}

TEST(TuneSpace, ItListsItsValidPointsInOrderWithoutRepeats) {
  const auto space =
      CandidateSpace().vary("b", {4, 2, 4}).vary("a", {0.5, -1}).where([](const Candidate& one) {
        return one["b"] == 2 || one.find("a")->is_floating();
      });
  EXPECT_EQ(space.size(), 4);
  EXPECT_EQ(ids_of(all_of(space)), (Ids{"a=-1,b=2", "a=0.5,b=2", "a=0.5,b=4"}));
  EXPECT_EQ(candidate_id(space.first_valid()), "a=0.5,b=4");
  EXPECT_EQ(space.coordinates(space.at(2)), (std::vector<std::size_t>{1, 0}));
  EXPECT_TRUE(space.is_valid({{"a", -1}, {"b", 2}}));
  for (const Candidate& outsider : std::vector<Candidate>{space.at(2),
                                                          {{"a", -1}, {"b", 3}},
                                                          {{"b", 2}},
                                                          {{"c", -1}, {"b", 2}},
                                                          {{"a", -1}, {"b", 2}, {"c", 0}}})
    EXPECT_FALSE(space.is_valid(outsider)) << candidate_id(outsider);
  int visits = 0;
  space.enumerate([&](const Candidate&) { return ++visits < 2; });
  EXPECT_EQ(visits, 2);
}

TEST(TuneSpace, NeighboursAreAStepAwayOrStepRoundAConstraint) {
  const auto space = CandidateSpace().vary("x", {8, 1, 2, 4}).vary_unordered("y", {0, 1, 2});
  EXPECT_EQ(sorted(ids_of(space.neighbors({{"x", 2}, {"y", 0}}))),
            (Ids{"x=1,y=0", "x=2,y=1", "x=2,y=2", "x=4,y=0"}));
  EXPECT_TRUE(space.neighbors({{"x", 3}, {"y", 0}}).empty());
  const auto diagonal = line_of(4).vary("y", numbers(4)).where([](const Candidate& one) {
    return one["x"] == one["y"];
  });
  EXPECT_EQ(sorted(ids_of(diagonal.neighbors({{"x", 1}, {"y", 1}}))), (Ids{"x=0,y=0", "x=2,y=2"}));
}

TEST(TuneSpace, BadInputIsRefused) {
  EXPECT_TRUE(is_refused([] { line_of(0); }, {"'x' has no values"}));
  EXPECT_TRUE(is_refused([] { line_of(2).vary("x", {1}); }, {"'x' is varied twice"}));
  EXPECT_TRUE(is_refused([] { line_of(2).vary("a,b", {1}); }, {"one word", "'a,b'"}));
  EXPECT_TRUE(is_refused([] { line_of(2).vary("y", {NAN}); }, {"'y' cannot take"}));
  EXPECT_TRUE(is_refused([] { line_of(2).where({}); }, {"no function"}));
  EXPECT_TRUE(is_refused([] { line_of(2).at(2); }, {"2 points has no point 2"}));
  EXPECT_TRUE(is_refused([] { CandidateSpace().first_valid(); }, {"nothing is varied"}));
  EXPECT_TRUE(
      is_refused([] { line_of(3).where([](const Candidate&) { return false; }).first_valid(); },
                 {"rule out every one", "3 points"}));
  EXPECT_TRUE(is_refused(
      [] { line_of(3).where([](const Candidate& one) { return one["z"] > 0; }).first_valid(); },
      {"'z'"}));
  CandidateSpace vast;
  for (int i = 0; i < 63; ++i) vast.vary("p" + std::to_string(i), {0, 1});
  EXPECT_EQ(Search(vast, Strategy::random, 0).propose(2).size(), 2);
  EXPECT_TRUE(is_refused([&] { vast.vary("last", {0, 1}); }, {"'last'", "2^63"}));
}

TEST(TuneScore, ItIsTheMedianRatioOfPairs) {
  const Score score = score_samples("a", Times{10, 100, 1000}, Times{5, 900, 250}, 7);
  EXPECT_EQ(std::tie(score.id, score.primary, score.secondary), std::tuple("a", 0.5, 7.0));
  EXPECT_TRUE(is_refused([] { score_samples("a", {}, {}); }, {"'a' has 0 samples"}));
  EXPECT_TRUE(is_refused([] { score_samples("a", Times{1, 2}, Times{1}); }, {"1 sample", "2"}));
  for (const double bad : Times{0, -1, NAN, INFINITY})
    EXPECT_TRUE(is_refused([&] { score_samples("a", Times{1}, Times{bad}); }, {"positive"}));
}

TEST(TuneScore, TheSecondaryAndThenTheIdDecideWithinTheThreshold) {
  const std::vector<Score> scores{
      {"fast", 100, 9}, {"b", 100.5, 5}, {"a", 101, 5}, {"lean", 104, 1}};
  EXPECT_EQ(best_id(scores, 0), "fast");
  EXPECT_EQ(best_id(scores, 0.6), "b");
  EXPECT_EQ(best_id(scores, 3.5), "a");  // It is measured from the fastest, and not from "a".
  EXPECT_EQ(best_id(scores, 5), "lean");
  EXPECT_EQ(best_id(scores, 5, Secondary::ignore), "fast");
  EXPECT_EQ(best_id({}, 1), "none");
  EXPECT_TRUE(is_refused([&] { best_id(scores, -1); }, {"threshold", "-1"}));
  EXPECT_TRUE(is_refused([] { best_id({{"a", NAN, 0}}, 1); }, {"'a' is not finite"}));
}

TEST(TuneScore, TheFrontierKeepsTiesAndNothingThatIsDominated) {
  Ids ids;
  for (const Score& score : pareto_frontier(std::vector<Score>{{"lean", 9, 1},
                                                               {"fat", 1, 9},
                                                               {"fast", 1, 8},
                                                               {"a", 4, 4},
                                                               {"b", 4, 4},
                                                               {"late", 5, 4}}))
    ids.push_back(score.id);
  EXPECT_EQ(ids, (Ids{"fast", "a", "b", "lean"}));
  EXPECT_TRUE(
      is_refused([] { pareto_frontier(std::vector<Score>{{"a", 1, INFINITY}}); }, {"not finite"}));
}

TEST(TuneScore, ExhaustiveScoresLeaveOutWhatHasNone) {
  const auto scores = exhaustive_scores(triangle(), [](const Candidate& one) {
    return one["x"] == 3 ? std::nullopt : std::optional(Score{candidate_id(one), bowl(one)});
  });
  EXPECT_EQ(scores.size(), 45 - 6);
  EXPECT_EQ(best_id(scores, 0), "x=2,y=3");
}

TEST(TuneSearch, ANewCandidateLeavesTheSeededOrderOfTheRest) {
  const Ids order = ids_of(seeded_order(all_of(line_of(20)), 1));
  EXPECT_EQ(sorted(order), sorted(ids_of(all_of(line_of(20)))));
  EXPECT_NE(order, ids_of(seeded_order(all_of(line_of(20)), 2)));
  Ids larger = ids_of(drain(Search(line_of(21), Strategy::random, 1), 4));
  std::erase(larger, "x=20");
  EXPECT_EQ(larger, order);
}

TEST(TuneSearch, EveryStrategyProposesEachValidPointOnceAndRepeatsItself) {
  const Ids all = ids_of(all_of(triangle()));
  for (const Strategy strategy : strategies) {
    const Ids order = ids_of(drain(Search(triangle(), strategy, 1), 4));
    EXPECT_EQ(sorted(order), all);
    EXPECT_EQ(order == all, strategy == Strategy::exhaustive);
    EXPECT_EQ(order, ids_of(drain(Search(triangle(), strategy, 1), 4)));
  }
}

TEST(TuneSearch, ShardsCoverASpaceExactlyOnce) {
  // The second is too large to be put in order, and has few valid points.
  const auto sparse = line_of(260).vary("y", numbers(260)).where([](const Candidate& one) {
    return one["x"] == 9 * one["y"];
  });
  for (const CandidateSpace& space : {triangle(), sparse}) {
    const Ids all = sorted(ids_of(all_of(space)));
    for (const Strategy strategy : strategies) {
      Ids covered;
      for (const std::uint64_t index : {1U, 2U, 3U}) {
        const Ids own = ids_of(drain(Search(space, strategy, index, {index, 3}), 2));
        EXPECT_FALSE(own.empty());
        covered.insert(covered.end(), own.begin(), own.end());
      }
      EXPECT_EQ(sorted(covered), all);
    }
  }
}

TEST(TuneSearch, AShuffleOfAnySizeHasEachIndexOnce) {
  for (std::uint64_t size = 1; size < 70; ++size) {
    std::set<std::uint64_t> seen;
    for (std::uint64_t i = 0; i < size; ++i) seen.insert(shuffled(i, size, 5));
    EXPECT_EQ(std::pair(seen.size(), *seen.rbegin()), std::pair(size, size - 1));
  }
}

TEST(TuneSearch, WhatIsRecordedIsNotProposed) {
  for (const Strategy strategy : strategies) {
    Search search(line_of(3), strategy, 0);
    search.record({{"x", 0}}, 5);
    search.record({{"x", 2.0}}, std::nullopt);
    search.record({{"elsewhere", 1}}, 1);
    EXPECT_EQ(ids_of(search.propose(9)), Ids{"x=1"});
  }
}

TEST(TuneSearch, ABillionPointsAreSampledAndNeverListed) {
  CandidateSpace space = line_of(10);
  for (const char* name : {"a", "b", "c", "d", "e", "f", "g", "h"}) space.vary(name, numbers(10));
  std::size_t looks = 0;
  space.where([&](const Candidate& one) {
    ++looks;
    return one["a"] % 2 == 1;
  });
  ASSERT_EQ(space.size(), 1'000'000'000);
  const std::size_t allocations = allocations_on_this_thread();
  std::map<Strategy, double> best;
  for (const Strategy strategy : {Strategy::random, Strategy::neighbors}) {
    const std::vector<Candidate> tried = drain(Search(space, strategy, 0), 4, 200);
    const Ids ids = ids_of(tried);
    EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), 200);
    EXPECT_TRUE(std::ranges::all_of(tried, [&](const auto& one) { return space.is_valid(one); }));
    best[strategy] = bowl(std::ranges::min(tried, {}, bowl));
  }
  EXPECT_LT(best[Strategy::neighbors], best[Strategy::random] / 2);
  EXPECT_LT(looks, 100'000);
  EXPECT_LT(allocations_on_this_thread() - allocations, 5'000'000);
  EXPECT_TRUE(is_refused([&] { Search(space, Strategy::exhaustive, 0); }, {"1000000000"}));
}

TEST(TuneSearch, BadInputIsRefused) {
  for (const Shard shard : {Shard{0, 2}, Shard{3, 2}, Shard{1, 0}})
    EXPECT_TRUE(is_refused([&] { Search(line_of(2), Strategy::random, 0, shard); }, {"no shard"}));
  EXPECT_TRUE(is_refused([] { Search({}, Strategy::random, 0); }, {"nothing is varied"}));
  EXPECT_TRUE(is_refused([] { Search(line_of(2), Strategy::random, 0).record({{"x", 1}}, NAN); },
                         {"'x=1' is nan"}));
}

}  // namespace
}  // namespace iron::testing
