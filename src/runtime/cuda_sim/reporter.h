// The words of each finding.
#pragma once

#include "runtime/cuda_sim/group.h"
#include "runtime/cuda_sim/launch.h"
#include "runtime/cuda_sim/warp.h"

namespace iron::device::cuda_sim {

/// Return "reads", "atomically wrote" or the like
const char* verb(Use use, bool is_past = false);

class Reporter {
 public:
  struct Wait {
    const Warp* warp;
    const Instruction* instruction;
    std::string what;
  };

  Reporter(const Launch& launch, sim::Faults& faults, std::uint32_t cluster)
      : launch_(&launch), faults_(&faults), cluster_(cluster) {}

  void out_of_bounds(const Agent& agent, const Memory& memory, std::int64_t offset,
                     std::uint64_t bytes) const;
  void misaligned(const Agent& agent, const Memory& memory, std::int64_t offset,
                  std::uint64_t alignment) const;
  void race(const Agent& later, const Conflict& conflict, const Memory& memory,
            std::int64_t offset) const;
  void before_predecessor(const Agent& agent, const Memory& memory, std::int64_t offset) const;
  void undefined_value(const Origin& origin, const Instruction& user, const char* use) const;

  void sums_in_flight(const Warp& warp, const Instruction& instruction) const;
  void operand_in_flight(const Warp& warp, const Instruction& instruction) const;
  void incomplete_warp(const Warp& warp, const Instruction& instruction) const;
  void uneven_products(const Warp& warp, const Warp& leader) const;

  /// `absence` is like "does not reach it"
  void divergent_barrier(const Event& waiter, Actor absent, const char* absence,
                         const Instruction* elsewhere = nullptr) const;

  /// Report something that may come before the `earlier` one, which it must follow
  ///
  /// `what` is like "before it is initialized".
  void early_use(const Event& use, const Mbarrier& barrier, const Event& earlier,
                 const char* what) const;

  /// Report something that may come only after a phase has ended, which it must precede
  void late_use(const Event& use, const Mbarrier& barrier, const Event& completion) const;

  /// Report something that may reach a group's shared memory after the group has ended
  void outlives_group(const Event& event, unsigned rank) const;

  void deadlock(std::vector<Wait> waits) const;

  /// Report a broken rule of an instruction. `what` follows the name of its thread.
  void misuse(FindingKind kind, const Instruction& instruction, Actor thread,
              const std::string& what) const;

  /// Return "x[7]" or "element 7 of the shared array of line 12"
  std::string element(std::size_t array, std::int64_t offset) const;

 private:
  const Instruction& instruction(std::uint32_t number) const {
    return launch_->code().instructions[number];
  }
  std::string who(Actor thread) const { return launch_->name_of(cluster_, thread); }
  std::string who(const Access& access) const;
  std::string name_of(std::size_t array) const;

  const Launch* launch_;
  sim::Faults* faults_;
  std::uint32_t cluster_;
};

}  // namespace iron::device::cuda_sim
