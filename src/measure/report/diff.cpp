#include "measure/report/diff.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/errors.h"
#include "support/text.h"

namespace iron::report {
namespace {

// A sample this many times the median was interrupted. One that is less slow may show a state of
// the machine in which another run could spend all its time.
constexpr double interruption_ratio = 2;

// A bench's time in one file, and how far another run's may lie from it, as a logarithm.
struct Estimate {
  double time_us;
  double noise;
};

// An interval for the median narrows with every sample, but what differs between runs (placement
// in memory, clocks, neighbours) does not average out. So the noise is the samples' own scatter.
double scatter_of(const Case& one, double time_us) {
  const auto own = std::ranges::find(one.timings, one.own_name(), &Timings::implementation);
  if (own != one.timings.end() && own->times_us.size() >= 5) {
    std::vector<double> times = own->times_us;
    std::ranges::sort(times);
    const double median = stats::quantile(times, 0.5);
    // Interruptions that reach the median still count, by lifting it from the fastest samples.
    const double lift = median / stats::quantile(times, 0.05);
    std::erase_if(times, [&](double time) { return time > interruption_ratio * median; });
    return std::log(std::max(lift, stats::quantile(times, 0.75) / stats::quantile(times, 0.25)));
  }
  // For bell-shaped samples, half of the way to the fastest is about an interquartile range.
  return std::max(0.0, std::log(time_us / usable(one.benches.back().min_us).value_or(time_us)) / 2);
}

std::optional<Estimate> estimate_of(const Case* found) {
  if (found == nullptr) return std::nullopt;
  const Case& one = *found;
  std::vector<double> times;
  for (const events::Bench& bench : one.benches) {
    if (const auto time = usable(bench.median_us ? bench.median_us : bench.mean_us))
      times.push_back(*time);
  }
  if (times.empty() || one.is_wrong() || !one.errors.empty()) return std::nullopt;
  const stats::Summary runs = stats::summarize(times);
  // Joined runs show the noise between runs directly.
  return Estimate{runs.median,
                  std::max(scatter_of(one, times.back()), std::log(runs.max / runs.min) / 2)};
}

Change judge(double shift, double noise, double threshold) {
  if (shift > threshold + noise) return Change::slower;
  if (shift < -threshold - noise) return Change::faster;
  if (shift + noise >= std::max(std::numbers::ln2, threshold)) return Change::too_noisy;
  return std::abs(shift) <= threshold ? Change::unchanged : Change::inconclusive;
}

std::string why_wrong(const Case& one) {
  if (!one.findings.empty()) return one.findings.front().finding.remark.message;
  if (!one.wrong.empty()) return join({one.wrong.begin(), one.wrong.end()}) + " failed validation";
  return one.benches.back().message;
}

std::string why_untimed(const Case& one) {
  if (one.is_wrong()) return "it was wrong: " + why_wrong(one);
  return one.errors.empty() ? "it has no time" : "it failed: " + one.errors.front();
}

// Either side can be null.
DiffRow compare(const Case* base, const Case* changed, const DiffLimits& limits) {
  const auto before = estimate_of(base);
  DiffRow row{changed != nullptr ? changed->subject : base->subject, Change::missing};
  if (before) row.base_us = before->time_us;
  if (changed == nullptr) return row;
  const auto after = estimate_of(changed);
  if (changed->is_wrong()) {
    row.change = Change::wrong;
    row.note = why_wrong(*changed);
  } else if (!changed->errors.empty()) {
    row.change = Change::crashed;
    row.note = changed->errors.front();
  } else if (!after) {
    row.note = changed->skipped ? "it was skipped" : "it has no time";
  } else if (!before) {
    row.change = base == nullptr ? Change::added : Change::uncompared;
    row.new_us = after->time_us;
    if (base != nullptr) row.note = "in the base, " + why_untimed(*base);
  } else {
    const double noise =
        std::hypot(before->noise, after->noise, std::log1p(limits.noise_percent / 100));
    row.new_us = after->time_us;
    row.noise_percent = 100 * std::expm1(noise);
    row.change = judge(std::log(after->time_us / before->time_us), noise,
                       std::log1p(limits.threshold_percent / 100));
    if (!base->protocol_identity.empty() && !changed->protocol_identity.empty() &&
        base->protocol_identity != changed->protocol_identity) {
      row.note = "its policies changed";
    }
  }
  return row;
}

bool has_result(const Case& one) {
  return !one.benches.empty() || !one.errors.empty() || one.is_wrong();
}

std::set<std::string> devices_of(const Run& run) {
  std::set<std::string> devices;
  for (const Case& one : run.cases) {
    if (!one.benches.empty()) devices.insert(one.subject.device);
  }
  return devices;
}

// A file can hold several runs, and each of one file's has to suit each of the other's.
std::vector<std::string> differences(const Run& base, const Run& changed) {
  std::set<std::string> found;
  for (const events::Environment& before : base.environments) {
    for (const events::Environment& after : changed.environments) {
      if (before.device != after.device) continue;
      for (const std::string& difference : events::incompatibilities(before, after))
        found.insert(formatted("{}: {}", before.device, difference));
    }
  }
  for (const events::Device& before : base.devices) {
    for (const events::Device& after : changed.devices) {
      if (before.name == after.name && before.description != after.description && found.empty())
        found.insert(formatted("{} was '{}' and is '{}'", before.name, before.description,
                               after.description));
    }
  }
  return {found.begin(), found.end()};
}

const Case* find_result(const Run& run, events::Subject subject) {
  if (const Case* found = run.find(subject)) return found;
  subject.shape.clear();  // A setup that fails, or is skipped, never gets as far as a shape.
  const Case* shapeless = run.find(subject);
  return shapeless != nullptr && shapeless->benches.empty() ? shapeless : nullptr;
}

// A failed setup has no shape, and a crash ends its sweep, so either stands for the other shapes.
const Case* find_failure(const Run& base, const events::Subject& subject) {
  const auto found = std::ranges::find_if(base.cases, [&](const Case& one) {
    return !one.errors.empty() && one.benches.empty() && one.subject.name == subject.name &&
           one.subject.dtype == subject.dtype;
  });
  return found == base.cases.end() ? nullptr : &*found;
}

// What the base lacks is new only if the base got as far as looking for it.
DiffRow compare_unmatched(const Run& base, const Case& changed, const DiffLimits& limits) {
  DiffRow row = compare(find_failure(base, changed.subject), &changed, limits);
  if (row.change == Change::added && (base.is_unfinished() || !base.fatal_errors.empty())) {
    row.change = Change::uncompared;
    row.note = "the base did not finish";
  }
  return row;
}

bool has_namesake(const Run& run, const events::Subject& subject) {
  return std::ranges::any_of(run.cases, [&](const Case& one) {
    return has_result(one) && one.subject.name == subject.name &&
           one.subject.dtype == subject.dtype;
  });
}

// Where a file holds unlike machines, each bench is looked for on one like its own. Only if it ran
// on another are the runs incompatible.
const Case* find_on_nearest_machine(const Run& base, const Run& changed, events::Subject subject,
                                    std::vector<std::string>& incompatibilities) {
  const events::Environment* before = base.machines.find(subject.device);
  if (before == nullptr) return find_result(changed, subject);
  for (const std::string& name : changed.machines.names_like(*before)) {
    subject.device = name;
    const Case* found = find_result(changed, subject);
    if (found == nullptr) continue;
    for (const std::string& difference :
         events::incompatibilities(*before, *changed.machines.find(name))) {
      std::string text = formatted("{} on {}: {}", subject.name, before->device, difference);
      if (std::ranges::count(incompatibilities, text) == 0)
        incompatibilities.push_back(std::move(text));
    }
    return found;
  }
  subject.device = before->device;
  return find_result(changed, subject);
}

}  // namespace

Diff diff(const Run& base, const Run& changed, const DiffLimits& limits) {
  const bool is_mixed = base.machines.are_mixed() || changed.machines.are_mixed();
  Diff result{limits, {}, is_mixed ? std::vector<std::string>() : differences(base, changed)};
  // Runs on one device each can be compared across devices, if the caller insists.
  const std::set<std::string> before = devices_of(base);
  const std::set<std::string> after = devices_of(changed);
  const bool moved = !is_mixed && before.size() == 1 && after.size() == 1 && before != after;
  if (moved) {
    result.incompatibilities.push_back(
        formatted("the device was '{}' and is '{}'", *before.begin(), *after.begin()));
  }

  std::set<const Case*> matched;
  for (const Case& one : base.cases) {
    if (!has_result(one)) continue;
    events::Subject subject = one.subject;
    if (moved) subject.device = *after.begin();
    const Case* other =
        is_mixed ? find_on_nearest_machine(base, changed, subject, result.incompatibilities)
                 : find_result(changed, subject);
    // What failed before it had a shape is looked for under its new one, below.
    if (other == nullptr && one.benches.empty() && one.subject.shape.empty() &&
        has_namesake(changed, subject))
      continue;
    matched.insert(other);
    result.rows.push_back(compare(&one, other, limits));
    result.rows.back().subject.shape = one.subject.shape;
  }
  for (const Case& one : changed.cases) {
    if (has_result(one) && !matched.contains(&one))
      result.rows.push_back(compare_unmatched(base, one, limits));
  }
  for (const std::string& message : changed.fatal_errors)
    result.rows.push_back({.subject = {"the run"}, .change = Change::crashed, .note = message});
  std::ranges::stable_sort(result.rows, {}, &DiffRow::change);
  return result;
}

void accept(Diff& diff, const std::string& name) {
  std::vector<std::string> names;
  for (DiffRow& row : diff.rows) {
    if (names.emplace_back(row.subject.name) == name && row.fails() && row.change > Change::crashed)
      row.is_accepted = true;
  }
  if (std::ranges::count(names, name) > 0) return;
  throw usage_error("--accept names '{}', and neither run has a bench of that name{}", name,
                    suggestion(name, names));
}

}  // namespace iron::report
