#include "runtime/cpu/cpu_backend.h"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "runtime/host/host_backend.h"
#include "runtime/host/host_compiler.h"
#include "runtime/host/processor.h"
#include "runtime/host/thread_pool.h"
#include "runtime/sim/host_launcher.h"
#include "support/errors.h"

namespace iron::device {
namespace {

// Returns the calling thread's memory for the state of a group, or null if there is none to be had.
void* group_state(std::size_t bytes) noexcept {
  struct alignas(abi::cpu_state_alignment) Line {
    std::array<std::byte, abi::cpu_state_alignment> bytes;
  };
  thread_local std::vector<Line> lines;
  try {
    lines.resize(std::max(lines.size(), (bytes / sizeof(Line)) + 1));
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
  return lines.data();
}

class CpuProgram : public DslProgram {
 public:
  CpuProgram(const Generated& generated, SharedLibrary library)
      : DslProgram(generated),
        library_(std::move(library)),
        entry_(library_.get<abi::CpuEntry>(plan().entry.c_str())),
        state_bytes_(
            *library_.get<const std::size_t*>((plan().entry + abi::cpu_state_suffix).c_str())) {}

  std::size_t group_bytes() const override { return state_bytes_; }

 protected:
  void run(const Grid& grid, std::span<const Argument> /*arguments*/, void** values,
           Stream /*stream*/) const override {
    const Dim3 groups = plan().real_groups(grid);
    std::array<std::uint32_t, 6> sizes{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      sizes[axis] = static_cast<std::uint32_t>(grid.thread_count()[axis]);
      sizes[3 + axis] = static_cast<std::uint32_t>(groups[axis]);
    }

    // Cores take runs of groups in order, so a group that waits for an earlier one always can.
    constexpr std::uint64_t runs_per_core = 16;
    const std::uint64_t total = groups.volume();
    const auto cores = static_cast<std::uint64_t>(omp_get_max_threads());
    const std::uint64_t run_length = std::max<std::uint64_t>(1, total / (cores * runs_per_core));
    std::atomic<std::uint64_t> next = 0;
    abi::Failure failure{};
    const auto take_runs = [&](unsigned /*thread*/) {
      void* state = group_state(state_bytes_);
      if (state == nullptr) return;
      for (auto first = next.fetch_add(run_length); first < total;
           first = next.fetch_add(run_length)) {
        entry_(values, sizes.data(), first, std::min(first + run_length, total), state, &failure);
      }
    };
    run_on_threads(static_cast<unsigned>(std::min(cores, total)), Task(take_runs));
    if (next < total)
      throw system_error("cannot allocate {} bytes for a group of {}", state_bytes_, plan().entry);
    if (failure.assertion != 0) throw Error(Error::Kind::assertion, plan().describe(failure));
  }

 private:
  SharedLibrary library_;
  abi::CpuEntry entry_;
  std::size_t state_bytes_;
};

class CpuBackend : public HostBackend {
 public:
  explicit CpuBackend(std::shared_ptr<const CodeStore> store)
      : HostBackend(describe_cpu(0, *store)), store_(std::move(store)) {}

  Generated generate(Specialization specialization) const override {
    // Nothing reads the lines here, and without them an edit elsewhere in a file recompiles
    // nothing.
    specialization.emit.line_directives = false;
    return device::generate(Target::cpu, specialization);
  }

  bool specializes() const override { return !store_->is_precompiled(); }

  std::shared_ptr<const Program> load(const Generated& generated) override {
    const emit::Source& source = generated.source;
    const std::string text = source.text();
    const Code code = store_->get({"cpu", source.contracts ? "fast" : "exact", text},
                                  "the kernel " + source.plan.entry, [&](const KernelCache& cache) {
                                    return compiler().compile(text, source.contracts, cache);
                                  });
    return std::make_shared<CpuProgram>(generated, load_library(code));
  }

  std::string toolchain() override { return compiler().identity(); }

  // Metal kernels run on the simulator's scheduler, with no checker.
  std::shared_ptr<const MetalProgram> load_metal(const detail::MetalSource& source,
                                                 const Constants& constants) override {
    return load_on_host(metal_request(abi::MetalTask::unchecked_host, source, constants), store_,
                        launcher_);
  }

  void set_checks(const Checks& checks) override { launcher_->set_checks(checks); }
  std::vector<Finding> take_findings() override { return launcher_->take_findings(); }

 private:
  // Making it runs the compiler, which a Metal kernel should not wait for.
  const HostCompiler& compiler() {
    const std::scoped_lock lock(mutex_);
    if (!compiler_) compiler_.emplace();
    return *compiler_;
  }

  std::shared_ptr<const CodeStore> store_;
  std::shared_ptr<HostLauncher> launcher_ = std::make_shared<HostLauncher>();
  std::mutex mutex_;
  std::optional<HostCompiler> compiler_;
};

}  // namespace

DeviceInfo describe_cpu(int /*ordinal*/, const CodeStore& store) {
  if (const CodeTarget* target = store.target_for("cpu")) {
    require_features(target->hardware, target->features);
  } else {
    find_host_compiler();
  }
  const Processor& processor = this_processor();
  const auto cores = static_cast<unsigned>(omp_get_max_threads());
  return {"cpu",
          formatted("{}, {}, {}", processor.name, counted(cores, "core"), processor.vector_unit),
          true, false, cores};
}

std::shared_ptr<Backend> open_cpu(int /*ordinal*/, std::shared_ptr<const CodeStore> store) {
  return std::make_shared<CpuBackend>(std::move(store));
}

}  // namespace iron::device
