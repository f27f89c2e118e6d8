#include "runtime/cuda/cuda_backend.h"

#include <bit>
#include <mutex>
#include <utility>

#include "runtime/cuda/architecture.h"
#include "runtime/cuda/context.h"
#include "runtime/cuda/file_program.h"
#include "runtime/cuda/kernel_code.h"
#include "runtime/cuda/metal/compile.h"
#include "runtime/cuda/metal/program.h"
#include "runtime/cuda/metal/through_msl.h"
#include "runtime/cuda/relaxed_capture.h"
#include "runtime/cuda/requirements.h"
#include "runtime/cuda/resources.h"
#include "runtime/cuda/tensor_maps.h"
#include "runtime/cuda/timer.h"
#include "runtime/cuda/workspaces.h"
#include "support/errors.h"

namespace iron::device {
namespace {

using namespace cuda;

// Where a kernel with assertions reports one. It outlives its program until it has been read.
struct FailureSlot {
  abi::LaunchPlan plan;
  std::shared_ptr<void> memory;
};

constexpr int first_driver_to_capture_early_starts = 12030;

std::array<unsigned, 3> narrowed(const Dim3& size) {
  return {static_cast<unsigned>(size.x), static_cast<unsigned>(size.y),
          static_cast<unsigned>(size.z)};
}

class CudaProgram : public DslProgram {
 public:
  CudaProgram(const Generated& generated, std::shared_ptr<const CodeStore> store,
              std::shared_ptr<const Context> context, std::shared_ptr<void> function,
              std::shared_ptr<void> failure, std::shared_ptr<Workspaces> workspaces)
      : DslProgram(generated),
        source_(generated.source),
        store_(std::move(store)),
        context_(std::move(context)),
        function_(std::move(function)),
        failure_(std::move(failure)),
        workspaces_(std::move(workspaces)),
        starts_early_(plan().awaits_predecessor && context_->gpu().capability() >= 90 &&
                      driver_version() >= first_driver_to_capture_early_starts),
        max_groups_(context_->gpu().max_groups()),
        dynamic_shared_bytes_(plan().shared_is_dynamic ? static_cast<unsigned>(plan().shared_bytes)
                                                       : 0) {
    // This also makes the driver load the function now, and not when it is launched.
    const Context::Scope scope(*context_);
    Driver::get().set_function_attribute(function_.get(), function_max_dynamic_shared_bytes,
                                         static_cast<int>(dynamic_shared_bytes_));
    if (!plan().persistent) return;
    int on_each = 0;
    Driver::get().resident_groups(&on_each, function_.get(),
                                  static_cast<int>(plan().real_group_threads),
                                  dynamic_shared_bytes_);
    resident_groups_ =
        static_cast<unsigned>(on_each) * context_->gpu().attribute(Attribute::multiprocessors);
  }

  std::optional<Resources> resources() const override {
    return resources_of(source_, context_->gpu().capability(), *store_);
  }

 protected:
  void run(const Grid& grid, std::span<const Argument> arguments, void** values,
           Stream stream) const override {
    const Dim3 groups = plan().real_groups(grid, resident_groups_);
    if (groups.x > max_groups_.x || groups.y > max_groups_.y || groups.z > max_groups_.z) {
      throw usage_error("{}: a grid of {} groups is past this GPU's limit of {}", plan().entry,
                        to_string(groups), to_string(max_groups_));
    }
    const Context::Scope scope(*context_);
    // Enough for any grid, so that only the kernel's first launch can allocate.
    const std::size_t bytes =
        plan().workspace_bytes(std::max<std::uint64_t>(groups.volume(), resident_groups_));
    if (bytes == 0) return queue(grid, groups, arguments, values, stream, nullptr);
    const Workspaces::Lease lease = workspaces_->lease(bytes, stream);
    queue(grid, groups, arguments, values, stream, lease.address());
  }

