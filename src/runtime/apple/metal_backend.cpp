// The `metal` device. Apple's compiler makes the code, and iron-metal only describes a file's
// kernels.
#include "runtime/apple/metal_backend.h"

#include <atomic>
#include <chrono>
#include <cstring>

#include "abi/function_constants.h"
#include "runtime/apple/launcher.h"
#include "runtime/apple/xcrun.h"
#include "runtime/msl/compile.h"
#include "runtime/msl/emitted_program.h"
#include "support/errors.h"

namespace iron::device {
namespace {

using namespace apple;

constexpr unsigned m1_cores = 8;  // For a GPU that does not say.
constexpr unsigned m1_family = 7;
constexpr unsigned virtual_m1_family = 5;

// In emitted MSL the k-th tensor or scalar is buffer k.
abi::MetalKernel reflection_of(const abi::LaunchPlan& plan) {
  abi::MetalKernel kernel{plan.entry, "", 0, {}};
  for (const abi::Parameter& parameter : plan.parameters) {
    kernel.parameters.push_back({.name = parameter.name,
                                 .type = "",
                                 .index = static_cast<unsigned>(kernel.parameters.size()),
                                 .dtype = parameter.dtype,
                                 .element_bytes = size_of(parameter.dtype)});
  }
  return kernel;
}

class DslKernel : public EmittedProgram {
 public:
  DslKernel(const Generated& generated, Launcher launcher)
      : EmittedProgram(generated), launcher_(std::move(launcher)) {}

  std::size_t group_bytes() const override { return launcher_.static_threadgroup_bytes(); }

 protected:
  void run(const Grid& grid, std::span<const Argument> arguments,
           Stream /*stream*/) const override {
    launcher_.launch(grid, arguments);
  }

 private:
  Launcher launcher_;
};

class FileKernel : public MetalProgram {
 public:
  FileKernel(abi::MetalKernel reflection, std::vector<abi::MetalFunctionConstant> constants,
             Launcher launcher)
      : MetalProgram(std::move(reflection), std::move(constants)), launcher_(std::move(launcher)) {}

  std::size_t group_bytes() const override { return launcher_.static_threadgroup_bytes(); }

  void launch(const Grid& grid, std::span<const Argument> arguments,
              Stream /*stream*/) const override {
    check_arguments(arguments);
    launcher_.launch(grid, arguments);
  }

  void check_limits(Dim3 group, std::span<const Argument> arguments) const override {
    check_arguments(arguments);
    launcher_.bind(group, arguments);
  }

 private:
  Launcher launcher_;
};

// Returns iron-metal's description with Apple's code.
CompiledMetal compile_file(const abi::MetalRequest& request, const CodeStore& store) {
  return store.get_metal(request, [&](const KernelCache& cache) {
    CompiledMetal compiled = compile_metal(request, cache);
    compiled.code = compile_metallib(request, compiled.inputs, compiled.linked, cache);
    compiled.cached.clear();
    return compiled;
  });
}

DeviceInfo describe(const Gpu& gpu, const CodeStore& store) {
  const GpuTraits traits = gpu.traits();
  if (traits.apple_family < (traits.is_virtual() ? virtual_m1_family : m1_family))
    throw system_error("the GPU is '{}', and Iron needs that of an M1 or later", traits.name);
  const std::string compiler = store.is_precompiled() ? "no compiler" : compiler_version();
  return {"metal",
          formatted("{}, driver for {}, {}", traits.name, traits.system, compiler),
          true,
          true,
          traits.cores.value_or(m1_cores),
          traits.threadgroup_bytes};
}

class MetalBackend : public Backend {
 public:
  MetalBackend(std::shared_ptr<Context> context, std::shared_ptr<const CodeStore> store)
      : info_(describe(*context->gpu, *store)),
        context_(std::move(context)),
        store_(std::move(store)) {}

  const DeviceInfo& info() const override { return info_; }

  Generated generate(Specialization specialization) const override {
    return generate_for_launch(specialization);
  }

  std::shared_ptr<const Program> load(const Generated& generated) override {
    const abi::LaunchPlan& plan = generated.source.plan;
    if (!plan.assertions.empty() && context_->gpu->traits().is_virtual()) {
      throw system_error(
          "{} has an IRON_ASSERT, and a virtual machine's GPU has no log in which it could fail: "
          "use `sim` or `cpu`",
          plan.entry);
    }
    const Code metallib = store_->get(
        {"metallib", generated.source.text()}, "the kernel " + plan.entry,
        [&](const KernelCache& cache) { return Code{compile_metallib(generated.source, cache)}; });
    const PipelineRequest request{
        metallib.bytes, plan.entry, {}, plan.group ? plan.group->volume() : 0};
    return std::make_shared<DslKernel>(
        generated, Launcher(context_, reflection_of(plan), request, plan.assertions));
  }

