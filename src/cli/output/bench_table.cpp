#include "cli/output/bench_table.h"

#include <algorithm>

#include "measure/records/records.h"
#include "support/text.h"

namespace iron::cli {
namespace {

std::string rate_text(std::optional<double> rate) { return rate ? formatted("{:.1f}", *rate) : ""; }

// Returns the share of whichever ceiling the bench is nearer to, and its arithmetic intensity.
std::string roofline_columns(const events::Bench& bench,
                             const std::optional<events::Roofline>& roofline) {
  const double gbps = bench.iron_gbps.value_or(0);
  std::string share;
  if (roofline) {
    const double of_memory = gbps / roofline->gbps;
    const double of_compute = bench.gflops.value_or(0) / roofline->gflops;
    share = formatted("{:.0f}% of {}", 100 * std::max(of_memory, of_compute),
                      of_memory >= of_compute ? "memory" : "compute");
  }
  const std::string intensity =
      bench.gflops && gbps > 0 ? formatted("{:.2f}", *bench.gflops / gbps) : "";
  return formatted("{:>12}{:>9}{:>17}{:>8}", duration_text(bench.min_us), bench.samples, share,
                   intensity);
}

Style style_of(events::Verdict verdict) {
  switch (verdict) {
    case events::Verdict::faster: return Style::green;
    case events::Verdict::slower: return Style::yellow;
    case events::Verdict::wrong: return Style::red;
    default: return Style::dim;
  }
}

}  // namespace

std::string duration_text(std::optional<double> microseconds) {
  if (!microseconds) return "";
  const double value = *microseconds;
  if (value >= 1e6) return formatted("{:.3f} s ", value / 1e6);
  return value >= 1e3 ? formatted("{:.3f} ms", value / 1e3) : formatted("{:.2f} µs", value);
}

std::string bench_heading(bool verbose) {
  std::string heading = formatted("{:>12}{:>10}{:>10}", "time", "GB/s", "GFLOP/s");
  if (verbose)
    heading += formatted("{:>12}{:>9}{:>17}{:>8}", "fastest", "samples", "roofline", "FLOP/B");
  return heading;
}

std::string bench_columns(const events::Bench& bench, bool verbose,
                          const std::optional<events::Roofline>& roofline) {
  std::string row = formatted("{:>12}{:>10}{:>10}",
                              duration_text(bench.median_us ? bench.median_us : bench.mean_us),
                              rate_text(bench.iron_gbps), rate_text(bench.gflops));
  if (verbose) row += roofline_columns(bench, roofline);
  if (bench.iron_pct) {
    row += formatted("  {:.0f}% of the reference's {} GB/s", *bench.iron_pct,
                     rate_text(bench.ref_gbps));
  }
  return row;
}

std::string rival_name(const events::Comparison& comparison) {
  return comparison.candidate == events::own_implementation ? comparison.baseline
                                                            : comparison.candidate;
}

std::string comparison_columns(const events::Comparison& comparison, const Terminal& terminal) {
  const bool is_own = comparison.candidate == events::own_implementation;
  const std::string time = duration_text(is_own ? comparison.baseline_us : comparison.candidate_us);
  // This is the baseline's row, where "wrong" would seem to be said of the baseline.
  if (is_own && comparison.verdict == events::Verdict::wrong)
    return formatted("{:>12}  the baseline, which {} does not match", time, comparison.candidate);
  std::string text =
      formatted("{:>12}  {} is {}", time, printable_name(comparison.candidate),
                terminal.styled(style_of(comparison.verdict), to_string(comparison.verdict)));
  if (comparison.speedup && comparison.ci_low && comparison.ci_high) {
    return formatted("{}: {:.3f}x [{:.3f}, {:.3f}] the speed of {}", text, *comparison.speedup,
                     *comparison.ci_low, *comparison.ci_high, printable_name(comparison.baseline));
  }
  if (comparison.verdict == events::Verdict::wrong || comparison.message.empty()) return text;
  return formatted("{}: {}", text, printable_name(comparison.message));
}

std::string crossover_text(const events::Crossover& crossover) {
  if (crossover.trend == events::Trend::crossover) {
    return formatted("crossover: {} is faster up to {}, and {} from {}", crossover.below,
                     crossover.low.value_or(0), crossover.above, crossover.high.value_or(0));
  }
  const std::string pair = formatted("{} and {}", crossover.baseline, crossover.candidate);
  if (crossover.trend == events::Trend::none) return "no crossover between " + pair;
  std::vector<std::string> wins;
  for (std::size_t i = 0; i < std::min(crossover.scales.size(), crossover.winners.size()); ++i) {
    if (!crossover.winners[i].empty())
      wins.push_back(formatted("{} at {}", crossover.winners[i], crossover.scales[i]));
  }
  return formatted("{} trade places more than once: {}", pair, join(wins));
}

}  // namespace iron::cli
