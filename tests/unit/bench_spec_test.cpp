// The typed API: fixtures, oracles, shrinking, workers and sweeps.
#include <iron/measure.h>

#include <set>

#include "support/parse.h"
#include "support/text.h"
#include "tests/support/expect.h"
#include "tests/support/fake_contest.h"

namespace iron::testing {
namespace {

using namespace measure;
using Spec = BenchSpec<int, int>;
using Result = Execution<int>;

int scale_of(const GenerationContext& context) { return static_cast<int>(context.dataset.scale); }
int twice(int x) { return 2 * x; }

// Every reading of its clock takes a microsecond.
class BenchRun : public ::testing::Test {
 protected:
  static Spec spec(Settings settings = {}) {
    return Spec("twice", scale_of).scales({100}).protocol(bare_protocol(settings));
  }

  template <class AnySpec>
  RunResult run(const AnySpec& given, std::uint64_t seed = 0) {
    return given.compile().run({.seed = seed,
                                .sink = records.sink(),
                                .replay = {"again", {"--now"}},
                                .clock = {[this] { return Microseconds{++now_us}; }, {}}});
  }

  std::vector<events::Validation> validations_of(std::string_view name) const {
    auto found = records.only<events::Validation>();
    std::erase_if(found, [&](const auto& one) { return one.implementation != name; });
    return found;
  }

