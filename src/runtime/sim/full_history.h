// Every access to a granule that a later one could race with.
//
// Fences can order any access before any other, so no few of them can stand for the rest.
#pragma once

#include <map>
#include <tuple>
#include <unordered_map>

#include "runtime/sim/reporter.h"

namespace iron::device::sim {

class FullHistory {
 public:
  /// Call `is_ordered` with each earlier rival and its time, and then add the access
  template <class IsOrdered>
  void add(std::uint64_t granule, const Event& event, std::uint32_t time,
           const IsOrdered& is_ordered) {
    Accesses& accesses = granules_[granule];
    for (auto one = accesses.begin(); one != accesses.end();) {
      const auto [use, group, thread] = one->first;
      if ((rivals_of(event.uses) & use) == 0) {
        one = accesses.lower_bound({use + 1, 0, 0});
        continue;
      }
      // Whatever follows a write follows all before it. A race that was reported has served too,
      // but for one between writes, which may be of a class that is allowed.
      const bool stays =
          !is_ordered(Event{group, thread, one->second.site, use}, one->second.time) &&
          use == plain_write;
      one = event.uses != plain_write || (stays && accesses.size() < most_racing_writes)
                ? std::next(one)
                : accesses.erase(one);
    }
    accesses[{event.uses, event.group, event.thread}] = {event.site, time};
  }

  void clear() { granules_.clear(); }

 private:
  static constexpr std::size_t most_racing_writes = 4;

  struct Latest {
    std::uint32_t site;
    std::uint32_t time;
  };
  using Accesses = std::map<std::tuple<unsigned, std::uint64_t, std::uint32_t>,
                            Latest>;  // By use, group and thread.

  std::unordered_map<std::uint64_t, Accesses> granules_;
};

}  // namespace iron::device::sim
