// What the workers of one launch share.
#pragma once

#include <atomic>
#include <deque>

#include "runtime/sim/host_kernel.h"
#include "runtime/sim/image.h"
#include "runtime/sim/storage.h"

namespace iron::device::sim {

/// Thrown to end an attempt, once the next one has been told what to do differently
struct Restart {};

host::Triple unflatten(std::uint64_t index, const Dim3& size);

class Launch {
 public:
  Launch(const Image& image, const Grid& grid, const HostArguments& arguments,
         const Options& options);

  const Image& image() const { return *image_; }
  const Grid& grid() const { return grid_; }
  const Options& options() const { return *options_; }
  const Binding& argument(std::size_t parameter) const { return (*arguments_)[parameter]; }

  /// Return null if the parameter has no device memory, or the code is unchecked
  Storage* storage_of(std::size_t parameter) const { return storage_of_[parameter]; }

  std::size_t threadgroup_offset(std::size_t parameter) const {
    return argument(parameter).threadgroup_offset;
  }
  std::size_t threadgroup_bytes() const { return arguments_->threadgroup_bytes(); }

  host::Triple position_of(std::uint64_t group) const;
  host::Triple size_at(const host::Triple& position) const;

  /// Return "thread 5 of group 2", with a coordinate for each axis that the launch uses
  std::string name_of(std::uint64_t group, std::uint32_t thread) const;

  /// Put memory back as it was, and return the number of workers to use
  unsigned begin_attempt();
  bool is_parallel() const { return ranks_.size() > 1; }
  unsigned threadgroup_shift() const { return threadgroup_shift_; }

  /// Return the rank of the worker's next group, or nothing when there is no more to do
  std::optional<std::uint64_t> next_rank(unsigned worker);
  std::uint64_t group_at(std::uint64_t rank) const;

  /// Return the first and the end of a run of groups, for those too short to be handed out singly
  std::pair<std::uint64_t, std::uint64_t> next_run();

  /// Wait until all groups of lower rank have ended
  void await_turn(unsigned worker) const;

  void stop() { is_stopped_ = true; }
  void throw_if_stopped() const;
  [[noreturn]] void restart_in_order();
  [[noreturn]] void restart_with_threadgroup_granule(std::uint64_t bytes);

 private:
  void make_storages();

  const Image* image_;
  Grid grid_;
  const HostArguments* arguments_;
  const Options* options_;
  std::uint64_t groups_;  // Those that run.
  std::uint64_t group_stride_ = 1;
  std::deque<Storage> storages_;
  std::vector<Storage*> storage_of_;
  unsigned threadgroup_shift_ = 0;

  std::atomic<bool> runs_in_order_;
  std::atomic<std::uint64_t> threadgroup_granules_ = 4;  // The lowest bit is the one to use.
  std::atomic<bool> is_stopped_ = false;
  std::atomic<std::uint64_t> next_rank_ = 0;
  std::vector<std::atomic<std::uint64_t>> ranks_;  // No worker's is above the one that it has.
};

}  // namespace iron::device::sim
