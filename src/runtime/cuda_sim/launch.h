// One launch: its real groups, its tensors, and the cores that share it out.
#pragma once

#include <atomic>
#include <map>

#include "compiler/scalar/target.h"
#include "compiler/targets/cuda/precompute.h"
#include "runtime/cuda/tensor_maps.h"
#include "runtime/cuda_sim/group_order.h"
#include "runtime/cuda_sim/memory.h"
#include "runtime/sim/faults.h"

namespace iron::device::cuda_sim {

class Cluster;

/// The simulated GPU
struct Card {
  passes::CudaGpu gpu;
  unsigned multiprocessors;
  unsigned persistent_groups;  ///< How many a persistent kernel is told that it can have
};

struct Arguments {
  std::span<const Argument> given;
  void* const* values;                     ///< Of each parameter
  std::vector<sim::Unwritten*> unwritten;  ///< Of each one's allocation, if reads are checked
  passes::Precomputation::Words precomputed;
};

/// Thrown when two clusters that ran side by side turn out to race
struct RunInOrder {};

class Launch {
 public:
  /// The part of a chunk that is inside a tensor, as it was before the launch
  struct Backup {
    const Memory* tensor;
    std::uint64_t offset;
    std::array<std::byte, ChunkHistory::bytes> data;
    std::uint16_t undefined;  ///< A bit for each byte
    std::uint8_t bytes;
  };

  /// What one core keeps to itself
  struct Worker {
    sim::Faults faults;
    std::map<std::uint64_t, std::string> printed;  ///< By the rank of a cluster
    RecordPool records;                            ///< Of global memory
    std::exception_ptr failure;
    std::deque<Backup> backups;

    // A kernel with fences has one worker.
    std::deque<ReleaseLog> logs;
    std::unordered_map<const void*, ReleaseLog*> global_logs;
  };

  /// Throws an `Error` for a grid that is past the card's limits
  Launch(const Code& code, const abi::LaunchPlan& plan, const Card& card, const Grid& grid,
         const Arguments& arguments, const sim::Options& options);

  /// Run to the end, or to a failed assertion or a time-out
  sim::Outcome run(const CodeStore& store);

  /// Whether clusters run side by side, and so must call `back_up` as they first touch each chunk
  bool is_parallel() const { return is_parallel_; }
  void back_up(Worker& worker, const Memory& tensor, std::uint64_t chunk) const;

  bool is_triton() const { return code_->function->language == ir::Language::triton; }
  const Code& code() const { return *code_; }
  const abi::LaunchPlan& plan() const { return *plan_; }
  const sim::Options& options() const { return *options_; }
  const Grid& grid() const { return grid_; }
  const Dim3& real_groups() const { return groups_; }
  unsigned group_warps() const { return (plan_->real_group_threads + simd_size - 1) / simd_size; }
  std::uint32_t precomputed(std::size_t place) const { return arguments_->precomputed.at(place); }
  std::size_t shared_bytes() const { return shared_bytes_; }

  /// Return one for each parameter, and then the workspace
  const std::vector<Memory>& tensors() const { return tensors_; }

  /// Return the plan's map, if the host could make it
  const std::optional<cuda::TensorMapShape>& tensor_map(std::size_t place) const {
    return maps_[place];
  }

  /// Return a constant, or a scalar parameter
  std::uint64_t bits_of(ir::ValueId value) const;

  std::uint32_t cluster_at(std::uint64_t rank) const { return order_[rank]; }
  std::array<std::uint32_t, 3> group_id(std::uint32_t cluster, unsigned rank) const;

  /// Return how many of a real group's threads do any work
  std::uint64_t launched_threads(const std::array<std::uint32_t, 3>& group_id) const;

  /// Return "group (1, 2)" and "thread 7 of group (1, 2)"
  std::string name_of_group(std::uint32_t cluster, unsigned rank) const;
  std::string name_of(std::uint32_t cluster, Actor thread) const;

 private:
  void bind_tensors();
  void add_workspace();
  void keep_histories();
  void work(Worker& worker);
  std::vector<Worker> attempt(std::uint64_t cores);
  static void undo(const std::vector<Worker>& workers);
  void check_workspace() const;

  const Code* code_;
  const abi::LaunchPlan* plan_;
  Grid grid_;
  const Arguments* arguments_;
  const sim::Options* options_;
  Dim3 groups_;
  std::uint64_t clusters_;
  std::uint64_t resident_clusters_;
  GroupOrder order_;
  std::size_t shared_bytes_;

  std::vector<Memory> tensors_;
  std::vector<std::optional<cuda::TensorMapShape>> maps_;
  std::vector<std::shared_ptr<std::byte>> pages_;

  bool is_parallel_ = false;
  std::atomic<std::uint64_t> next_rank_ = 0;
  std::atomic<bool> is_stopped_ = false;
};

}  // namespace iron::device::cuda_sim
