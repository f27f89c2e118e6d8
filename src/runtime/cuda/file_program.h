#pragma once

#include <memory>
#include <span>

#include "runtime/cuda/context.h"
#include "runtime/cuda/cuda_file.h"
#include "runtime/program.h"

namespace iron::device::cuda {

/// A hand-written kernel, loaded
///
/// It takes an argument for each input and then, optionally, the `ThreadgroupBytes` of its
/// `extern __shared__` memory.
class FileProgram : public Program {
 public:
  FileProgram(FileKernel kernel, std::shared_ptr<const Context> context);

  const FileKernel& kernel() const { return kernel_; }

  void check(const Grid& grid, std::span<const Argument> arguments) const override;
  void launch(const Grid& grid, std::span<const Argument> arguments, Stream stream) const override;

 protected:
  /// For one that is compiled and never loaded
  explicit FileProgram(FileKernel kernel) : kernel_(std::move(kernel)) {}

 private:
  std::size_t shared_bytes(std::span<const Argument> arguments) const;

  FileKernel kernel_;
  std::shared_ptr<const Context> context_;
  std::shared_ptr<void> function_;
  std::vector<std::size_t> offsets_;  // Of each parameter, in the bytes of a launch.
  std::size_t total_bytes_ = 0;
  std::size_t max_threads_ = 0;
  std::size_t max_shared_bytes_ = 0;
};

}  // namespace iron::device::cuda
