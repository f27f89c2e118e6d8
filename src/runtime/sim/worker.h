// One core's share of a launch.
#pragma once

#include <chrono>
#include <exception>
#include <map>

#include "runtime/msl/log_format.h"
#include "runtime/sim/checker.h"
#include "runtime/sim/fibers.h"
#include "runtime/sim/scheduler.h"

namespace iron::device::sim {

struct WorkerResult {
  std::vector<Fault> faults;
  std::map<std::uint64_t, std::string> logs;  ///< By the group's rank
  Footprint footprint;
  std::exception_ptr failure;  ///< Why it stopped early, which may be a `Restart`
};

class Worker {
 public:
  Worker(Launch& launch, unsigned number);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() = default;

  /// Run groups until there are none left
  WorkerResult run();

 private:
  struct Logging {
    std::vector<LogArgument> arguments;
    std::string last_error;
  };

  // Calls a method of the worker or its checker from compiled code, which no exception may reach.
  template <auto Method, class... Arguments>
  static auto hook(host::Thread* thread, Arguments... arguments) noexcept;
  static host::Hooks hooks();

  void bind_arguments();
  void run_group(std::uint64_t rank);
  void locate_group();

  void run_threads(Lane& first);
  void run_groups_in_loops(Lane& lane);
  host::Origins declare(Lane& lane, std::uint32_t variable);
  host::Origins unspecified(Lane& lane, std::uint32_t reason, std::uint32_t site);
  void branch_on_undefined(Lane& lane, host::Origins origins, std::uint32_t site);
  void index_outside(Lane& lane, std::int64_t index, std::uint64_t length, std::uint32_t site);
  void wait(Lane& lane, std::uint32_t step);
  void rest(Lane& lane, std::uint32_t site);
  void fence(Lane& lane, std::uint32_t flags, std::uint32_t scope, std::uint32_t site);
  void texel_outside(Lane& lane, std::uint64_t texels, std::uint32_t x, std::uint32_t y,
                     std::uint32_t slice, std::uint32_t site);
  void log_argument(Lane& lane, std::uint64_t bits, std::uint32_t type, std::uint32_t site);
  void log(Lane& lane, std::uint64_t format, std::uint32_t is_error, std::uint32_t site);
  void assertion_failed(Lane& lane, std::uint64_t condition, std::uint32_t site);
  void outside(Lane& lane, std::uint32_t region, std::uint32_t other, std::uint32_t site);

  void check_time(const Lane& lane, std::uint32_t site);
  std::string_view string_at(std::uint64_t pointer) const;
  std::string place_of(std::uint32_t site) const;

  Launch* launch_;
  unsigned number_;
  std::shared_ptr<std::byte> threadgroup_memory_;
  std::shared_ptr<std::byte> frames_;
  std::unique_ptr<Checker> checker_;  // Null for unchecked code.
  Scheduler scheduler_;
  std::vector<Lane> lanes_;  // Only one, for code that runs in loops.
  Fibers fibers_;
  std::vector<std::uint64_t> arguments_;
  std::map<host::Triple, std::vector<host::SimdGroup>> simd_groups_;  // By the group's size.
  host::Group group_;
  std::uint64_t rank_ = 0;
  std::uint32_t waits_ = 0;
  std::optional<std::chrono::steady_clock::time_point> group_start_;
  std::map<std::uint32_t, Logging> logging_;  // By thread.
  WorkerResult result_;
};

}  // namespace iron::device::sim
