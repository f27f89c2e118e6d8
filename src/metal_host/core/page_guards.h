// Catches the host's own reads and writes of some pages, with the processor's memory protection.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>

#include "runtime/sim/happens_before/footprint.h"

namespace iron::metal_host {

/// The pages that are guarded are a footprint's
inline constexpr std::uintptr_t page_bytes = device::sim::Footprint::page_bytes;

/// There is one of these in a process. Its owner's lock must be held for every call.
class PageGuards {
 public:
  /// Told of a touch, with the lock held. It returns whether that was a fault.
  using Observer = bool (*)(std::uintptr_t address, bool is_write);

  PageGuards(std::recursive_mutex& lock, Observer observer);

  /// Guard these pages against writes, and those that map to true against reads too
  void set(std::map<std::uintptr_t, bool> pages);

  void lift() { set({}); }

 private:
  struct Handlers;

  void protect(std::uintptr_t page, bool is_guarded) const;

  std::recursive_mutex* lock_;
  Observer observer_;
  std::map<std::uintptr_t, bool> pages_;
  std::map<std::uintptr_t, unsigned> innocent_touches_;
};

}  // namespace iron::metal_host
