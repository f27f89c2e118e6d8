#include "runtime/cuda/kernel_code.h"

#include <iron/detail/shared_memory_error.h>

#include "abi/cbor.h"
#include "runtime/cuda/metal/through_msl.h"
#include "runtime/msl/emitted_program.h"
#include "support/errors.h"

namespace iron::device::cuda {

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann finds these by their arguments' namespace.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Input, name, parameter, offset, bytes, dtype, is_pointer,
                                   is_const)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FileKernel, name, cubin, symbol, parameter_bytes, inputs)
// NOLINTEND(misc-use-internal-linkage)

bool may_specialize() { return environment("IRON_CUDA_SPECIALIZE") != "0"; }

Generated generate_for(Specialization specialization, passes::CudaGpu gpu) {
  if (is_through_msl()) return generate_for_launch(specialization);
  return generate_cuda(std::move(specialization), gpu);
}

Generated generate_cuda(Specialization specialization, passes::CudaGpu gpu) {
  specialization.passes.gpu = gpu;
  if (environment("IRON_CUDA_DEPENDENT_LAUNCH") == "0")
    specialization.passes.role = detail::PlanRole::only;
  Generated generated = generate(Target::cuda, specialization);
  if (generated.source.plan.shared_bytes > gpu.shared_bytes) {
    const Error worded = error_at(
        specialization.traced->line, "{} needs {} bytes of shared memory, and this GPU has {}",
        specialization.traced->name, generated.source.plan.shared_bytes, gpu.shared_bytes);
    throw detail::SharedMemoryError(worded, generated.source.plan.shared_bytes, gpu.shared_bytes);
  }
  return generated;
}

std::string code_for(std::string_view name, const std::string& source,
                     const CompileOptions& options, const CodeStore& store) {
  std::string settings = formatted("sm_{} {} {}", options.capability,
                                   static_cast<int>(options.output), options.fast_math);
  if (options.contracts && !options.fast_math) settings += " fmad";
  const auto make = [&](const KernelCache& cache) { return Code{compile(source, options, cache)}; };
  return store.get({settings, source}, formatted("the kernel {}", name), make).bytes;
}

std::string cubin_for(const emit::Source& source, int capability, const CodeStore& store) {
  return code_for(source.plan.entry, source.text(),
                  {capability, Output::cubin, source.fast_math, source.contracts}, store);
}

FileKernel file_kernel_for(const detail::CudaSource& source, const Constants& constants,
                           int capability, const CodeStore& store) {
  std::string settings = formatted("sm_{} {}", capability, source.fast_math);
  for (const auto& [key, value] : constants.entries()) {
    if (key.find('.') != std::string::npos) settings += ' ' + key;  // It may name a field.
  }
  const std::string what = formatted("the kernel {} of {}", source.function, source.file);
  const Code code =
      store.get({what, settings, join(source.include, "\n"), join(source.defines, "\n")}, what,
                [&](const KernelCache& cache) {
                  return Code{abi::encode(compile_file(source, constants, capability, cache))};
                });
  return abi::decode<FileKernel>(code.bytes, what);
}

}  // namespace iron::device::cuda
