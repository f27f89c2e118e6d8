// The `sim` device. A DSL kernel runs as the MSL that `iron build` writes for it.
#include "runtime/sim/sim_backend.h"

#include <omp.h>

#include "runtime/bundled.h"
#include "runtime/host/host_compiler.h"
#include "runtime/host/processor.h"
#include "runtime/msl/compile.h"
#include "runtime/msl/emitted_program.h"
#include "runtime/msl/iron_metal.h"
#include "runtime/sim/host_backend.h"
#include "support/errors.h"

namespace iron::runtime {
namespace {

class CheckedProgram : public EmittedProgram {
 public:
  CheckedProgram(const Generated& generated, HostLibrary compiled,
                 std::shared_ptr<HostLauncher> launcher)
      : EmittedProgram(generated),
        kernel_(std::move(compiled.library), std::move(compiled.kernel)),
        launcher_(std::move(launcher)) {}

 protected:
  void run(const Grid& grid, std::span<const Argument> arguments,
           Stream /*stream*/) const override {
    launcher_->launch(kernel_, grid, arguments);
  }

 private:
  sim::HostKernel kernel_;
  std::shared_ptr<HostLauncher> launcher_;
};

class SimBackend : public HostBackend {
 public:
  SimBackend() : HostBackend(describe_sim(0), abi::MetalTask::checked_host) {}

  Generated generate(const Kernel& kernel, Specialization specialization) const override {
    return generate_for_launch(kernel, specialization);
  }

  std::shared_ptr<const Program> load(const Generated& generated) override {
    HostLibrary compiled =
        compile_for_host(metal_request(abi::MetalTask::checked_host, generated.source), cache());
    return std::make_shared<CheckedProgram>(generated, std::move(compiled), launcher());
  }

  void mark_unwritten(const Buffer& buffer) override { launcher()->mark_unwritten(buffer); }
};

}  // namespace

DeviceInfo describe_sim(int /*ordinal*/) {
  if (const bundle::Target* target = bundled_target("sim")) {
    require_features(target->hardware, target->features);
  } else {
    find_iron_metal();
    find_host_compiler();
  }
  const auto cores = static_cast<unsigned>(omp_get_max_threads());
  return {
      "sim", formatted("Metal's threadgroups, simulated and checked on {}", counted(cores, "core")),
      true,  false,
      cores, abi::max_threadgroup_bytes};
}

std::shared_ptr<Backend> open_sim(int /*ordinal*/) { return std::make_shared<SimBackend>(); }

}  // namespace iron::runtime
