#include "runtime/cuda_sim/cluster.h"

#include <cstring>
#include <mutex>

#include "support/errors.h"
#include "support/hash.h"

namespace iron::device::cuda_sim {
namespace {

constexpr unsigned multiprocessor_registers = 65536;
constexpr unsigned warpgroup_warps = 4;

// After this many rounds of its loops that change nothing, other clusters get a turn.
constexpr unsigned patience = 8;

Lanes lanes_below(std::uint64_t threads, unsigned warp) {
  const std::uint64_t before = std::uint64_t{warp} * simd_size;
  if (threads <= before) return 0;
  return threads - before >= simd_size ? all_lanes
                                       : only(static_cast<unsigned>(threads - before)) - 1;
}

}  // namespace

Cluster::Cluster(Launch& launch, Launch::Worker& worker)
    : launch_(&launch), worker_(&worker), groups_(launch.plan().cluster) {
  const unsigned warps = launch.group_warps();
  warps_.reserve(groups_.size() * warps);
  for (unsigned rank = 0; rank < groups_.size(); ++rank) {
    groups_[rank].rank = rank;
    lay_out(groups_[rank]);
    for (unsigned index = 0; index < warps; ++index) {
      Warp& warp = warps_.emplace_back(Warp{this, &groups_[rank], index,
                                            ((rank * warps) + index) * simd_size,
                                            Registers(code().registers)});
      for (const auto [slot, value] : code().fixed)
        warp.registers.define(slot).fill(launch.bits_of(value));
    }
  }
}

void Cluster::lay_out(Group& group) const {
  const std::size_t bytes = launch_->shared_bytes();
  group.shared.resize(bytes);
  group.undefined.resize(bytes);
  group.origins.resize(bytes / ChunkHistory::bytes);
  group.history.resize(bytes / ChunkHistory::bytes);
  group.arrays = launch_->tensors();
  for (const Array& array : std::span(code().arrays).subspan(group.arrays.size())) {
    if (array.space != ir::Space::shared) break;
    const std::size_t chunk = array.start / ChunkHistory::bytes;
    group.arrays.push_back(
        {&group.shared[array.start], array.length * size_of(array.dtype),
         first_shared_address + array.start, static_cast<std::uint32_t>(size_of(array.dtype)),
         static_cast<std::uint16_t>(group.arrays.size()), true, &group.undefined[array.start],
         &group.history[chunk], &group.origins[chunk]});
  }
}

void Cluster::start(std::uint64_t rank) {
  rank_ = rank;
  number_ = launch_->cluster_at(rank);
  predecessor_ = static_cast<Actor>(warps_.size()) * simd_size;
  next_actor_ = predecessor_ + 1;
  barrier_ = {};
  shared_logs_.clear();
  shared_records_.reset();
  for (Group& group : groups_) {
    group.id = launch_->group_id(number_, group.rank);
    group.run = {.live_warps = launch_->group_warps()};
    std::ranges::fill(group.shared, std::byte{0xFF});  // As floats, these are NaN.
    std::ranges::fill(group.undefined, never_written);
    std::ranges::fill(group.history, ChunkHistory());
  }
  order_.clear();
  for (Warp& warp : warps_) {
    start(warp);
    order_.push_back(&warp);
    if (const std::uint64_t seed = launch_->options().seed; seed != 0)
      std::swap(order_.back(), order_[random_at(seed + rank, order_.size()) % order_.size()]);
  }
}

// ptxas gives a kernel whose warps trade registers as many as its launch bounds allow.
void Cluster::start(Warp& warp) const {
  const unsigned threads = launch_->plan().real_group_threads;
  warp.active = lanes_below(threads, warp.index);
  warp.launched = lanes_below(launch_->launched_threads(warp.group->id), warp.index);
  const unsigned sharers = threads * code().function->required_schedule().resident;
  warp.run = {.thread_registers = std::min(multiprocessor_registers / sharers, 255U) / 8 * 8};
  warp.run.clocks.reset();
}

Cluster::State Cluster::run_round() {
  worker_->faults.begin_group(rank_);
  bool has_moved = false;
  for (Warp* warp : order_) {
    if (warp->run.state == Warp::State::finished) continue;
    has_moved = warp->resume() || has_moved;
    if (warp->run.state == Warp::State::polling) ++polls_;
  }
  if (std::ranges::all_of(groups_, [](const Group& group) { return group.run.live_warps == 0; })) {
    check_ending();
    return State::ended;
  }
  if (!has_moved) {
    report_deadlock();
    return State::ended;
  }
  if (polls_ < patience) return State::busy;
  polls_ = 0;
  return State::polling;
}

void Cluster::check_ending() {
  for (const Group& group : groups_) {
    const Knowledge& known = group.run.at_exit.seen;
    for (const auto& [address, barrier] : group.run.mbarriers) {
      for (const auto& [thread, arrival] : barrier.remote_arrivals) {
        if (known.time_of(arrival.thread()) < arrival.time)
          reporter().outlives_group(arrival, group.rank);
      }
      if (barrier.last_copy && known.time_of(barrier.actor) < barrier.last_copy->time)
        reporter().outlives_group(*barrier.last_copy, group.rank);
    }
  }
  for (const Warp& warp : warps_) {
    const Warp& leader = *(&warp - (warp.index % warpgroup_warps));
    if (warp.run.products.latest != leader.run.products.latest)
      reporter().uneven_products(warp, leader);
  }
}

void Cluster::report_deadlock() const {
  std::vector<Reporter::Wait> waits;
  for (const Warp& warp : warps_) {
    if (warp.run.state == Warp::State::finished) continue;
    const Instruction& instruction = code().instructions[warp.run.next];
    waits.push_back({&warp, &instruction,
                     instruction.code == ir::Opcode::mbarrier_wait
                         ? describe_mbarrier_wait(warp, instruction)
                         : describe_barrier_wait(warp, instruction)});
  }
  reporter().deadlock(std::move(waits));
}

Error Cluster::timeout(double seconds) const {
  const Warp& warp =
      *std::ranges::min_element(warps_, {}, [](const Warp& one) { return one.run.state; });
  const abi::host::Location& place = code().sites[code().instructions[warp.run.next].site].front();
  return {
      Error::Kind::timeout,
      formatted("{}:{}: timed out: {} was still in this loop after {} s", place.file, place.line,
                launch_->name_of(number_, warp.first_thread + first_of(warp.active)), seconds)};
}

ReleaseLog& Cluster::log_of(const Memory& memory, std::int64_t offset) {
  auto& logs = memory.is_shared ? shared_logs_ : worker_->global_logs;
  ReleaseLog*& log = logs[memory.data + offset];
  if (log == nullptr) log = &worker_->logs.emplace_back();
  return *log;
}

bool Cluster::check_place(const Agent& agent, const Memory& memory, std::int64_t offset,
                          std::uint64_t bytes, std::uint64_t alignment) const {
  const auto first = static_cast<std::uint64_t>(offset);
  if (offset < 0 || first + bytes > memory.bytes) {
    reporter().out_of_bounds(agent, memory, offset, bytes);
    return false;
  }
  if (((memory.address + first) & (alignment - 1)) != 0)
    reporter().misaligned(agent, memory, offset, alignment);
  return true;
}

// Triton's own checker has passed what programs do to each other's elements, and it lets several
// programs, or several elements of one store, write one value. A persistent group is many programs.
bool Cluster::is_for_triton_to_judge(const Memory& memory, const Access& later,
                                     const Access& earlier) const {
  if (!launch_->is_triton() || memory.array >= code().workspace()) return false;
  const auto site_of = [&](const Access& access) {
    return code().instructions[access.instruction].site;
  };
  return earlier.cluster != number_ || launch_->plan().persistent ||
         (earlier.use == later.use && site_of(earlier) == site_of(later));
}

void Cluster::track(const Agent& agent, const Memory& memory, std::int64_t offset,
                    std::uint64_t bytes) {
  if (!memory.is_shared && code().awaits_predecessor && !agent.viewpoint.knows(predecessor_, 1))
    reporter().before_predecessor(agent, memory, offset);
  if (memory.history == nullptr) return;
  constexpr std::uint64_t size = ChunkHistory::bytes;
  const std::uint64_t skew = memory.address % size;
  const std::uint64_t end = skew + static_cast<std::uint64_t>(offset) + bytes;
  Access access = agent.access;
  for (std::uint64_t next = end - bytes; next < end; next += size - (next % size)) {
    const std::uint64_t count = std::min(end - next, size - (next % size));
    access.bytes = static_cast<std::uint16_t>(((1U << count) - 1) << (next % size));
    ChunkHistory& chunk = memory.history[next / size];
    std::unique_lock lock(chunk, std::defer_lock);
    if (!memory.is_shared && launch_->is_parallel()) {
      lock.lock();
      if (chunk.is_empty()) launch_->back_up(*worker_, memory, next / size);
    }
    const auto conflict = chunk.add(access, agent.viewpoint, memory.is_shared,
                                    memory.is_shared ? shared_records_ : worker_->records);
    if (!conflict || is_for_triton_to_judge(memory, access, conflict->earlier)) continue;
    if (conflict->earlier.cluster != number_ && launch_->is_parallel()) throw RunInOrder();
    const std::uint64_t byte = (next / size * size) + first_of(conflict->earlier.bytes) - skew;
    reporter().race(agent, *conflict, memory, static_cast<std::int64_t>(byte));
  }
}

void Cluster::copy(const Agent& reader, const Memory& from, std::int64_t from_offset,
                   const Memory& to, std::int64_t to_offset, std::uint64_t bytes) const {
  std::memcpy(to.data + to_offset, from.data + from_offset, bytes);
  if (to.undefined != nullptr) std::memset(to.undefined + to_offset, 0, bytes);
  if (from.undefined == nullptr) return;
  for (std::int64_t k = 0; std::cmp_less(k, bytes); ++k) {
    if (from.undefined[from_offset + k] == 0) continue;
    const Origin origin = origin_of(reader, from, from_offset + k);
    if (!to.is_shared) {
      return reporter().undefined_value(origin, code().instructions[reader.access.instruction],
                                        "is stored here");
    }
    to.undefined[to_offset + k] = holds_undefined;
    to.origins[static_cast<std::uint64_t>(to_offset + k) / ChunkHistory::bytes] = origin;
  }
}

}  // namespace iron::device::cuda_sim
