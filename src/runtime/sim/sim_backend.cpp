// The `sim` device. A DSL kernel runs as the MSL that `iron build` writes for it.
#include "runtime/sim/sim_backend.h"

#include <omp.h>

#include "runtime/host/host_compiler.h"
#include "runtime/host/processor.h"
#include "runtime/msl/compile.h"
#include "runtime/msl/emitted_program.h"
#include "runtime/msl/iron_metal.h"
#include "runtime/sim/checking_backend.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron::device {
namespace {

class CheckedProgram : public EmittedProgram {
 public:
  CheckedProgram(const Generated& generated, sim::HostKernel kernel,
                 std::shared_ptr<HostLauncher> launcher)
      : EmittedProgram(generated), kernel_(std::move(kernel)), launcher_(std::move(launcher)) {}

 protected:
  void run(const Grid& grid, std::span<const Argument> arguments,
           Stream /*stream*/) const override {
    launcher_->launch(kernel_, grid, arguments);
  }

 private:
  sim::HostKernel kernel_;
  std::shared_ptr<HostLauncher> launcher_;
};

class SimBackend : public CheckingBackend {
 public:
  SimBackend(DeviceInfo info, std::shared_ptr<const CodeStore> store)
      : CheckingBackend(std::move(info), std::move(store)) {}

  Generated generate(Specialization specialization) const override {
    return generate_for_launch(specialization);
  }

  std::shared_ptr<const Program> load(const Generated& generated) override {
    HostLibrary compiled =
        compile_for_host(metal_request(abi::MetalTask::checked_host, generated.source), *store());
    return std::make_shared<CheckedProgram>(
        generated,
        sim::HostKernel(std::move(compiled.library), std::move(compiled.kernel), store()),
        launcher());
  }

  std::shared_ptr<const MetalProgram> load_metal(const detail::MetalSource& source,
                                                 const Constants& constants) override {
    return load_on_host(metal_request(abi::MetalTask::checked_host, source, constants), store(),
                        launcher());
  }

  std::uint64_t address_of(const BufferView& view, std::string_view name) override {
    return launcher()->address_of(view, name);
  }
};

}  // namespace

DeviceInfo describe_sim(int /*ordinal*/, const CodeStore& store) {
  if (const CodeTarget* target = store.target_for("sim")) {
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

std::shared_ptr<Backend> open_sim(int /*ordinal*/, std::shared_ptr<const CodeStore> store) {
  DeviceInfo info = describe_sim(0, *store);
  return std::make_shared<SimBackend>(std::move(info), std::move(store));
}

void sample_groups(Backend& sim, GroupSample sample) {
  dynamic_cast<SimBackend&>(sim).launcher()->limit_groups(
      sample.groups, std::chrono::duration<double>(sample.seconds_for_each));
}

}  // namespace iron::device
