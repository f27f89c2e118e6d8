#include "runtime/cuda/offline_backend.h"

#include "runtime/cuda/file_program.h"
#include "runtime/cuda/kernel_code.h"
#include "runtime/cuda/metal/compile.h"
#include "runtime/cuda/metal/through_msl.h"
#include "runtime/cuda/resources.h"
#include "runtime/cuda/timer.h"
#include "support/errors.h"

namespace iron::device::cuda {
namespace {

[[noreturn]] void refuse() { throw internal_error("an offline backend can only compile"); }

class UnloadedKernel : public DslProgram {
 public:
  UnloadedKernel(const Generated& generated, int capability, std::shared_ptr<const CodeStore> store)
      : DslProgram(generated),
        source_(generated.source),
        capability_(capability),
        store_(std::move(store)) {}

  std::optional<Resources> resources() const override {
    return resources_of(source_, capability_, *store_);
  }

 protected:
  void run(const Grid& /*grid*/, std::span<const Argument> /*arguments*/, void** /*values*/,
           Stream /*stream*/) const override {
    refuse();
  }

 private:
  emit::Source source_;
  int capability_;
  std::shared_ptr<const CodeStore> store_;
};

class UnloadedMetal : public MetalProgram {
 public:
  explicit UnloadedMetal(CompiledMetal compiled)
      : MetalProgram(std::move(compiled.kernel), std::move(compiled.constants)) {}

  void launch(const Grid& /*grid*/, std::span<const Argument> /*arguments*/,
              Stream /*stream*/) const override {
    refuse();
  }
  void check_limits(Dim3 /*group*/, std::span<const Argument> /*arguments*/) const override {
    refuse();
  }
};

class UnloadedFile : public FileProgram {
 public:
  explicit UnloadedFile(FileKernel kernel) : FileProgram(std::move(kernel)) {}

  void launch(const Grid& /*grid*/, std::span<const Argument> /*arguments*/,
              Stream /*stream*/) const override {
    refuse();
  }
};

class OfflineBackend : public Backend {
 public:
  OfflineBackend(const CodeTarget& target, std::shared_ptr<const CodeStore> store)
      : info_{target.device, target.hardware, true, true, target.processors, target.shared_bytes},
        capability_(target.capability),
        store_(std::move(store)) {
    if (!is_through_msl()) info_.architecture = formatted("sm_{}", capability_);
    if (!target.compiler.empty()) Timer::blocker_code(capability_, *store_);
  }

  const DeviceInfo& info() const override { return info_; }

  Generated generate(Specialization specialization) const override {
    return generate_for(std::move(specialization), {capability_, info_.shared_bytes});
  }

  std::shared_ptr<const Program> load(const Generated& generated) override {
    if (is_through_msl()) {
      return as_dsl_kernel(generated, std::make_shared<UnloadedMetal>(
                                          compile_for_gpu(generated.source, capability_, *store_)));
    }
    cubin_for(generated.source, capability_, *store_);
    return std::make_shared<UnloadedKernel>(generated, capability_, store_);
  }

  std::shared_ptr<const MetalProgram> load_metal(const detail::MetalSource& source,
                                                 const Constants& constants) override {
    return std::make_shared<UnloadedMetal>(
        compile_for_gpu(source, constants, capability_, *store_));
  }

  bool runs_cuda_files() const override { return true; }

  std::shared_ptr<const FileProgram> load_cuda(const detail::CudaSource& source,
                                               const Constants& constants) override {
    return std::make_shared<UnloadedFile>(file_kernel_for(source, constants, capability_, *store_));
  }

  std::shared_ptr<void> allocate(std::size_t /*bytes*/) override { refuse(); }
  void write(void* /*destination*/, std::span<const std::byte> /*source*/) override { refuse(); }
  void read(std::span<std::byte> /*destination*/, const void* /*source*/) override { refuse(); }
  void copy(void* /*destination*/, const void* /*source*/, std::size_t /*bytes*/) override {
    refuse();
  }
  void clear(void* /*destination*/, std::size_t /*bytes*/) override { refuse(); }
  void synchronize(Stream /*stream*/) override { refuse(); }
  Sample time(const std::function<void(Stream)>& /*work*/, Hold /*hold*/) override { refuse(); }

 private:
  DeviceInfo info_;
  int capability_;
  std::shared_ptr<const CodeStore> store_;
};

}  // namespace

std::shared_ptr<Backend> open_offline_backend(const CodeTarget& target,
                                              std::shared_ptr<const CodeStore> store) {
  return std::make_shared<OfflineBackend>(target, std::move(store));
}

}  // namespace iron::device::cuda