  std::shared_ptr<const MetalProgram> load_metal(const detail::MetalSource& source,
                                                 const Constants& constants) override {
    if (source.function.empty()) throw usage_error("the kernel in {} needs a name", source.file);
    const abi::MetalRequest asked = metal_request(abi::MetalTask::describe, source, constants);
    const CompiledMetal compiled = compile_file(asked, *store_);
    const abi::MetalKernel& kernel = compiled.kernel;
    PipelineRequest request{compiled.code, kernel.name};
    for (const abi::MetalFunctionConstant& constant : compiled.constants) {
      if (auto bytes = abi::value_of(constant, asked))
        request.constants.push_back({constant, std::move(*bytes)});
    }
    return std::make_shared<FileKernel>(kernel, compiled.constants,
                                        Launcher(context_, kernel, request));
  }

  std::shared_ptr<void> allocate(std::size_t bytes) override {
    return context_->memory->allocate(bytes);
  }

  void write(void* destination, std::span<const std::byte> source) override {
    copy(destination, source.data(), source.size());
  }

  void read(std::span<std::byte> destination, const void* source) override {
    copy(destination.data(), source, destination.size());
  }

  void copy(void* destination, const void* source, std::size_t bytes) override {
    context_->queue.finish();
    std::memcpy(destination, source, bytes);
  }

  void clear(void* destination, std::size_t bytes) override {
    context_->queue.finish();
    std::memset(destination, 0, bytes);
  }

  std::uint64_t address_of(const BufferView& view, std::string_view /*name*/) override {
    return context_->memory->address_of(static_cast<const std::byte*>(view.data()),
                                        view.size_bytes());
  }

  void synchronize(Stream /*stream*/) override { context_->queue.finish(); }

  void call_host(const std::function<void()>& code) override {
    context_->queue.finish();
    has_called_host_ = true;
    code();
  }

  Sample time(const std::function<void(Stream)>& work, Hold hold) override {
    Queue& queue = context_->queue;
    queue.finish();
    queue.take_time();
    flush_cache();
    has_called_host_ = false;
    const auto start = std::chrono::steady_clock::now();
    work({});
    queue.finish();
    const std::chrono::duration<double, std::micro> spent =
        std::chrono::steady_clock::now() - start;
    // Host code has command buffers of its own, if any, whose timestamps Iron never sees.
    if (has_called_host_) return {.time = {spent.count()}, .stalled = hold == Hold::stream};
    if (const std::optional<Microseconds> time = queue.take_time()) return {*time};
    throw system_error("the GPU gave no timestamps for a command buffer");
  }

 private:
  // Metal does not give the size of the last cache, so this is more than any Mac's.
  void flush_cache() {
    constexpr std::size_t bytes = 128 << 20;
    if (!flush_buffer_) flush_buffer_ = context_->gpu->allocate(bytes).object;
    context_->gpu->overwrite(flush_buffer_);
  }

  Object flush_buffer_;
  DeviceInfo info_;
  std::shared_ptr<Context> context_;
  std::shared_ptr<const CodeStore> store_;
  std::atomic<bool> has_called_host_ = false;
};

// However often the device is opened, its buffers and its order of launches are the same.
std::shared_ptr<Context> system_context(int ordinal) {
  static const auto context = std::make_shared<Context>(system_gpu());
  if (ordinal != 0) throw system_error("Apple silicon has one GPU, which is 'metal'");
  return context;
}

}  // namespace

DeviceInfo describe_metal(int ordinal, const CodeStore& store) {
  return describe(*system_context(ordinal)->gpu, store);
}

std::shared_ptr<Backend> open_metal(int ordinal, std::shared_ptr<const CodeStore> store) {
  return std::make_shared<MetalBackend>(system_context(ordinal), std::move(store));
}

std::shared_ptr<Backend> open_metal_on(const std::shared_ptr<Gpu>& gpu,
                                       std::shared_ptr<const CodeStore> store) {
  return std::make_shared<MetalBackend>(std::make_shared<Context>(gpu), std::move(store));
}

}  // namespace iron::device
