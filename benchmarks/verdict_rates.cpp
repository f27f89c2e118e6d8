// How often the default protocol misjudges callables: `verdict_rates [SAME [MORE]]` makes that many
// comparisons of some work with itself, and with 10% more of it. It keeps every core busy
// meanwhile.
#include <iron/measure.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <thread>

namespace {

using namespace iron::measure;

// One copy of the code serves both sides, so that only its length differs.
[[gnu::noinline]] std::uint64_t churn(std::uint64_t state, int steps) {
  for (int i = 0; i < steps; ++i) state = (state ^ (state >> 29)) * 0x9E3779B97F4A7C15;
  return state;
}

struct Tally {
  std::map<Verdict, int> verdicts;
  double longest_seconds = 0;
};

Tally compare(const char* title, int count, int steps, int other_steps) {
  const auto plan =
      BenchSpec<std::uint64_t, std::uint64_t>(
          "churn", [](const GenerationContext& context) { return context.seed; })
          .add("baseline", [steps](std::uint64_t state) { return churn(state, steps); })
          .add("candidate",
               [other_steps](std::uint64_t state) { return churn(state, other_steps); })
          .compile();
  Tally tally;
  for (int i = 0; i < count; ++i) {
    const auto start = std::chrono::steady_clock::now();
    const RunResult result = plan.run({.seed = static_cast<std::uint64_t>(i)});
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    ++tally.verdicts[result.scales[0].comparisons[0].verdict];
    tally.longest_seconds = std::max(tally.longest_seconds, taken.count());
  }
  std::printf("%s, %d times, in at most %.2f s each:", title, count, tally.longest_seconds);
  for (const auto& [verdict, times] : tally.verdicts)
    std::printf(" %d %s", times, std::string(to_string(verdict)).c_str());
  std::printf("\n");
  return tally;
}

}  // namespace

int main(int argc, char** argv) try {
  const int same_count = argc > 1 ? std::stoi(argv[1]) : 200;
  const int more_count = argc > 2 ? std::stoi(argv[2]) : 50;
  std::vector<std::jthread> neighbours;
  for (std::uint64_t core = 0; core < environment_snapshot().cores; ++core) {
    neighbours.emplace_back([](const std::stop_token& stop) {
      std::vector<std::uint64_t> memory(std::size_t{1} << 21);
      while (!stop.stop_requested()) {
        for (std::uint64_t& word : memory) word = churn(word + 1, 1);
      }
    });
  }

  Tally same = compare("The same work", same_count, 10'000, 10'000);
  Tally more = compare("10% more work", more_count, 10'000, 11'000);
  const int false_alarms = same.verdicts[Verdict::faster] + same.verdicts[Verdict::slower];
  const bool is_met = 50 * false_alarms <= same_count &&
                      10 * more.verdicts[Verdict::slower] >= 9 * more_count &&
                      std::max(same.longest_seconds, more.longest_seconds) <= 2;
  return is_met ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
