// How a multiprocessor's registers are shared between a group's threads and its producer's.
#pragma once

#include <algorithm>

namespace iron::passes::tiles {

/// Four warps, which issue a `wgmma` together and trade registers together
inline constexpr unsigned warpgroup_threads = 128;

/// The largest group that gets a producer
inline constexpr unsigned max_consumer_threads = 512;

inline constexpr unsigned producer_registers = 40;

/// Beside its tiles, a thread needs about this many for ptxas to place a `wgmma` at all
inline constexpr unsigned spare_registers = 32;

/// Return what each of so many threads starts with, if they have a multiprocessor to themselves
constexpr unsigned registers_at_launch(unsigned threads) {
  return std::min(65536 / threads / 8 * 8, 248U);
}

/// Return what each of the author's threads has, once any producer has given up what it can
constexpr unsigned consumer_registers(unsigned threads) {
  if (threads > max_consumer_threads) return registers_at_launch(threads);
  const unsigned all = threads + warpgroup_threads;
  const unsigned pool = (registers_at_launch(all) * all) - (producer_registers * warpgroup_threads);
  return std::min(pool / threads / 8 * 8, 248U);
}

}  // namespace iron::passes::tiles
