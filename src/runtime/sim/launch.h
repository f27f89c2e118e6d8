// What the workers of one launch share.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <unordered_set>
#include <utility>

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

  std::span<const Resident> residents() const { return arguments_->residents; }
  std::span<const std::uint64_t> addresses() const { return arguments_->addresses; }

  /// Describe one of the kernel's own regions, or a resident's
  const host::Region& region(std::size_t number) const {
    return number < image_->regions.size() ? image_->regions[number] : resident_regions_.at(number);
  }

  /// Return null unless the region is a parameter's
  const abi::MetalParameter* parameter(std::size_t region) const {
    return region < arguments_->size() ? &image_->reflection.parameters[region] : nullptr;
  }

  /// Whether fences can show a region's memory to other groups
  bool is_coherent(std::size_t region) const;

  /// Return null if the region has no device memory, or the code is unchecked
  Storage* storage_of(std::size_t region) const {
    const auto found = storage_of_.find(region);
    return found != storage_of_.end() ? found->second : nullptr;
  }

  /// With fences, a first pass only finds the granules whose accesses barriers alone do not order.
  /// If there are any, a second keeps their whole history.
  bool knows_contested() const { return knows_contested_; }
  void contest(std::uint64_t granule) { contested_.insert(granule); }
  bool is_contested(std::uint64_t granule) const { return contested_.contains(granule); }

  /// Return whether that second pass is now due
  bool turn_to_contested() { return !contested_.empty() && !std::exchange(knows_contested_, true); }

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
  std::map<std::size_t, Storage*> storage_of_;
  std::map<std::size_t, host::Region> resident_regions_;
  std::unordered_set<std::uint64_t> contested_;
  bool knows_contested_ = false;
  unsigned threadgroup_shift_ = 0;

  std::atomic<bool> runs_in_order_;
  std::atomic<std::uint64_t> threadgroup_granules_ = 4;  // The lowest bit is the one to use.
  std::atomic<bool> is_stopped_ = false;
  std::atomic<std::uint64_t> next_rank_ = 0;
  std::vector<std::atomic<std::uint64_t>> ranks_;  // No worker's is above the one that it has.
};

}  // namespace iron::device::sim
