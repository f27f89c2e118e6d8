// Happens-before through fences and atomics, within a group and between groups.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "runtime/sim/happens_before/ordering.h"

namespace iron::device::sim {

/// A fence and then an atomic write releases. An atomic read and then a fence acquires. A barrier
/// in between hands either half on to the other threads that it joins.
///
/// Each atomic keeps a log of its releases, and a thread knows some of each log from its start.
/// That costs no more for a large grid, as vector clocks would. Groups must come one at a time.
class Fences {
 public:
  struct Moment {
    std::uint64_t group;
    std::uint32_t thread;
    std::uint32_t time;  ///< Since the group began
  };

  explicit Fences(const GroupClock& clock) : clock_(&clock) {}

  void begin_group(std::uint64_t group, std::uint32_t threads);
  void fence(std::uint32_t thread, unsigned flags, unsigned scope);
  void atomic(std::uint32_t thread, const void* address, bool reads, bool writes);
  void barrier(std::uint32_t first_thread, std::uint32_t threads);

  /// Whether an earlier access happens before what this thread of the current group does now
  bool orders(Moment earlier, Space space, std::uint32_t thread) const;

 private:
  struct Release;
  using Log = std::vector<Release>;

  struct Channel {
    const Log* log;
    unsigned flags;
    unsigned scope;
    friend auto operator<=>(const Channel&, const Channel&) = default;
  };
  using Knowledge = std::map<Channel, std::size_t>;  // How much of each log.
  using Shared = std::shared_ptr<const Knowledge>;

  struct Fence {
    Moment moment;
    unsigned flags;
    unsigned scope;
    std::array<std::uint32_t, shared_spaces> group_barrier;
    std::array<std::uint32_t, shared_spaces> simd_barrier;
  };
  struct Release {
    std::size_t last_fence;  // One past the releasing thread's own, or 0.
    std::size_t handed_on;   // How many of its group's fences came before a barrier.
    Shared known;
  };
  struct GroupRecord {
    std::vector<Fence> fences;
    Log barriers;  // Between two fences, a barrier does what an atomic would.
    std::vector<std::pair<const Log*, std::size_t>> releases;
  };
  struct ThreadState {
    Shared known;
    Shared observed;  // Read, and to be acquired by the next fence.
    std::size_t last_fence = 0;
    std::size_t handed_on = 0;
  };

  struct Progress {
    std::size_t known = 0;
    std::size_t followed = 0;
  };
  using Reached = std::map<const Log*, Progress>;

  static void reach(Reached& reached, const Knowledge& knowledge, Space space, unsigned scope);
  static std::vector<const Knowledge*> follow(Reached& reached);
  void count_record();
  void release(Log& log, const ThreadState& state);
  static void observe(const Log& log, ThreadState& state);
  static Shared merged(const Shared& first, const Shared& second);
  static bool covers(const GroupRecord& group, const Release& release, Moment earlier, Space space,
                     unsigned scope);

  const GroupClock* clock_;
  std::uint64_t group_ = 0;
  std::size_t records_ = 0;
  std::vector<ThreadState> threads_;
  std::unordered_map<const void*, Log> logs_;
  std::unordered_map<std::uint64_t, GroupRecord> groups_;
};

}  // namespace iron::device::sim