  double now_us = 0;
  InMemorySink records;
};

Spec::Candidate shell(std::string name, const std::string& script, double timeout_seconds = 60) {
  return Spec::Candidate::worker(
      std::move(name),
      [=](int x) {
        return WorkerSpec{"sh", {"-c", script, "sh", std::to_string(x)}, timeout_seconds};
      },
      [](const std::string& text) -> std::optional<int> {
        if (const auto number = parse_natural(trim(text))) return static_cast<int>(*number);
        return std::nullopt;
      });
}

TEST_F(BenchRun, TheEightOutcomesStayDistinct) {
  const auto flagged = [](int x) { return Result::raised(2 * x, {"inexact"}); };
  const auto ending = [](Outcome outcome) {
    return [outcome](int) { return Result::without_result(outcome, "so"); };
  };
  const RunResult result =
      run(spec()
              .add("value", twice)
              .add("raised_flags", flagged)
              .add("unsupported", ending(Outcome::unsupported))
              .add("expected_difference", ending(Outcome::expected_difference))
              .add("trapped", [](int) -> int { throw std::range_error("too big"); })
              .add(shell("parse_failure", "echo what"))
              .add(shell("aborted", "echo oh >&2; exit 3"))
              .add(shell("timeout", "sleep 60", 0.02))
              .relation());
  std::set<std::string> timed;
  for (const Standing& standing : result.scales[0].contenders) {
    EXPECT_EQ(to_string(validations_of(standing.name).at(0).outcome), standing.name);
    if (standing.summary) timed.insert(standing.name);
  }
  EXPECT_EQ(timed, (std::set<std::string>{"value", "raised_flags", "expected_difference"}));
  EXPECT_EQ(validations_of("trapped")[0].message, "too big");
  EXPECT_EQ(validations_of("parse_failure")[0].standard_output, "what\n");
  EXPECT_EQ(validations_of("aborted")[0].standard_error, "oh\n");
  EXPECT_EQ(validations_of("aborted")[0].exit_code, 3);
  EXPECT_EQ(records.only<events::Corpus>().at(0).expected_differences,
            3U);  // Before, after, and fresh.
  EXPECT_EQ(result.counterexamples.size(), 4U);
}

TEST_F(BenchRun, ComposedOraclesEachHaveTheirSay) {
  const auto near = [](int a, int b) { return std::abs(a - b) <= 1; };
  const RunResult result =
      run(spec({{"validation", "dataset"}})
              .add("far", [](int) { return 7; })
              .add("exact", twice)
              .add("near", [](int x) { return 2 * x + 1; })
              .add("flagged", [](int x) { return Result::raised(2 * x, {"overflow"}); })
              .reference(Spec::Candidate::stateless("oracle", twice), near)
              .relation());
  EXPECT_EQ(validations_of("exact").size(), 1U);  // A wrong peer is no witness against it.
  const auto both = validations_of("near");
  ASSERT_EQ(both.size(), 2U);
  EXPECT_EQ(std::tie(both[0].oracle, both[0].passed), std::tuple("reference", true));
  EXPECT_EQ(
      std::tie(both[1].oracle, both[1].passed, both[1].against, both[1].expected, both[1].actual),
      std::tuple("relational", false, "exact", "200", "201"));
  EXPECT_EQ(validations_of("flagged")[0].actual, "200 with overflow");
  EXPECT_FALSE(validations_of("flagged")[0].passed);
  EXPECT_TRUE(result.has_failures());
  EXPECT_EQ(records.only<events::Bench>().at(0).correct, false);
  EXPECT_EQ(records.only<events::Done>().at(0).bench_failed, 1U);
}

TEST_F(BenchRun, OneThatStopsWorkingOrKeepsItsResultIsWrong) {
  const auto seeded = [](const GenerationContext& context) {
    return static_cast<int>(context.seed % 100'000) + 1;
  };
  const RunResult result =
      run(Spec("twice", seeded)
              .protocol(bare_protocol())
              .add("honest", twice)
              .add("stops", [calls = 0](int x) mutable { return ++calls > 5 ? 0 : 2 * x; })
              .add("keeps", [kept = 0](int x) mutable { return kept = kept == 0 ? 2 * x : kept; })
              .relation());
  for (const events::Comparison& comparison : result.scales[0].comparisons) {
    EXPECT_TRUE(validations_of(comparison.candidate).front().passed);
    EXPECT_EQ(comparison.verdict, Verdict::wrong) << comparison.candidate;
  }
  EXPECT_EQ(result.counterexamples.size(), 2U);
}

TEST_F(BenchRun, AStatefulImplementationIsJudgedOverASequence) {
  const auto summing = [](const char* name, int limit) {
    return Spec::Candidate::in_process(name, 0, [limit](int total, int x) {
      return OperationResult<int, int>{total + x, std::min(total + x, limit)};
    });
  };
  Spec given = spec().add(summing("saturating", 150)).reference(summing("oracle", 1000));
  EXPECT_FALSE(run(given.steps(2)).has_failures());
  const events::Counterexample found = run(given.steps(3)).counterexamples.at(0);
  EXPECT_EQ(std::tie(found.expected, found.actual), std::tuple("300", "250"));
  EXPECT_TRUE(contains(found.message, {"step 3"}));
}

TEST_F(BenchRun, ShrinkingKeepsTheKindOfFailure) {
  const auto buggy = [](int x) {
    if (x < 10) throw std::range_error("another bug");
    return x < 37 ? 2 * x : 0;
  };
  const events::Counterexample found =
      run(spec().add("good", twice).add("buggy", buggy).relation().shrinker([](int x) {
        return smaller_integers(x);
      }),
          5)
          .counterexamples.at(0);
  EXPECT_EQ(found.shrink_path, (std::vector<std::string>{"50", "38", "37"}));
  EXPECT_EQ(std::tie(found.outcome, found.minimal_input, found.expected, found.actual, found.seed,
                     found.command),
            std::tuple(Outcome::value, "37", "74", "0", 5U, "again"));
  EXPECT_EQ(std::tie(found.fingerprint, found.minimal_fingerprint),
            std::tuple(stable_fingerprint("100"), stable_fingerprint("37")));
}

TEST(Shrinker, StopsAtItsLimitAndLeavesAPassAlone) {
  const Shrinker<int> shrinker{[](int x) { return std::vector{x - 1}; },
                               [](int x) { return std::to_string(x); }, 5};
  EXPECT_EQ(shrinker.shrink(100, [](int) { return std::optional(1); }).input, 95);
  EXPECT_EQ(shrinker.shrink(100, [](int) { return std::optional<int>(); }).input, 100);
  EXPECT_EQ(shorter_sequences(std::string("abc")),
            (std::vector<std::string>{"c", "bc", "ac", "ab"}));
}

TEST_F(BenchRun, AWorkersCounterexampleIsItsCommandOnTheSmallestInput) {
  const std::string script = "echo $(($1 < 3 ? 2 * $1 : 0))";
  const RunResult result = run(spec()
                                   .scales({8})
                                   .add(shell("good", "echo $(($1 * 2))"))
                                   .add(shell("bad", script, 30))
                                   .relation()
                                   .shrinker([](int x) { return smaller_integers(x); }));
  EXPECT_EQ(result.scales[0].contenders[0].times_us.size(), 8U);
  const events::Counterexample& found = result.counterexamples.at(0);
  EXPECT_EQ(std::tie(found.command, found.timeout_seconds), std::tuple("sh", 30.0));
  EXPECT_EQ(found.arguments, (std::vector<std::string>{"-c", script, "sh", "3"}));
}

TEST(Worker, TakesArgumentsAsTextAndReportsHowItEnded) {
  EXPECT_EQ(run_worker({"echo", {"$HOME; *"}}).standard_output, "$HOME; *\n");
  EXPECT_EQ(run_worker({"printf", {"a\\n\\nb"}}).standard_output, "a\n\nb");
  EXPECT_EQ(run_worker({"pwd", {}, 60, "/"}).standard_output, "/\n");
  EXPECT_EQ(run_worker({"sh", {"-c", "kill -KILL $$"}}).outcome, Outcome::trapped);
  EXPECT_EQ(run_worker({"sh", {"-c", "head -c 200000 /dev/zero >&2"}}).standard_error.size(),
            200'000U);
  EXPECT_EQ(run_worker({"sh", {"-c", "exec >&-; sleep 60"}, 0.02}).outcome, Outcome::timeout);
  EXPECT_EQ(run_worker({"yes", {}, 0.02}).outcome, Outcome::timeout);
  EXPECT_TRUE(
      fails(Error::Kind::system, [] { run_worker({"no-such-program"}); }, {"no-such-program"}));
  EXPECT_TRUE(is_refused([] { run_worker({"true", {}, 0}); }, {"time limit"}));
}

TEST_F(BenchRun, AFailureWhileTimingIsWrongToo) {
  int calls = 0;
  const RunResult result = run(spec().add("a", twice).add("flaky", [&](int) {
    return ++calls < 7 ? 0 : throw std::range_error("worn out");
  }));
  EXPECT_EQ(result.scales[0].comparisons[0].verdict, Verdict::wrong);
  EXPECT_TRUE(result.scales[0].contenders[1].times_us.empty());
  EXPECT_EQ(result.counterexamples.at(0).outcome, Outcome::trapped);
  EXPECT_EQ(std::ranges::count(records.only<events::Observation>(), "trapped",
                               &events::Observation::reason),
            1);
}

TEST_F(BenchRun, WorkInPlaceGetsItsInputBackAsThePolicySays) {
  const auto largest_seen = [&](Settings settings) {
    int largest = 0;
    const auto increment = [&](int& x) { largest = std::max(largest, x++); };
    Spec given = spec(settings).add("a", increment).add("b", increment).relation();
    EXPECT_FALSE(run(given.fixture({.prepare = [](int& x, const SampleContext&) {
                   x -= 100;
                 }})).has_failures());
    return largest;
  };
  EXPECT_EQ(largest_seen({{"min_iterations", "3"}, {"setup", "iteration"}}), 0);
  EXPECT_EQ(largest_seen({{"min_iterations", "3"}}), 2);
  EXPECT_EQ(largest_seen({{"setup", "dataset"}}), 9);
  EXPECT_EQ(largest_seen({{"setup", "dataset"}, {"workspace", "shared"}}), 19);
}

TEST_F(BenchRun, AnImmutableFixtureIsNeverCopied) {
  std::set<const int*> places;
  const auto look = [&](const int& x) { return (places.insert(&x), x); };
  run(spec().add("a", look).add("b", look).fixture(Fixture<int>::immutable()));
  EXPECT_EQ(places.size(), 1U);
}

TEST_F(BenchRun, OutputsAreFoldedInTheBatchAndFinishedOutsideIt) {
  int sum = 0;
  const RunResult result = run(spec()
                                   .add("a", twice)
                                   .output({[&](int y) {
                                              sum += y;
                                              now_us += 5;
                                            },
                                            [&](std::string_view) { now_us += 1000; }}));
  EXPECT_EQ(sum, 200 * (2 + 8));
  EXPECT_EQ(result.scales[0].contenders[0].times_us, std::vector(8, 6.0));
}

TEST_F(BenchRun, InputsDependOnTheSeedAndDatasetAlone) {
  const auto inputs = [&](std::uint64_t seed) {
    std::set<std::uint64_t> seen;
    run(BenchSpec<std::uint64_t, bool>(
            "draw", [](const GenerationContext& context) { return context.random(0); })
            .scales({1, 2})
            .protocol(bare_protocol({{"datasets", "3"}, {"setup", "run"}}))
            .add("a", [&](std::uint64_t x) { return seen.insert(x).second; }),
        seed);
    return seen;
  };
  EXPECT_EQ(inputs(1).size(), 8U);  // One at each size is only validated.
  EXPECT_EQ(inputs(1), inputs(1));
  EXPECT_NE(inputs(1), inputs(2));
}

TEST_F(BenchRun, ASweepFindsItsCrossover) {
  const RunResult result = run(spec()
                                   .scales(geometric_scales(8, 128))
                                   .add("linear", [&](int n) { return (now_us += 32 * n, 0); })
                                   .add("quadratic", [&](int n) { return (now_us += n * n, 0); }));
  const events::Crossover& found = result.crossovers.at(0);
  EXPECT_EQ(std::tie(found.trend, found.low, found.high, found.below, found.above),
            std::tuple(events::Trend::crossover, 16U, 64U, "quadratic", "linear"));
}

TEST_F(BenchRun, CompilingRefusesWhatCannotRun) {
  EXPECT_TRUE(is_refused([] { spec().compile(); }, {"'twice' has no implementation"}));
  EXPECT_TRUE(is_refused([] { spec().add("a", twice).add("a", twice).compile(); }, {"named 'a'"}));
  EXPECT_TRUE(is_refused([] { spec().add("a", twice).scales({4, 4}).compile(); }, {"4 follows 4"}));
  EXPECT_TRUE(is_refused([] { spec().add("a", twice).relation().compile(); }, {"no second"}));
  EXPECT_TRUE(is_refused(
      [] { spec({{"min_iterations", "5"}, {"max_iterations", "4"}}).add("a", twice).compile(); },
      {"'min_iterations' is 5"}));
  const auto broken =
      Spec::Candidate::stateless("oracle", [](int) -> int { throw std::range_error("no idea"); });
  EXPECT_TRUE(is_refused([&] { run(spec().add("a", twice).reference(broken)); },
                         {"the reference", "no idea"}));
}

}  // namespace
}  // namespace iron::testing
