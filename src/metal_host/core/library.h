// Libraries, their functions, and the pipelines that are compiled from those.
#pragma once

#include <memory>

#include "metal_host/metallib/metallib.h"
#include "runtime/sim/host_kernel.h"

namespace iron::metal_host {

/// A function constant's value, as the host gave it
struct ConstantValue {
  std::string key;  ///< A name or an index
  DType dtype;
  unsigned components;
  std::vector<std::byte> bytes;
};

struct Function {
  std::shared_ptr<const abi::MetalObject> object;
  std::string name;
  std::vector<abi::MetalConstantValue> constants = {};
  bool is_specialized = false;

  /// Throws an `Error` for a value whose type is not its constant's. Later values win.
  void specialize(std::span<const ConstantValue> values);

  abi::MetalRequest request(abi::MetalTask task) const;

  /// Throws an `Error` if it cannot be compiled
  abi::MetalKernel reflect() const;
};

class Library {
 public:
  explicit Library(Objects objects);

  std::vector<std::string> function_names() const;
  std::optional<Function> find(const std::string& name) const;

 private:
  std::map<std::string, std::shared_ptr<const abi::MetalObject>> homes_;
};

class Pipeline {
 public:
  /// Compile it for this process's device, or throw an `Error`
  explicit Pipeline(Function function);

  const Function& function() const { return function_; }
  const abi::MetalRequest& request() const { return function_.object->request; }
  const device::sim::HostKernel& kernel() const { return kernel_; }
  const abi::MetalKernel& reflection() const { return kernel_.reflection(); }

 private:
  Function function_;
  device::sim::HostKernel kernel_;
};

}  // namespace iron::metal_host
