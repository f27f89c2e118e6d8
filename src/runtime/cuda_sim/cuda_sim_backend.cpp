#include "runtime/cuda_sim/cuda_sim_backend.h"

#include "runtime/cuda/architecture.h"
#include "runtime/cuda/kernel_code.h"
#include "runtime/cuda_sim/launch.h"
#include "runtime/sim/checking_backend.h"
#include "support/errors.h"
#include "support/parse.h"

namespace iron::device {
namespace {

using cuda_sim::Card;

// A real card has so many that no test would go round a persistent group's loop. With four, a test
// of one or two tiles still splits them along K, and there are two pairs.
constexpr unsigned usual_persistent_groups = 4;
constexpr unsigned max_multiprocessors = 1024;

Card card_named(std::string_view name) {
  const std::size_t colon = name.find(':');
  const passes::CudaGpu gpu = cuda::architecture_named(name.substr(0, colon));
  if (colon == std::string_view::npos)
    return {gpu, cuda::usual_multiprocessors(gpu.capability), usual_persistent_groups};
  const std::string_view text = name.substr(colon + 1);
  const std::uint64_t count = parse_natural(text).value_or(0);
  if (count == 0 || count > max_multiprocessors) {
    throw usage_error("a simulated GPU has from 1 to {} multiprocessors, and not '{}'",
                      max_multiprocessors, text);
  }
  return {gpu, static_cast<unsigned>(count), static_cast<unsigned>(count)};
}

class InterpretedProgram : public DslProgram {
 public:
  InterpretedProgram(const Generated& generated, const Card& card,
                     std::shared_ptr<const CodeStore> store, std::shared_ptr<HostLauncher> launcher)
      : DslProgram(generated),
        code_(cuda_sim::assemble(generated.lowered, plan())),
        card_(card),
        store_(std::move(store)),
        launcher_(std::move(launcher)) {}

 protected:
  void run(const Grid& grid, std::span<const Argument> arguments, void** values,
           Stream /*stream*/) const override {
    const Dim3 groups = plan().real_groups(grid, card_.persistent_groups);
    const bool has_workspace = plan().workspace_bytes(groups.volume()) > 0;
    cuda_sim::Arguments bound{
        arguments, values, {}, precomputed(grid, groups, has_workspace, values)};
    for (const Argument& argument : arguments) {
      const auto& buffer = argument.buffer();
      bound.unwritten.push_back(buffer ? launcher_->find_unwritten(buffer->data()) : nullptr);
    }
    const sim::Options options = launcher_->options();
    launcher_->conclude(cuda_sim::Launch(code_, plan(), card_, grid, bound, options).run(*store_));
  }

 private:
  cuda_sim::Code code_;
  Card card_;
  std::shared_ptr<const CodeStore> store_;
  std::shared_ptr<HostLauncher> launcher_;
};

class CudaSimBackend : public CheckingBackend {
 public:
  CudaSimBackend(std::string_view card, std::shared_ptr<const CodeStore> store)
      : CheckingBackend(describe_cuda_sim(card), std::move(store)), card_(card_named(card)) {}

  Generated generate(Specialization specialization) const override {
    passes::CudaGpu gpu = card_.gpu;
    gpu.multiprocessors = card_.persistent_groups;
    return cuda::generate_cuda(std::move(specialization), gpu);
  }

  bool specializes() const override { return cuda::may_specialize(); }

  std::shared_ptr<const Program> load(const Generated& generated) override {
    return std::make_shared<InterpretedProgram>(generated, card_, store(), launcher());
  }

  bool runs_metal_files() const override { return false; }

  std::shared_ptr<const MetalProgram> load_metal(const detail::MetalSource& source,
                                                 const Constants& /*constants*/) override {
    throw usage_error(
        "{} cannot run on {}, which takes only kernels in the DSL: plain sim checks .metal files",
        source.file, info().name);
  }

 private:
  Card card_;
};

}  // namespace

DeviceInfo describe_cuda_sim(std::string_view card) {
  const auto [gpu, multiprocessors, persistent_groups] = card_named(card);
  const std::string architecture = formatted("sm_{}", gpu.capability);
  return {formatted("sim:{}", card),
          formatted("a simulated NVIDIA GPU, {}, {}", architecture,
                    counted(multiprocessors, "multiprocessor")),
          true,
          false,
          multiprocessors,
          gpu.shared_bytes,
          architecture};
}

std::shared_ptr<Backend> open_cuda_sim(std::string_view card,
                                       std::shared_ptr<const CodeStore> store) {
  return std::make_shared<CudaSimBackend>(card, std::move(store));
}

}  // namespace iron::device
