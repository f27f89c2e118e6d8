// A contest whose time passes only when its contenders say so.
#pragma once

#include <iron/measure/loop.h>

#include <algorithm>
#include <initializer_list>
#include <utility>

namespace iron::testing {

using Settings = std::initializer_list<std::pair<std::string_view, std::string_view>>;

/// Return a protocol that takes exactly its least counts, of one iteration each, but for `settings`
inline measure::Protocol bare_protocol(Settings settings = {}) {
  measure::Protocol protocol;
  protocol.design = {
      .exploratory_blocks = 0, .confirmatory_blocks = 8, .min_time_ms = 0, .budget_ms = 0};
  protocol.calibration = {.batch_us = 0, .warmup_iters = 0, .warmup_ms = 0};
  protocol.resamples = 200;
  for (const auto& [key, text] : settings) protocol.set(key, text);
  return protocol;
}

/// Return a clock that reads `now_us`, and adds to it to sleep
inline measure::Clock fake_clock(double& now_us) {
  return {[&now_us] { return Microseconds{now_us}; },
          [&now_us](Microseconds time) { now_us += time.value; }};
}

class FakeContest {
 public:
  explicit FakeContest(Settings settings = {}) {
    contest.protocol = bare_protocol(settings);
    contest.clock = fake_clock(now_us);
    contest.contenders.reserve(8);
  }
  FakeContest(const FakeContest&) = delete;
  FakeContest& operator=(const FakeContest&) = delete;

  /// Add a contender whose batches take what `cost` gives for their iterations
  measure::Contender& add(std::string name, std::function<double(double iterations)> cost) {
    return contest.contenders.emplace_back(measure::Contender{
        std::move(name), [this, cost = std::move(cost)](std::uint64_t iterations) {
          const double taken = cost(static_cast<double>(iterations));
          now_us += taken;
        }});
  }

  measure::Contender& add(std::string name, double iteration_us) {
    return add(std::move(name), [iteration_us](double count) { return count * iteration_us; });
  }

  measure::Standings run() { return measure::run_contest(contest, records.sink()); }

  std::vector<events::Observation> observations(
      std::string_view name, events::Phase phase = events::Phase::confirmatory) const {
    auto found = records.only<events::Observation>();
    std::erase_if(
        found, [&](const auto& one) { return one.implementation != name || one.phase != phase; });
    return found;
  }

  double now_us = 0;
  measure::Contest contest;
  measure::InMemorySink records;
};

}  // namespace iron::testing
