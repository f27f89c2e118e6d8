#include "runtime/cuda/metal/through_msl.h"

#include "runtime/msl/emitted_program.h"
#include "support/text.h"

namespace iron::device::cuda {
namespace {

class MslOnGpu : public EmittedProgram {
 public:
  MslOnGpu(const Generated& generated, std::shared_ptr<const MetalProgram> program)
      : EmittedProgram(generated), program_(std::move(program)) {}

 protected:
  void run(const Grid& grid, std::span<const Argument> arguments, Stream stream) const override {
    program_->launch(grid, arguments, stream);
  }

 private:
  std::shared_ptr<const MetalProgram> program_;
};

}  // namespace

bool is_through_msl() { return !environment("IRON_CUDA_THROUGH_MSL").empty(); }

DeviceInfo as_setups_see(DeviceInfo gpu) {
  if (!is_through_msl()) return gpu;
  gpu.description.insert(0, "MSL on ");
  gpu.shared_bytes = abi::max_threadgroup_bytes;
  gpu.architecture.clear();
  return gpu;
}

std::shared_ptr<const Program> as_dsl_kernel(const Generated& generated,
                                             std::shared_ptr<const MetalProgram> program) {
  return std::make_shared<MslOnGpu>(generated, std::move(program));
}

}  // namespace iron::device::cuda
