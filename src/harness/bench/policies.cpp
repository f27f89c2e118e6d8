#include "harness/bench/policies.h"

#include "support/text.h"

namespace iron::runner {

measure::Protocol protocol_for(const detail::SetupData& setup,
                               const requests::TimingOptions& timing, const DeviceInfo& device,
                               bool works_in_place) {
  requests::Policies policies = timing.policies;
  policies.insert(policies.end(), setup.policies.begin(), setup.policies.end());
  policies.insert(policies.end(), timing.overrides.begin(), timing.overrides.end());

  measure::Protocol protocol;
  protocol.calibration.warmup_iters = timing.warmup_iters;
  protocol.design.confirmatory_blocks = timing.bench_iters;
  for (const auto& [key, value] : policies) {
    if (key == "preset") protocol.set(key, value);
  }
  // Where a buffer happens to lie moves a time by percents, which would pass for a difference.
  protocol.setup.workspace = measure::WorkspaceScope::shared;
  if (works_in_place) protocol.setup.frequency = measure::SetupFrequency::iteration;
  if (device.is_gpu) protocol.calibration.batch_us = 0;  // Each run is to start from a cold L2.
  for (const auto& [key, value] : policies) {
    if (key != "preset") protocol.set(key, value);
  }
  protocol.check();
  return protocol;
}

}  // namespace iron::runner
