#pragma once

#include <memory>
#include <string>

#include "abi/metal.h"
#include "runtime/cuda/context.h"

namespace iron::device::cuda {

/// Where a Metal kernel on the GPU leaves its logs and its first failed assertion
class MetalLog {
 public:
  MetalLog(const abi::MetalKernel& kernel, std::shared_ptr<const Context> context);

  void* address() const { return memory_.get(); }

  /// Print the logs on standard output, forget them, and return the failure's text or ""
  std::string drain() const;

 private:
  void clear() const;

  std::string kernel_;
  std::vector<abi::MetalMessage> messages_;
  std::shared_ptr<const Context> context_;
  std::shared_ptr<void> memory_;
};

}  // namespace iron::device::cuda
