#include "runtime/cuda/resources.h"

#include "runtime/cuda/architecture.h"
#include "runtime/cuda/context.h"
#include "runtime/cuda/kernel_code.h"
#include "runtime/cuda/occupancy.h"
#include "support/errors.h"
#include "support/parse.h"

namespace iron::device::cuda {
namespace {

// Returns 8 for "8 bytes smem", given " bytes smem".
std::optional<std::uint64_t> number_before(std::string_view text, std::string_view words) {
  const std::size_t end = text.find(words);
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view before = text.substr(0, end);
  return parse_natural(before.substr(before.find_last_of(' ') + 1));
}

std::string advice_in(std::string_view report) {
  std::vector<std::string> points;
  for (const std::string& line : split(report, '\n')) {
    const std::size_t start = line.find("Potential Performance Loss");
    if (start != std::string::npos) points.push_back(line.substr(start));
  }
  return join(points, "\n");
}

}  // namespace

Resources read_report(std::string_view report, const abi::LaunchPlan& plan, int capability) {
  // Each function that the entry calls has a part of its own.
  const std::size_t start = report.find(formatted("Function properties for {}\n", plan.entry));
  const std::string_view part = report.substr(std::min(start, report.size()));
  const auto required = [&](std::string_view words) {
    if (const auto number = number_before(part, words)) return *number;
    throw system_error("NVRTC's report on {} does not give its{}", plan.entry, words);
  };
  Resources resources;
  resources.kernel = plan.entry;
  resources.architecture = formatted("sm_{}", capability);
  resources.threads = plan.real_group_threads;
  resources.registers = required(" registers");
  resources.stack_bytes = required(" bytes stack frame");
  resources.spill_store_bytes = required(" bytes spill stores");
  resources.spill_load_bytes = required(" bytes spill loads");
  resources.shared_bytes = number_before(part, " bytes smem").value_or(0) +
                           (plan.shared_is_dynamic ? plan.shared_bytes : 0);
  resources.advice = advice_in(report);
  find_occupancy(resources, capability);
  return resources;
}

Resources resources_of(const emit::Source& source, int capability, const CodeStore& store) {
  return read_report(
      code_for(source.plan.entry, source.text(),
               {capability, Output::report, source.fast_math, source.contracts}, store),
      source.plan, capability);
}

passes::CudaGpu likely_gpu() {
  if (const auto requested = requested_architecture()) return *requested;
  try {
    const Gpu gpu(0);
    return {gpu.capability(), gpu.attribute(Attribute::max_shared_bytes)};
  } catch (const Error&) {
    return architecture_named("sm_90");
  }
}

}  // namespace iron::device::cuda
