#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "runtime/cuda/metal/log.h"
#include "runtime/cuda/metal/number_pool.h"
#include "runtime/msl/compile.h"
#include "runtime/msl/metal_program.h"

namespace iron::device::cuda {

/// Runs the kernels of Metal files on one GPU. Several threads may call it at once.
class MetalRuntime {
 public:
  explicit MetalRuntime(std::shared_ptr<const Context> context)
      : context_(std::move(context)), numbers_(std::make_shared<NumberPool>(context_)) {}

  std::shared_ptr<const MetalProgram> load(CompiledMetal compiled);

  /// Print what kernels have logged, and return a line for each whose assertion has failed
  std::string drain_logs();

 private:
  std::shared_ptr<const Context> context_;
  std::shared_ptr<NumberPool> numbers_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<const MetalLog>>
      logs_;  // Each outlives its program until it is read.
};

}  // namespace iron::device::cuda
