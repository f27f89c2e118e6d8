#include "runner/benching.h"

#include "measure/timing.h"
#include "runner/transfer.h"
#include "runner/verdict.h"
#include "stats/summary.h"
#include "support/errors.h"

namespace iron::runner {
namespace {

void launch_and_check(const Workload& workload, const events::Subject& subject) {
  workload.launch();
  Verdict verdict(subject);
  verdict.report_findings(workload.backend());
  if (!verdict.passed()) throw Error(Error::Kind::finding, verdict.message());
  workload.backend().synchronize({});
}

// Each has been launched once, from the same inputs.
Verdict compare_with(const Workload& workload, const Workload& reference,
                     const events::Subject& subject) {
  const detail::SetupData& setup = workload.setup();
  std::set<std::string> outputs = setup.outputs;
  const std::set<std::string> written = reference.bound_buffers(true);
  if (outputs.empty()) {
    outputs = workload.bound_buffers(true);
    std::erase_if(outputs, [&](const std::string& name) { return !written.contains(name); });
  }
  if (outputs.empty()) throw usage_error("the bench and its reference write no buffer in common");

  const measure::Tolerance tolerance =
      reference.setup().tolerance.value_or(setup.tolerance.value_or(measure::Tolerance()));
  measure::check_tolerance(tolerance);
  Verdict verdict(subject);
  for (const std::string& name : outputs) {
    if (!written.contains(name))
      throw usage_error("the reference has no parameter that writes the output '{}'", name);
    const Buffer& output = workload.buffer(name);
    const HostBytes got(output, workload.backend().info());
    const HostBytes want(reference.buffer(name), workload.backend().info());
    verdict.compare(name, got.get(), want.get(), output.dtype(), tolerance);
  }
  return verdict;
}

stats::Summary time(const Workload& workload, const measure::TimingPolicy& policy) {
  return stats::summarize(measure::sample_times(policy, [&](std::uint64_t runs) {
    return workload.backend().time([&](Stream stream) {
      for (std::uint64_t run = 0; run < runs; ++run) workload.launch(stream);
    });
  }));
}

}  // namespace

detail::SetupData bench_setup(const KernelBench& bench, DType dtype,
                              const events::Request& request) {
  const BenchSetup authored = bench.setup(dtype);
  detail::SetupData setup = authored.data();
  setup.bytes_moved = bench.bytes_moved(authored);
  if (!setup.tolerance) setup.tolerance = {request.default_tol};
  if (!setup.iterations) {
    setup.iterations = {static_cast<unsigned>(request.warmup_iters),
                        static_cast<unsigned>(request.bench_iters)};
  }
  return setup;
}

events::Bench run_bench(Workload& workload, const events::Subject& subject) {
  const detail::SetupData& setup = workload.setup();
  const Workload* reference = workload.reference();
  events::Bench result;
  result.subject = subject;
  workload.allocate();
  launch_and_check(workload, subject);
  if (reference != nullptr) {
    launch_and_check(*reference, subject);
    const Verdict verdict = compare_with(workload, *reference, subject);
    result.correct = verdict.passed();
    result.message = verdict.message();
  }

  measure::TimingPolicy policy;
  if (setup.iterations) {
    policy.warmups = setup.iterations->warmups;
    policy.samples = setup.iterations->samples;
  }
  if (workload.backend().info().is_gpu) policy.batch = {0};  // Each run is to start from a cold L2.
  const stats::Summary times = time(workload, policy);
  result.min_us = times.min;
  result.mean_us = times.mean;
  result.median_us = times.median;
  result.samples = times.count;
  if (setup.bytes_moved) result.iron_gbps = bandwidth(*setup.bytes_moved, {times.median}).value;
  if (setup.flops) result.gflops = flop_rate(*setup.flops, {times.median}).value;
  if (reference != nullptr) {
    const double median = time(*reference, policy).median;
    if (setup.bytes_moved) result.ref_gbps = bandwidth(*setup.bytes_moved, {median}).value;
    result.iron_pct = 100 * median / times.median;
  }
  return result;
}

}  // namespace iron::runner
