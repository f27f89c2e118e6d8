// Records, sinks, policies as text, and identities.
#include <iron/measure/generator.h>

#include <csignal>
#include <limits>
#include <set>

#include "measure/records/records.h"
#include "support/files.h"
#include "support/text.h"
#include "tests/support/expect.h"
#include "tests/support/fake_contest.h"

namespace iron::testing {
namespace {

using measure::Protocol;

template <class Type>
Type parsed(std::string_view line) {
  return std::get<Type>(events::parse_line(line).value_or(events::Unknown()));
}

events::Observation an_observation() {
  return {{"copy", "f32", "cuda", "64"},
          "iron",
          events::Phase::exploratory,
          1,
          2,
          3,
          4,
          5,
          0.1 + 0.2,
          false,
          "throttled",
          1e-7};
}

TEST(Records, AnObservationReadsBackOnlyWhenWhole) {
  events::Observation observation = an_observation();
  const std::string line = events::to_line(observation);
  EXPECT_EQ(parsed<events::Observation>(line), observation);
  EXPECT_EQ(parsed<events::Observation>(' ' + line), observation);
  for (std::size_t size = 0; size < line.size(); ++size)
    EXPECT_FALSE(events::parse_line(line.substr(0, size)));

  observation.implementation = "é \"\\\n";
  EXPECT_EQ(parsed<events::Observation>(events::to_line(observation)), observation);
}

TEST(Records, NumbersThatJsonCannotHoldAreNull) {
  events::Observation observation = an_observation();
  observation.time_us = std::numeric_limits<double>::infinity();
  EXPECT_TRUE(contains(events::to_line(observation), {R"("time_us":null)"}));
}

TEST(Records, AFieldOfTheWrongKindIsNamed) {
  const auto refusal = [](std::string_view fields, std::initializer_list<std::string_view> parts) {
    return is_refused(
        [&] { events::parse_line(formatted(R"({{"type":"observation",{}}})", fields)); }, parts);
  };
  EXPECT_TRUE(refusal(R"("phase":"late")", {"'phase'", "confirmatory", "'late'"}));
  EXPECT_TRUE(refusal(R"("time_us":"3")", {"'time_us'", "string"}));
  EXPECT_TRUE(refusal(R"("block":-1)", {"'block'", "-1"}));
  EXPECT_TRUE(refusal(R"("block":1.5)", {"'block'", "1.5"}));
}

TEST(Records, OutcomesAndReplaysSurviveAStream) {
  std::set<std::string> lines;
  for (std::uint8_t i = 0; i < 8; ++i) {
    events::Counterexample record;
    record.outcome = static_cast<events::Outcome>(i);
    record.seed = ~std::uint64_t{0};
    record.arguments = {"a b", ""};
    const std::string line = events::to_line(record);
    const auto read = parsed<events::Counterexample>(line);
    EXPECT_EQ(std::tie(read.outcome, read.seed, read.arguments),
              std::tie(record.outcome, record.seed, record.arguments));
    lines.insert(line);
  }
  EXPECT_EQ(lines.size(), 8U);
}

TEST(Sinks, TeeFeedsBoth) {
  measure::InMemorySink memory;
  std::string text;
  measure::tee(memory.sink(), measure::streaming_jsonl(
                                  [&](std::string_view line) { text += line; }))(an_observation());
  EXPECT_EQ(memory.only<events::Observation>(), std::vector{an_observation()});
  EXPECT_EQ(text, events::to_line(an_observation()) + '\n');
}

TEST(Sinks, AFileSinkReplacesOnlyASavedRun) {
  const TemporaryDirectory folder;
  const Path path = folder.path() / "run.jsonl";
  FakeContest fake;
  fake.add("a", [](double) { return 1; });
  for (int run = 0; run < 2; ++run) measure::run_contest(fake.contest, measure::jsonl_file(path));
  write_file(path, "notes");
  EXPECT_TRUE(is_refused([&] { measure::jsonl_file(path); }, {"another kind of file"}));
  EXPECT_EQ(read_file(path), "notes");
}

TEST(SinksDeathTest, AKilledRunLeavesEveryFinishedBlock) {
  const TemporaryDirectory folder;
  const Path path = folder.path() / "run.jsonl";
  FakeContest fake;
  int runs = 0;
  fake.add("a", [&](double) { return ++runs == 2 + 6 ? std::raise(SIGKILL) : 1; });
  EXPECT_EXIT(measure::run_contest(fake.contest, measure::jsonl_file(path)),
              ::testing::KilledBySignal(SIGKILL), "");
  const std::vector<std::string> lines = split(read_file(path), '\n');
  ASSERT_EQ(lines.size(), 1U + 5 + 1);
  EXPECT_EQ(parsed<events::ProtocolUsed>(lines[0]).settings, fake.contest.protocol.settings());
  EXPECT_EQ(parsed<events::Observation>(lines[5]).block, 4U);
}

TEST(Protocol, EveryKeyReadsBackAndChangesTheIdentity) {
  const std::map<std::string, std::string> words{
      {"setup", "run"},    {"setup_timed", "true"},       {"workspace", "shared"},
      {"order", "fixed"},  {"validation", "measurement"}, {"outliers", "mad"},
      {"resamples", "500"}};
  std::set<std::string> identities{protocol_identity(Protocol())};
  for (const auto& [key, usual] : Protocol().settings()) {
    EXPECT_EQ(protocol_identity(Protocol().set(key, usual)), protocol_identity(Protocol()));
    const std::string other = words.contains(key) ? words.at(key) : "77";
    EXPECT_EQ(Protocol().set(key, other).settings().at(key), other);
    EXPECT_TRUE(identities.insert(protocol_identity(Protocol().set(key, other))).second) << key;
  }
}

TEST(Protocol, PresetsReplaceEveryField) {
  const Protocol strict = Protocol().set("order", "fixed").set("preset", "strict");
  EXPECT_EQ(std::tie(strict.order, strict.threshold, strict.calibration.batch_us),
            std::tuple(measure::OrderPolicy::balanced, 0.5, 10'000.0));
  EXPECT_EQ(Protocol::preset("quick").design.confirmatory_blocks, 3U);
}

TEST(Protocol, BadTextNamesItsKey) {
  const auto refusal = [](const char* key, const char* text, std::string_view part) {
    return is_refused([&] { Protocol().set(key, text); }, {key, part});
  };
  EXPECT_TRUE(refusal("treshold", "1", "did you mean 'threshold'"));
  EXPECT_TRUE(refusal("order", "random", "balanced, fixed"));
  EXPECT_TRUE(refusal("preset", "fast", "quick"));
  EXPECT_TRUE(refusal("datasets", "0", "from 1"));
  EXPECT_TRUE(refusal("datasets", "-2", "whole number"));
  EXPECT_TRUE(refusal("budget_ms", "nan", "nan"));
  EXPECT_TRUE(refusal("budget_ms", "2s", "'2s'"));
  EXPECT_TRUE(refusal("setup_timed", "yes", "true or false"));
}

TEST(Identity, AnArtifactsCoversItsProgramAndProtocol) {
  const std::set<std::string> identities{
      artifact_identity({"s", "c", "f", "d"}, Protocol()),
      artifact_identity({"S", "c", "f", "d"}, Protocol()),
      artifact_identity({"s", "C", "f", "d"}, Protocol()),
      artifact_identity({"s", "c", "F", "d"}, Protocol()),
      artifact_identity({"s", "c", "f", "D"}, Protocol()),
      artifact_identity({"s", "c", "f", "d"}, Protocol::preset("quick"))};
  EXPECT_EQ(identities.size(), 6U);
}

TEST(Identity, EnvironmentsDifferOnlyInWhatBearsOnSpeed) {
  const events::Environment here = measure::environment_snapshot();
  auto there = parsed<events::Environment>(events::to_line(here));
  there.hostname = there.timestamp = there.revision = there.run_id = "other";
  EXPECT_EQ(incompatibilities(here, there), std::vector<std::string>());
  there.driver = "580";
  EXPECT_EQ(incompatibilities(here, there), std::vector<std::string>{"driver was '' and is '580'"});
}

TEST(Generator, SeedsAndFingerprintsNeverChange) {
  EXPECT_EQ(measure::derive_seed(42, "vector-add", 3), 2777873137069518105U);
  EXPECT_EQ(measure::stable_fingerprint("[1, 2]"), "902d2a1ec4795d7e");
  EXPECT_NE(measure::measurement_seed(1, 2, 3), measure::measurement_seed(1, 3, 2));
  EXPECT_NE(measure::generation_context(1, "ab", "c", {}).seed,
            measure::generation_context(1, "a", "bc", {}).seed);
}

}  // namespace
}  // namespace iron::testing
