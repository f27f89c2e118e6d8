// The groups that run side by side and can signal each other. Most kernels have one to a cluster.
#pragma once

#include "runtime/cuda_sim/group.h"
#include "runtime/cuda_sim/launch.h"
#include "runtime/cuda_sim/reporter.h"
#include "runtime/cuda_sim/warp.h"

namespace iron::device::cuda_sim {

class Cluster {
 public:
  enum class State : std::uint8_t { busy, polling, ended };

  Cluster(Launch& launch, Launch::Worker& worker);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster() = default;

  /// Become the cluster that comes at this place in the launch's order
  void start(std::uint64_t rank);

  /// Give each warp a turn. It is `polling` if it seems to wait for another cluster.
  State run_round();

  /// Return the error for a cluster that has run out of time
  Error timeout(double seconds) const;

  Launch& launch() const { return *launch_; }
  const Code& code() const { return launch_->code(); }
  std::uint32_t number() const { return number_; }
  Reporter reporter() const { return {*launch_, worker_->faults, number_}; }
  std::string& printed() const { return worker_->printed[rank_]; }

  std::span<Group> groups() { return groups_; }
  std::span<Warp> warps() { return warps_; }
  Barrier& barrier() { return barrier_; }

  Actor new_actors(unsigned count) { return std::exchange(next_actor_, next_actor_ + count); }

  /// Return the actor that stands for the launch before, which ends at time 1
  Actor predecessor() const { return predecessor_; }

  ReleaseLog& log_of(const Memory& memory, std::int64_t offset);

  /// Report an access that is outside its array or misaligned. Returns whether it is inside.
  bool check_place(const Agent& agent, const Memory& memory, std::int64_t offset,
                   std::uint64_t bytes, std::uint64_t alignment) const;

  /// Add an access that is inside its array to the history, and report what it races with
  void track(const Agent& agent, const Memory& memory, std::int64_t offset, std::uint64_t bytes);

  /// Copy up to a chunk of bytes, and whether they are defined. Both places have been checked.
  void copy(const Agent& reader, const Memory& from, std::int64_t from_offset, const Memory& to,
            std::int64_t to_offset, std::uint64_t bytes) const;

 private:
  void lay_out(Group& group) const;
  void start(Warp& warp) const;
  bool is_for_triton_to_judge(const Memory& memory, const Access& later,
                              const Access& earlier) const;
  void check_ending();
  void report_deadlock() const;

  Launch* launch_;
  Launch::Worker* worker_;
  std::vector<Group> groups_;
  std::vector<Warp> warps_;
  std::vector<Warp*> order_;
  RecordPool shared_records_;

  std::uint64_t rank_ = 0;
  std::uint32_t number_ = 0;
  Actor predecessor_ = 0;
  Actor next_actor_ = 0;
  Barrier barrier_;
  std::unordered_map<const void*, ReleaseLog*> shared_logs_;
  unsigned polls_ = 0;
};

// These are with the instructions that they concern.

/// Add these to the elements of a tensor, at a place that has been checked
void add_elements(const Cluster& cluster, const Agent& agent, const Memory& memory,
                  std::int64_t offset, std::span<const std::byte> terms);

/// Let the barriers that count every warp go on without one that has finished
void leave_barriers(Warp& warp);

/// Return the mbarrier that a lane's operands name in a group, or report that there is none
Mbarrier* find_mbarrier(Warp& warp, const Instruction& instruction, std::size_t place,
                        unsigned lane, Group& group);

/// Count a copy's bytes, with all that the thread which started it had released
void complete_bytes(Warp& warp, Mbarrier& barrier, const Event& copy, const Clock& clock,
                    std::uint64_t bytes);

/// Return what a blocked warp waits for, as in "at this barrier, where 3 of 4 warps have arrived"
std::string describe_barrier_wait(const Warp& warp, const Instruction& instruction);
std::string describe_mbarrier_wait(const Warp& warp, const Instruction& instruction);

}  // namespace iron::device::cuda_sim
