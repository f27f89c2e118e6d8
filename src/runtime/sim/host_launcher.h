#pragma once

#include <iron/device.h>

#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/msl/compile.h"
#include "runtime/msl/metal_program.h"
#include "runtime/sim/addresses.h"
#include "runtime/sim/host_kernel.h"

namespace iron::device {

/// Launches Metal code on this machine, and keeps what lasts between launches
///
/// A device shares one with its programs and its buffers, which may outlive it. Any thread may call
/// it. Arguments are those of a `MetalProgram`, already checked.
class HostLauncher {
 public:
  /// Run to the end and keep the findings. Throws an `Error` for an assertion or a time-out.
  void launch(const sim::HostKernel& kernel, const Grid& grid, std::span<const Argument> arguments,
              sim::Footprint* footprint = nullptr);

  /// Keep the findings that a size of group would draw
  void check_limits(const sim::HostKernel& kernel, Dim3 group, std::span<const Argument> arguments);

  /// Keep a launch's findings, and throw its failure
  void conclude(sim::Outcome outcome);

  sim::Options options();
  void set_checks(const Checks& checks);
  void limit_groups(std::uint64_t most, std::chrono::duration<double> time_for_each);
  void interrupt_on(const std::atomic<bool>* flag);
  std::vector<Finding> take_findings();

  void mark_unwritten(const BufferView& allocation);
  void mark_written(const void* start, std::size_t bytes);

  /// Return the flags of the allocation that holds this address, if its reads are checked
  sim::Unwritten* find_unwritten(const void* address);

  /// Call this before freeing an allocation
  void forget(const void* allocation, std::size_t bytes);

  /// Return what checked code takes as a pointer to these elements
  std::uint64_t address_of(const BufferView& view, std::string_view name);

 private:
  struct Call {
    sim::HostArguments arguments;
    sim::Options options;
  };

  Call prepare(const sim::HostKernel& kernel, std::span<const Argument> arguments);
  sim::Unwritten* unwritten_at(const void* address);
  void keep(std::vector<Finding> findings);

  std::mutex mutex_;
  sim::Options options_;
  std::vector<Finding> findings_;
  std::map<const void*, sim::Unwritten> unwritten_;
  sim::Addresses addresses_;
};

/// Compile a kernel in a file for this machine, checked or not as the request says
std::shared_ptr<const MetalProgram> load_on_host(const abi::MetalRequest& request,
                                                 const std::shared_ptr<const CodeStore>& store,
                                                 std::shared_ptr<HostLauncher> launcher);

}  // namespace iron::device
