// A stand-in for Metal, behind the interface that the `metal` device calls.
#pragma once

#include <mutex>

#include "runtime/apple/gpu.h"
#include "runtime/backend.h"

namespace iron::testing {

/// Loads what tests/apple/xcrun writes, and runs it on `cpu`
///
/// As Metal does, it knows parameters and function constants only by their indices.
class MockGpu : public device::apple::Gpu {
 public:
  device::apple::GpuTraits traits() const override { return claims; }
  device::apple::SharedBuffer allocate(std::size_t bytes) override;
  device::apple::Pipeline make_pipeline(const device::apple::PipelineRequest& request) override;
  void overwrite(const device::apple::Object& /*buffer*/) override { ++overwrites; }
  device::apple::Completion run(std::span<const device::apple::Dispatch> dispatches) override;

  // What it says.
  device::apple::GpuTraits claims{"Mock GPU", "macOS 15.0", 7, std::size_t{1} << 32,
                                  abi::max_threadgroup_bytes};
  std::size_t max_threads = max_group_size;                  ///< Of a pipeline that asks for none
  double seconds_per_dispatch = 1.0 / 1024;                  ///< Exact in sums
  std::optional<device::apple::Completion> next_completion;  ///< In place of running anything

  // What it has seen.
  std::vector<std::string> compiler_arguments;  ///< Of the last pipeline
  std::size_t requested_threads = 0;
  std::size_t overwrites = 0;
  std::size_t reachable_buffers = 0;         ///< From the last dispatch
  std::vector<std::size_t> command_buffers;  ///< The dispatches in each
  std::vector<bool> counted_threads;         ///< For each dispatch

 private:
  std::shared_ptr<device::Backend> cpu_ = device::open_backend("cpu");
  std::mutex mutex_;
  double clock_seconds_ = 1;
};

}  // namespace iron::testing
