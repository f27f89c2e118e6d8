#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "runtime/cuda/context.h"

namespace iron::device::cuda {

/// Device memory for the numbers that kernels take by reference
///
/// Each value is uploaded once and never overwritten, so launches in flight need no care.
class NumberPool {
 public:
  explicit NumberPool(std::shared_ptr<const Context> context) : context_(std::move(context)) {}

  DevicePointer address_of(std::uint64_t bits);

 private:
  std::shared_ptr<const Context> context_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<void>> chunks_;
  std::unordered_map<std::uint64_t, DevicePointer> addresses_;
};

}  // namespace iron::device::cuda
