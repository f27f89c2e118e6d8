#pragma once

#include "runtime/apple/memory.h"
#include "runtime/apple/queue.h"
#include "runtime/msl/bindings.h"

namespace iron::device::apple {

/// One GPU as this process uses it. A device shares it with its programs, which may outlive it.
struct Context {
  explicit Context(const std::shared_ptr<Gpu>& opened)
      : gpu(opened), memory(std::make_shared<Memory>(opened)), queue(opened) {}

  std::shared_ptr<Gpu> gpu;
  std::shared_ptr<Memory> memory;
  Queue queue;
};

/// Makes a kernel's pipeline, and then a dispatch of each launch
class Launcher {
 public:
  /// Throws an `Error` if the kernel uses a tensor that the host binds, or Metal refuses it
  Launcher(std::shared_ptr<Context> context, abi::MetalKernel kernel,
           const PipelineRequest& request, std::vector<std::string> assertions = {});

  std::size_t static_threadgroup_bytes() const { return pipeline_.static_threadgroup_bytes; }

  /// Bind arguments that have been checked, or throw an `Error` if a group would not fit
  Bindings bind(Dim3 group, std::span<const Argument> arguments) const;

  void launch(const Grid& grid, std::span<const Argument> arguments) const;

 private:
  void add_buffer(const abi::MetalParameter& parameter, const Binding& binding,
                  Dispatch& dispatch) const;
  void add_texture(const abi::MetalParameter& parameter, const Binding& binding,
                   Dispatch& dispatch) const;

  std::shared_ptr<Context> context_;
  abi::MetalKernel kernel_;
  std::shared_ptr<const KernelLabel> label_;
  Pipeline pipeline_;
  GroupLimits limits_;
};

}  // namespace iron::device::apple
