#include <iron/finding.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <limits>

#include "runtime/cache.h"
#include "support/files.h"
#include "support/hash.h"
#include "support/parse.h"
#include "support/process.h"
#include "support/text.h"
#include "support/utf8.h"
#include "tests/support/expect.h"

namespace iron::testing {
namespace {

TEST(Text, AFloatIsReadWholeAndInRange) {
  const double infinity = std::numeric_limits<double>::infinity();
  const std::vector<std::pair<std::string_view, double>> floats{
      {"0.1", 0.1},        {"-.5e+1", -5}, {"5e-324", 5e-324},
      {"-inf", -infinity}, {"0e-999", 0},  {{"1.23", 3}, 1.2}};
  for (const auto& [text, wanted] : floats)
    EXPECT_EQ(parse_number(text).value_or(1).to_double(), wanted) << text;
  for (const char* text : {"0.1,5", "2e", "0x1p3", "", " 1", "+1", "-", "1e999", "1e-999"})
    EXPECT_FALSE(parse_number(text)) << text;
}

TEST(Text, WidthsAreThoseOfATerminal) {
  EXPECT_EQ(display_width("a行列"), 5U);
  EXPECT_EQ(display_width("e\u0301\xFF"), 2U);
  EXPECT_EQ(first_columns("a行列", 4), "a行");
  EXPECT_EQ(last_columns("a行列", 3), "列");

  Finding finding{};
  finding.remark = {.file = "a", .line = 1, .column = 9, .message = "m", .source = "\t行列 x"};
  EXPECT_TRUE(to_string(finding).ends_with("| \t     ^")) << to_string(finding);
}

TEST(Text, SuggestsOnlyWhatIsNear) {
  const std::vector<std::string> words{"out", "warmup_iters", "x"};
  EXPECT_EQ(suggestion("warmpu_iter", words), "; did you mean 'warmup_iters'?");
  EXPECT_EQ(suggestion("output", words), "; did you mean 'out'?");
  EXPECT_EQ(suggestion("banana", words), "");
  EXPECT_EQ(suggestion("y", words), "");
}

TEST(Text, AStringLiteralCannotBeBrokenOutOf) {
  EXPECT_EQ(c_string_literal("a\"\\\n\0011é?"
                             "?/"),
            R"("a\"\\\n\0011\303\251?\?/")");
}

TEST(Hash, TheBoundaryBetweenPartsMatters) { EXPECT_NE(digest({"ab", "c"}), digest({"a", "bc"})); }

TEST(Process, PassesArgumentsAsTextAndReportsHowItEnded) {
  const Completed echo = run_process(
      {.arguments = {"sh", "-c", R"(printf '%s|%s' "$1" "$X"; exit 3)", "sh", "$X; `a`"},
       .environment = {"X=1"}});
  EXPECT_EQ(echo.output, "$X; `a`|1\n");
  EXPECT_EQ(echo.status.describe(), "exited with status 3");
  EXPECT_EQ(run_process({{"sh", "-c", "kill -9 $$"}}).status.signal, SIGKILL);
  EXPECT_TRUE(fails(Error::Kind::system, [] { run_process({{"no-such-program"}}); },
                    {"cannot run no-such-program"}));
}

TEST(Process, DoesNotWaitForADescendantThatHoldsItsOutput) {
  EXPECT_EQ(
      run_process({.arguments = {"sh", "-c", "sleep 6000 & echo done"}, .own_group = true}).output,
      "done\n");
}

TEST(KernelCache, ADamagedOrMisplacedEntryIsAMiss) {
  const TemporaryDirectory folder;
  const device::KernelCache cache(folder.path() / "new");
  EXPECT_EQ(cache.find("a"), std::nullopt);
  ASSERT_TRUE(cache.store("a", "compiled"));
  EXPECT_EQ(cache.find("a"), "compiled");

  const std::string whole = read_file(cache.path_of("a"));
  write_file(cache.path_of("b"), whole);
  EXPECT_EQ(cache.find("b"), std::nullopt);
  for (const std::string& damaged :
       {std::string(), whole.substr(0, whole.size() - 1), "C" + whole.substr(1)}) {
    write_file(cache.path_of("a"), damaged);
    EXPECT_EQ(cache.find("a"), std::nullopt);
  }
}

TEST(KernelCache, AnEntryStaysWholeWhileWritersRaceAndAreKilled) {
  const TemporaryDirectory folder;
  const device::KernelCache cache(folder.path());
  const std::string contents(1 << 20, 'x');
  ASSERT_TRUE(cache.store("key", contents));
  for (int round = 0; round < 10; ++round) {
    std::array<pid_t, 2> writers{};
    for (pid_t& writer : writers) {
      writer = ::fork();
      ASSERT_GE(writer, 0);
      while (writer == 0) cache.store("key", contents);
    }
    for (int read = 0; read < round; ++read) EXPECT_TRUE(cache.find("key") == contents);
    for (const pid_t writer : writers) {
      ::kill(writer, SIGKILL);
      ::waitpid(writer, nullptr, 0);
    }
    EXPECT_TRUE(cache.find("key") == contents);
  }
}

}  // namespace
}  // namespace iron::testing
