#include "harness/tune/bench_on_sim.h"

#include "harness/job/verdict.h"
#include "harness/workload/transfer.h"
#include "runtime/sim/sim_backend.h"

namespace iron::runner {
namespace {

// `sim` would take too long over all of a bench with more.
constexpr std::size_t max_whole_bytes = 1 << 20;

constexpr device::GroupSample sample_of_large_bench{.groups = 8, .seconds_for_each = 2};

std::unique_ptr<Workload> compiled(const detail::SetupData& setup, const JobRun& run) {
  auto workload = std::make_unique<Workload>(setup, run.backend, [](const std::string&) {});
  workload->wait_for_compiler();
  return workload;
}

void allocate_among(Buffers& shared, Workload& workload) {
  workload.allocate(shared);
  shared = workload.buffers();
}

}  // namespace

BenchOnSim::BenchOnSim(detail::SetupData setup, const JobRun& on_device, const JobRun& on_sim)
    : on_sim_(&on_sim), is_sampled_(total_bytes(setup) > max_whole_bytes) {
  setup.allowed.push_back(FindingKind::limit);  // Those are Metal's.
  const std::vector<detail::LaunchData> launches = setup.launches;
  for (const detail::LaunchData& launch : launches) {
    setup.launches = {launch};
    Stage& stage = stages_.emplace_back(Stage{compiled(setup, on_sim)});
    if (is_sampled_ && &launch != &launches.back()) stage.in_full = compiled(setup, on_device);
  }
}

std::string BenchOnSim::run() {
  // A sample has limits of its own, and filling large buffers is no candidate's fault.
  on_sim_->enter(phase::running,
                 is_sampled_ ? std::nullopt : std::optional(on_sim_->options->timeout_seconds));
  Buffers simulated;
  Buffers real;
  for (const auto& [checked, in_full] : stages_) {
    allocate_among(simulated, *checked);
    if (std::string problem = check(*checked); !problem.empty()) return problem;
    if (!in_full) continue;
    allocate_among(real, *in_full);
    in_full->launch();
    in_full->backend().synchronize({});
    for (const std::string& name : in_full->access().written)
      simulated.at(name).write(HostBytes(real.at(name), in_full->backend().info()).get());
  }
  if (unfinished_) std::rethrow_exception(unfinished_);
  return "";
}

std::string BenchOnSim::check(const Workload& workload) {
  device::Backend& sim = workload.backend();
  Verdict verdict(on_sim_->subject);
  on_sim_->set_checks(workload.setup());
  if (is_sampled_) device::sample_groups(sim, sample_of_large_bench);
  try {
    workload.launch();
  } catch (const Error& error) {
    // A group may just have much to do, or be waiting for one that was left out.
    if (error.kind() == Error::Kind::assertion) {
      verdict.add_problem(error.what());
    } else {
      unfinished_ = std::current_exception();
    }
  }
  verdict.take_findings(sim);
  return verdict.explanation();
}

}  // namespace iron::runner