 private:
  void queue(const Grid& grid, const Dim3& groups, std::span<const Argument> arguments,
             void** values, Stream stream, void* workspace) const {
    auto grid_size = narrowed(grid.thread_count());
    void* failure = failure_.get();
    void** next = values + plan().parameters.size();
    TensorMaps maps;
    std::optional<passes::Precomputation::Words> words;
    for (const abi::Hidden hidden : plan().hidden) {
      switch (hidden) {
        case abi::Hidden::grid_size: *next++ = &grid_size; break;
        case abi::Hidden::failure: *next++ = static_cast<void*>(&failure); break;
        case abi::Hidden::tensor_maps: *next++ = maps.encode(plan(), arguments, values); break;
        case abi::Hidden::workspace: *next++ = static_cast<void*>(&workspace); break;
        case abi::Hidden::precomputed:
          *next++ = words.emplace(precomputed(grid, groups, workspace != nullptr, values)).data();
          break;
      }
    }
    const auto [x, y, z] = narrowed(groups);
    if (!starts_early_) {
      return Driver::get().launch(function_.get(), x, y, z, plan().real_group_threads, 1, 1,
                                  dynamic_shared_bytes_, stream.native(), values, nullptr);
    }
    const LaunchConfig config{
        {x, y, z},       {plan().real_group_threads, 1, 1}, dynamic_shared_bytes_,
        stream.native(), &programmatic_serialization,       1};
    Driver::get().launch_configured(&config, function_.get(), values, nullptr);
  }

  emit::Source source_;
  std::shared_ptr<const CodeStore> store_;
  std::shared_ptr<const Context> context_;
  std::shared_ptr<void> function_;
  std::shared_ptr<void> failure_;
  std::shared_ptr<Workspaces> workspaces_;
  bool starts_early_;
  Dim3 max_groups_;
  unsigned dynamic_shared_bytes_;
  unsigned resident_groups_ = 0;
};

class CudaBackend : public Backend {
 public:
  CudaBackend(int ordinal, std::shared_ptr<const CodeStore> store)
      : info_(describe_cuda(ordinal, *store)),
        context_(std::make_shared<Context>(Gpu(ordinal))),
        store_(std::move(store)) {}

  const DeviceInfo& info() const override { return info_; }

  Generated generate(Specialization specialization) const override {
    const passes::CudaGpu real{context_->gpu().capability(), info_.shared_bytes};
    const passes::CudaGpu gpu{capability(), real.shared_bytes, info_.processors};
    if (gpu.is_hopper() && !real.is_hopper())
      throw usage_error("IRON_CUDA_ARCH asks for sm_90, whose code cannot run on this sm_{}",
                        real.capability);
    return generate_for(std::move(specialization), gpu);
  }

  bool specializes() const override {
    return !store_->is_precompiled() && !is_through_msl() && may_specialize();
  }

  std::shared_ptr<const Program> load(const Generated& generated) override {
    const emit::Source& source = generated.source;
    if (is_through_msl())
      return as_dsl_kernel(generated, metal_.load(compile_for_gpu(source, capability(), *store_)));
    const std::string cubin = cubin_for(source, context_->gpu().capability(), *store_);
    const Context::Scope scope(*context_);
    const RelaxedCapture relaxed;  // A launch may be the first to need this code.
    std::shared_ptr<void> failure;
    if (!source.plan.assertions.empty()) {
      failure = context_->allocate_mapped(sizeof(abi::Failure));
      const std::scoped_lock lock(mutex_);
      failure_slots_.push_back({source.plan, failure});
    }
    return std::make_shared<CudaProgram>(generated, store_, context_,
                                         context_->load_function(cubin, source.plan.entry), failure,
                                         workspaces_);
  }

  std::string toolchain() override { return formatted("sm_{}", capability()); }

  std::shared_ptr<const MetalProgram> load_metal(const detail::MetalSource& source,
                                                 const Constants& constants) override {
    return metal_.load(compile_for_gpu(source, constants, capability(), *store_));
  }

  bool runs_cuda_files() const override { return true; }

  std::shared_ptr<const FileProgram> load_cuda(const detail::CudaSource& source,
                                               const Constants& constants) override {
    return std::make_shared<FileProgram>(
        file_kernel_for(source, constants, context_->gpu().capability(), *store_), context_);
  }

  std::shared_ptr<void> allocate(std::size_t bytes) override {
    const Context::Scope scope(*context_);
    // PyTorch captures on a stream of its own, so a plan first needs scratch there in mid-capture.
    const RelaxedCapture relaxed;
    auto memory = context_->allocate(bytes);
    Driver::get().fill(std::bit_cast<DevicePointer>(memory.get()), 0, bytes, nullptr);
    Driver::get().synchronize(nullptr);
    return memory;
  }

