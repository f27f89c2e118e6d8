#include "measure/timing/calibration.h"

#include <algorithm>
#include <cmath>

namespace iron::measure {
namespace {

constexpr std::size_t remembered_batches = 15;
constexpr double steady_within = 0.05;

// An early batch can be all overhead, or too short for the timer to see.
constexpr std::uint64_t max_growth = 10;

}  // namespace

Calibration::Calibration(const Protocol& protocol, std::size_t contenders)
    : protocol_(protocol.calibration),
      amortises_setup_(protocol.setup.timed &&
                       protocol.setup.frequency != SetupFrequency::iteration),
      batch_us_(protocol_.batch_us),
      short_batch_us_(std::min(batch_us_, protocol_.noisy_batch_us)),
      paces_(contenders) {}

std::uint64_t Calibration::iterations_in(double batch_us, std::size_t contender) const {
  const double wanted = std::round(batch_us / std::max(paces_[contender].iteration_us, 1e-6));
  return static_cast<std::uint64_t>(std::clamp(wanted,
                                               static_cast<double>(protocol_.min_iterations),
                                               static_cast<double>(protocol_.max_iterations)));
}

std::uint64_t Calibration::warmup_iterations(std::size_t contender) const {
  return paces_[contender].next_iterations;
}

bool Calibration::record_warmup(std::size_t contender, double iteration_us) {
  Pace& pace = paces_[contender];
  if (pace.recent_us.size() == remembered_batches) pace.recent_us.erase(pace.recent_us.begin());
  pace.recent_us.push_back(std::isfinite(iteration_us) ? iteration_us : batch_us_);
  // Not the fastest: on a busy machine, threaded work can be a thousand times slower than that.
  pace.iteration_us = stats::summarize(pace.recent_us).median;

  const std::uint64_t last = pace.next_iterations;
  pace.next_iterations = std::min(iterations_in(short_batch_us_, contender), max_growth * last);
  return pace.next_iterations < 2 * last;
}

bool Calibration::is_steady(std::size_t contender, double iteration_us) const {
  const double usual = paces_[contender].iteration_us;
  return std::abs(iteration_us - usual) <= steady_within * usual;
}

void Calibration::shorten() {
  // A setup's share of an iteration would grow, and that is another experiment.
  if (!amortises_setup_) batch_us_ = short_batch_us_;
}

std::uint64_t Calibration::iterations(std::size_t contender,
                                      const std::vector<std::size_t>& field) const {
  // A batch has fixed costs: the timer, cold caches, a timed setup. Unequal counts would spread
  // them unequally, so contenders that are close take one count.
  const auto own = [&](std::size_t one) { return iterations_in(batch_us_, one); };
  if (amortises_setup_) return own(std::ranges::min(field, {}, own));
  const std::uint64_t mine = own(contender);
  const std::uint64_t baselines = own(field.front());
  return mine <= 2 * baselines && baselines <= 2 * mine ? baselines : mine;
}

}  // namespace iron::measure
