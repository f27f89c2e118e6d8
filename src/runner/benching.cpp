#include "runner/benching.h"

#include "measure/timing.h"
#include "stats/summary.h"

namespace iron::runner {

detail::SetupData bench_setup(const KernelBench& bench, DType dtype,
                              const events::Request& request) {
  const BenchSetup authored = bench.setup(dtype);
  detail::SetupData setup = authored.data();
  setup.bytes_moved = bench.bytes_moved(authored);
  if (!setup.iterations) {
    setup.iterations = {static_cast<unsigned>(request.warmup_iters),
                        static_cast<unsigned>(request.bench_iters)};
  }
  return setup;
}

events::Bench run_bench(Workload& workload, const events::Subject& subject) {
  const detail::SetupData& setup = workload.setup();
  device::Backend& backend = workload.backend();
  workload.allocate();
  workload.launch();
  backend.synchronize({});

  measure::TimingPolicy policy;
  if (setup.iterations) {
    policy.warmups = setup.iterations->warmups;
    policy.samples = setup.iterations->samples;
  }
  if (backend.info().is_gpu) policy.batch = {0};  // Each run is to start from a cold L2.
  const stats::Summary times =
      stats::summarize(measure::sample_times(policy, [&](std::uint64_t runs) {
        return backend.time([&](Stream stream) {
          for (std::uint64_t run = 0; run < runs; ++run) workload.launch(stream);
        });
      }));

  events::Bench result;
  result.subject = subject;
  result.min_us = times.min;
  result.mean_us = times.mean;
  result.median_us = times.median;
  result.samples = times.count;
  if (setup.bytes_moved) result.iron_gbps = bandwidth(*setup.bytes_moved, {times.median}).value;
  if (setup.flops) result.gflops = flop_rate(*setup.flops, {times.median}).value;
  return result;
}

}  // namespace iron::runner
