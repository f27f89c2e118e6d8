// Launching a Triton kernel, for the Python package. It may change in any release.
#pragma once

#include <iron/device.h>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace iron::detail {

struct TritonOptions {
  unsigned warps = 4;      ///< `num_warps`, which is a hint
  bool contracts = false;  ///< `enable_fp_fusion`
};

struct TritonParameter {
  std::string name;
  DType dtype;  ///< An integer's is signed, whatever its value
  bool is_pointer;
};

struct TritonArgument {
  ConstValue number = {};  ///< An integer is cut to its parameter's width
  std::uintptr_t address = 0;

  /// The storage that the address is in, all of which the kernel may reach
  std::uintptr_t storage = 0;
  std::size_t storage_bytes = 0;
};

struct TritonStorage {
  std::uintptr_t start;
  std::size_t bytes;
};

/// What only `sim` takes notice of
struct TritonSimulation {
  /// Whether a kernel that passes the checker runs again, as the code for the architecture
  bool runs_lowering = true;

  /// Returns the storage of every living tensor, if a kernel computes an address in no argument's
  std::function<std::vector<TritonStorage>()> list_storages = {};
};

/// One specialisation of a kernel, which is compiled when a launch first needs it. Any thread may
/// use it.
class IRON_API TritonKernel {
 public:
  /// Throws an `Error` that names what is malformed or not supported, and its line
  TritonKernel(std::string_view ttir, const TritonOptions& options);

  const std::vector<TritonParameter>& parameters() const;

  /// Whether it may write through this argument
  bool writes(std::size_t argument) const;

  /// Whether it may read through this argument
  bool reads(std::size_t argument) const;

  /// Compile now what a first launch would
  void compile(const Device& device, Dim3 programs,
               std::span<const TritonArgument> arguments) const;

  /// Return the compiler's remarks on the code for a launch, each after its line
  std::vector<std::string> remarks(const Device& device, Dim3 programs,
                                   std::span<const TritonArgument> arguments) const;

  /// The device is `cpu`, `cuda`, or `sim` with an architecture
  void launch(const Device& device, Dim3 programs, std::span<const TritonArgument> arguments,
              Stream stream = {}, const TritonSimulation& simulation = {}) const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace iron::detail
