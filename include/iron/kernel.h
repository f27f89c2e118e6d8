// Defining a kernel, and naming one.
#pragma once

#include <iron/detail/kernel_definition.h>

#include <memory>
#include <optional>
#include <string>

namespace iron {

/// A kernel to set up or compile, from `name::kernel_ir_for`, `metal_kernel` or `cuda_kernel`
///
/// ```cpp
/// IRON_KERNEL(negate, Tensor<T> x) { store(x[program_id<0>()], -load(x[program_id<0>()])); }
///
/// const Kernel negate_f16 = negate::kernel_ir_for(f16);
/// ```
class IRON_API Kernel {
 public:
  /// Return the name that it was defined or asked for by
  std::string_view name() const;

  /// Return the dtype that was chosen. Throws an `Error` for a kernel in a file, which has none.
  DType dtype() const { return instance().t; }

  /// Return the name with its dtypes, such as "iron_exp_f16", which is the emitted function's
  std::string entry_name() const;

 protected:
  explicit Kernel(detail::MetalSource source);
  explicit Kernel(detail::CudaSource source);

 private:
  friend struct detail::Access;
  Kernel(const detail::KernelDefinition& definition, DType t, std::optional<DType> u);

  const detail::KernelDefinition& definition() const;
  const detail::KernelInstance& instance() const;
  void require_dsl() const;

  const detail::KernelDefinition* definition_ = nullptr;
  const detail::KernelInstance* instance_ = nullptr;
  std::shared_ptr<const detail::MetalSource> metal_;
  std::shared_ptr<const detail::CudaSource> cuda_;
};

}  // namespace iron

/// Define a kernel for `T` in f32, f16 and bf16: `IRON_KERNEL(name, Tensor<T> x, ...) { body }`
#define IRON_KERNEL(name, ...) \
  IRON_DETAIL_KERNEL(name, (::iron::f32, ::iron::f16, ::iron::bf16), (), #__VA_ARGS__, __VA_ARGS__)

/// Define a kernel for the listed `T`: `IRON_KERNEL_T(name, (i32, u32), Tensor<T> x) { body }`
#define IRON_KERNEL_T(name, ts, ...) IRON_DETAIL_KERNEL(name, ts, (), #__VA_ARGS__, __VA_ARGS__)

/// Define a kernel for every pair of the listed `T` and `U`, chosen by `kernel_ir_for(t, u)`
#define IRON_KERNEL_TU(name, ts, us, ...) \
  IRON_DETAIL_KERNEL(name, ts, us, #__VA_ARGS__, __VA_ARGS__)
