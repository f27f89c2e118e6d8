#include "harness/bench/caching_check.h"

#include <algorithm>
#include <cmath>

#include "measure/timing/compare.h"
#include "support/numbers.h"

namespace iron::runner {
namespace {

using Contents = std::map<std::string, std::vector<std::byte>>;

// A trained branch predictor gains less than this, and noise does not strike so many times running.
constexpr double least_gain = 4;
constexpr std::uint64_t trials = 8;
constexpr double most_repeating_us = 500'000;

// Results that differ by more than this have moved, and not merely been rounded another way.
constexpr measure::Tolerance rounding{0.1};

bool is_faster_on_repeats(const Workload& workload, Workspace& workspace,
                          std::uint64_t timed_dataset) {
  const auto launch = [&](Stream /*stream*/) { workload.launch(); };
  // The inputs are written before both launches, so that each finds the caches in the same state.
  const auto time_on = [&](std::uint64_t dataset) {
    workspace.draw(dataset);
    workspace.restore();
    return workload.backend().time(launch, device::Hold::nothing).time.value;
  };
  const double settled_us = time_on(timed_dataset);
  // The dataset after the timed one is kept for the last check of the results.
  for (std::uint64_t dataset = timed_dataset + 2; dataset < timed_dataset + 2 + trials; ++dataset) {
    const double first_us = time_on(dataset);
    double again_us = time_on(dataset);
    // It may keep a result only once it has seen the inputs several times.
    const bool was_faster_when_timed = first_us > least_gain * settled_us;
    for (std::uint64_t calls = 4; was_faster_when_timed && first_us <= least_gain * again_us &&
                                  static_cast<double>(calls) * first_us < most_repeating_us;
         calls *= 2) {
      for (std::uint64_t call = 0; call < calls; ++call) {
        workspace.restore();
        workload.launch();
      }
      again_us = time_on(dataset);
    }
    if (first_us <= least_gain * again_us) return false;
  }
  return true;
}

std::vector<std::byte> bytes_of(const Buffer& buffer) {
  std::vector<std::byte> bytes(buffer.size_bytes());
  buffer.read(bytes);
  return bytes;
}

// Halving keeps signs, order and bounds, on which the author's data may rely. An integer is rounded
// away from zero, since it may be a divisor.
Contents halved_inputs(const Workload& workload, bool of_floats) {
  Contents inputs;
  for (const auto& [name, buffer] : workload.buffers()) {
    const DType dtype = buffer.dtype();
    if (workload.starts_as_zeros(name) || dtype == boolean || is_float(dtype) != of_floats)
      continue;
    std::vector<std::byte>& bytes = inputs[name] = bytes_of(buffer);
    for (std::size_t i = 0; i < buffer.size(); ++i) {
      const double value = to_double(dtype, read_element(bytes, dtype, i));
      write_element(bytes, dtype, i,
                    from_double(dtype, of_floats ? value / 2 : std::round(value / 2)));
    }
  }
  return inputs;
}

// Data from `from_vec` cannot be drawn again, and other data may lie outside the range in which a
// rival is right. So this asks only that the callback's results move if the kernel's do.
bool ignores_given_data(const Workload& callback, const Implementation& own,
                        const Workspace& workspace) {
  const Workload& kernel = *own.workload;
  if (!std::ranges::all_of(kernel.setup().buffers, &BufferSource::is_zeros)) return false;
  const std::set<std::string>& marked = kernel.setup().outputs;
  const auto results_of = [&](const Workload& workload, Contents inputs) {
    const auto exchange_inputs = [&] {
      for (auto& [name, bytes] : inputs)
        workload.buffer(name).write(std::exchange(bytes, bytes_of(workload.buffer(name))));
    };
    workspace.reset();
    exchange_inputs();
    try {
      launch_and_check(workload, nullptr);
    } catch (...) {
      if (!is_fatal_exception()) exchange_inputs();
      throw;
    }
    Contents results;
    for (const auto& [name, buffer] : kernel.buffers()) {
      if (marked.empty() ? workspace.changes(own, name) : marked.contains(name))
        results[name] = bytes_of(workload.buffer(name));
    }
    exchange_inputs();
    return results;
  };
  workspace.reset();
  // Beside floats, integers are most often indices, which are best left alone.
  Contents halved = halved_inputs(kernel, true);
  if (halved.empty()) halved = halved_inputs(kernel, false);
  if (halved.empty() || results_of(callback, {}) != results_of(callback, halved)) return false;
  const Contents moved = results_of(kernel, halved);
  return std::ranges::any_of(results_of(kernel, {}), [&](const auto& result) {
    const DType dtype = kernel.buffer(result.first).dtype();
    return measure::compare(moved.at(result.first), result.second, dtype, rounding).differing > 0;
  });
}

}  // namespace

std::string sign_of_caching(const Implementation& callback, const Implementation& own,
                            Workspace& workspace, std::uint64_t timed_dataset) {
  try {
    if (is_faster_on_repeats(*callback.workload, workspace, timed_dataset))
      return "it is far faster on inputs that it has seen, so it caches its results";
    if (ignores_given_data(*callback.workload, own, workspace))
      return "its results do not follow its inputs";
  } catch (...) {
    if (is_fatal_exception()) throw;
    own.workload->backend().take_findings();  // It may refuse data that is not the author's.
  }
  return "";
}

}  // namespace iron::runner