  void write(void* destination, std::span<const std::byte> source) override {
    const Context::Scope scope(*context_);
    Driver::get().copy_to_device(std::bit_cast<DevicePointer>(destination), source.data(),
                                 source.size());
    // The copy may return once it is staged, and a non-blocking stream would not wait for the rest.
    Driver::get().synchronize(nullptr);
  }

  void read(std::span<std::byte> destination, const void* source) override {
    const Context::Scope scope(*context_);
    Driver::get().copy_to_host(destination.data(), std::bit_cast<DevicePointer>(source),
                               destination.size());
    report_failed_assertion();
  }

  void copy(void* destination, const void* source, std::size_t bytes) override {
    const Context::Scope scope(*context_);
    Driver::get().copy(std::bit_cast<DevicePointer>(destination),
                       std::bit_cast<DevicePointer>(source), bytes, nullptr);
  }

  void clear(void* destination, std::size_t bytes) override {
    const Context::Scope scope(*context_);
    Driver::get().fill(std::bit_cast<DevicePointer>(destination), 0, bytes, nullptr);
  }

  void synchronize(Stream stream) override {
    const Context::Scope scope(*context_);
    Driver::get().synchronize(stream.native());
    report_failed_assertion();
  }

  void call_host(const std::function<void()>& code) override {
    const Context::Scope scope(*context_);
    code();
  }

  Sample time(const std::function<void(Stream)>& work, Hold hold) override {
    const Context::Scope scope(*context_);
    if (!timer_) timer_ = std::make_unique<Timer>(*context_, *store_);
    const Sample sample = timer_->time(work, hold);
    report_failed_assertion();
    return sample;
  }

 private:
  // The one that code is made for, which may be older than the GPU's.
  int capability() const {
    const auto requested = requested_architecture();
    return requested ? requested->capability : context_->gpu().capability();
  }

  void report_failed_assertion() {
    const std::scoped_lock lock(mutex_);
    std::string message = metal_.drain_logs();
    for (const auto& [plan, memory] : failure_slots_) {
      auto& failure = *static_cast<abi::Failure*>(memory.get());
      if (failure.assertion != 0) message += plan.describe(std::exchange(failure, {})) + '\n';
    }
    std::erase_if(failure_slots_,
                  [](const FailureSlot& slot) { return slot.memory.use_count() == 1; });
    if (!message.empty()) throw Error(Error::Kind::assertion, std::string(trim(message)));
  }

  DeviceInfo info_;
  std::shared_ptr<const Context> context_;
  std::shared_ptr<const CodeStore> store_;
  MetalRuntime metal_{context_};
  std::shared_ptr<Workspaces> workspaces_ = std::make_shared<Workspaces>(context_);
  std::unique_ptr<Timer> timer_;
  std::mutex mutex_;
  std::vector<FailureSlot> failure_slots_;
};

}  // namespace

DeviceInfo describe_cuda(int ordinal, const CodeStore& store) {
  const Gpu gpu = require_gpu(ordinal, store);
  const std::string compiler = compiler_name(store);
  const unsigned multiprocessors = gpu.attribute(Attribute::multiprocessors);
  const std::size_t shared_bytes = gpu.attribute(Attribute::max_shared_bytes);
  const auto requested = requested_architecture();
  return as_setups_see({ordinal == 0 ? "cuda" : formatted("cuda:{}", ordinal),
                        formatted("{}, sm_{}, {} multiprocessors, driver for {}{}{}", gpu.name(),
                                  gpu.capability(), multiprocessors, release_name(driver_version()),
                                  compiler.empty() ? "" : ", ", compiler),
                        true, true, multiprocessors,
                        requested ? std::min(requested->shared_bytes, shared_bytes) : shared_bytes,
                        formatted("sm_{}", requested ? requested->capability : gpu.capability())});
}

std::shared_ptr<Backend> open_cuda(int ordinal, std::shared_ptr<const CodeStore> store) {
  return std::make_shared<CudaBackend>(ordinal, std::move(store));
}

}  // namespace iron::device
