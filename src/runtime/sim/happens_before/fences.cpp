#include "runtime/sim/happens_before/fences.h"

#include <algorithm>
#include <span>

#include "support/errors.h"

namespace iron::device::sim {
namespace {

enum Scope : std::uint8_t { simd_scope = 1, group_scope, device_scope };

// Each is kept to the end of the launch, and this many can take a gigabyte.
constexpr std::size_t max_records = 1 << 22;

}  // namespace

Fences::Shared Fences::merged(const Shared& first, const Shared& second) {
  if (!first || !second || first == second) return first ? first : second;
  Knowledge both = *first;
  for (const auto& [channel, length] : *second) both[channel] = std::max(both[channel], length);
  return std::make_shared<const Knowledge>(std::move(both));
}

void Fences::count_record() {
  if (++records_ <= max_records) return;
  throw Error(
      Error::Kind::timeout,
      formatted(
          "timed out: the launch has made {} fences and releases, which is all that sim follows",
          max_records));
}

void Fences::begin_group(std::uint64_t group, std::uint32_t threads) {
  if (const auto last = groups_.find(group_);
      last != groups_.end() && last->second.releases.empty()) {
    records_ -= last->second.fences.size();
    groups_.erase(last);
  }
  group_ = group;
  threads_.assign(threads, {});
}

void Fences::fence(std::uint32_t thread, unsigned flags, unsigned scope) {
  ThreadState& state = threads_[thread];
  if (state.observed) {
    Knowledge acquired;
    for (const auto& [channel, length] : *state.observed)
      acquired[{channel.log, flags, scope}] = length;
    state.known = merged(state.known, std::make_shared<const Knowledge>(std::move(acquired)));
  }
  const auto since_start = [&](std::uint32_t time) {
    return std::max(time, clock_->start) - clock_->start;
  };
  Fence fence{{group_, thread, since_start(clock_->now)}, flags, scope, {}, {}};
  for (std::size_t space = 0; space < shared_spaces; ++space) {
    fence.group_barrier[space] = since_start(clock_->group_barrier[space]);
    fence.simd_barrier[space] = since_start(clock_->simd_barrier[space][thread / simd_size]);
  }
  std::vector<Fence>& fences = groups_[group_].fences;
  count_record();
  fences.push_back(fence);
  state.last_fence = fences.size();
}

void Fences::observe(const Log& log, ThreadState& state) {
  state.observed = merged(state.observed,
                          std::make_shared<const Knowledge>(Knowledge{{{&log, 0, 0}, log.size()}}));
}

void Fences::release(Log& log, const ThreadState& state) {
  count_record();
  groups_[group_].releases.emplace_back(&log, log.size());
  log.push_back({state.last_fence, state.handed_on, state.known});
}

void Fences::atomic(std::uint32_t thread, const void* address, bool reads, bool writes) {
  ThreadState& state = threads_[thread];
  if (const auto found = logs_.find(address); reads && found != logs_.end())
    observe(found->second, state);
  if (writes && (state.last_fence > 0 || state.handed_on > 0)) release(logs_[address], state);
}

void Fences::barrier(std::uint32_t first_thread, std::uint32_t threads) {
  const auto joined = std::span(threads_).subspan(
      first_thread, std::min<std::size_t>(threads, threads_.size() - first_thread));
  ThreadState all;
  const ThreadState* previous = &all;
  for (const ThreadState& state : joined) {
    if (state.known != previous->known) all.known = merged(all.known, state.known);
    if (state.observed != previous->observed) all.observed = merged(all.observed, state.observed);
    all.handed_on = std::max({all.handed_on, state.handed_on, state.last_fence});
    previous = &state;
  }
  if (std::ranges::any_of(joined, [](const ThreadState& state) { return state.last_fence > 0; })) {
    release(groups_[group_].barriers, all);
    observe(groups_[group_].barriers, all);
  }
  std::ranges::fill(joined, all);
}

bool Fences::covers(const GroupRecord& group, const Release& release, Moment earlier, Space space,
                    unsigned scope) {
  const auto is_after = [&](const Fence& fence) {
    if ((fence.flags & flag_of(space)) == 0 || fence.scope < scope) return false;
    const bool same_simd = fence.moment.thread / simd_size == earlier.thread / simd_size;
    return earlier.time < fence.group_barrier[index_of(space)] ||
           (same_simd && earlier.time < fence.simd_barrier[index_of(space)]) ||
           (fence.moment.thread == earlier.thread && earlier.time < fence.moment.time);
  };
  return (release.last_fence > 0 && is_after(group.fences[release.last_fence - 1])) ||
         std::ranges::any_of(std::span(group.fences).first(release.handed_on), is_after);
}

void Fences::reach(Reached& reached, const Knowledge& knowledge, Space space, unsigned scope) {
  for (const auto& [channel, length] : knowledge) {
    if ((channel.flags & flag_of(space)) != 0 && channel.scope >= scope)
      reached[channel.log].known = std::max(reached[channel.log].known, length);
  }
}

// Returns what the makers of newly reached releases knew.
std::vector<const Fences::Knowledge*> Fences::follow(Reached& reached) {
  std::vector<const Knowledge*> found;
  for (auto& [log, progress] : reached) {
    for (; progress.followed < progress.known; ++progress.followed) {
      if (const Shared& known = (*log)[progress.followed].known) found.push_back(known.get());
    }
  }
  return found;
}

bool Fences::orders(Moment earlier, Space space, std::uint32_t thread) const {
  const auto source = groups_.find(earlier.group);
  if (source == groups_.end() || !threads_[thread].known) return false;
  unsigned scope = earlier.thread / simd_size == thread / simd_size ? simd_scope : group_scope;
  if (earlier.group != group_) scope = device_scope;

  // Nearly always the thread has acquired it directly. If not, follow what each releaser had.
  Reached reached;
  for (std::vector pending{threads_[thread].known.get()}; !pending.empty();
       pending = follow(reached)) {
    for (const Knowledge* knowledge : pending) reach(reached, *knowledge, space, scope);
    for (const auto& [log, place] : source->second.releases) {
      const auto found = reached.find(log);
      if (found != reached.end() && place < found->second.known &&
          covers(source->second, (*log)[place], earlier, space, scope))
        return true;
    }
  }
  return false;
}

}  // namespace iron::device::sim
