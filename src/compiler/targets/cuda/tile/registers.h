// How a multiprocessor's registers are shared between a group's threads and its producer's.
#pragma once

#include <algorithm>
#include <cstddef>

namespace iron::passes::tiles {

/// Four warps, which issue a `wgmma` together and trade registers together
inline constexpr unsigned warpgroup_threads = 128;

/// The largest group that gets a producer
inline constexpr unsigned max_consumer_threads = 512;

/// Return the least that each thread of a producer keeps. Three warpgroups need the last few to
/// hold 128 sums each.
constexpr unsigned least_producer_registers(unsigned threads) {
  return threads == 3 * warpgroup_threads ? 32 : 40;
}

/// Beside its tiles, a thread needs about this many for ptxas to place a `wgmma` at all
inline constexpr unsigned spare_registers = 32;

/// Return what each of so many threads starts with, if so many such groups share a multiprocessor
constexpr unsigned registers_at_launch(unsigned threads, unsigned resident = 1) {
  return std::min(65536 / resident / threads / 8 * 8, 248U);
}

/// Return what each of the author's threads has, once any producer has given up what it can
constexpr unsigned consumer_registers(unsigned threads, unsigned resident = 1) {
  if (threads > max_consumer_threads) return registers_at_launch(threads);
  const unsigned all = threads + warpgroup_threads;
  const unsigned pool = (registers_at_launch(all, resident) * all) -
                        (least_producer_registers(threads) * warpgroup_threads);
  return std::min(pool / threads / 8 * 8, 248U);
}

/// Whether threads that share so many sums can add a split loop's other parts without spilling
constexpr bool has_room_to_merge(unsigned threads, std::size_t sums) {
  return (sums / threads) + (std::size_t{2} * spare_registers) <= consumer_registers(threads);
}

struct RegisterSplit {
  unsigned consumer;
  unsigned producer;
};

/// Leave the producer what threads with so many registers of tiles are sure not to need
constexpr RegisterSplit split_registers(unsigned threads, unsigned tile_registers,
                                        unsigned resident) {
  constexpr unsigned ample_for_producer = 88;
  const unsigned launch = registers_at_launch(threads + warpgroup_threads, resident);
  const unsigned pool = launch * (threads + warpgroup_threads);
  const unsigned generous =
      std::max((pool - (ample_for_producer * warpgroup_threads)) / threads / 8 * 8, launch);
  const unsigned consumer =
      std::min(std::max((tile_registers + (2 * spare_registers) + 7) / 8 * 8, generous),
               consumer_registers(threads, resident));
  return {consumer, (pool - (consumer * threads)) / warpgroup_threads / 8 * 8};
}

}  // namespace iron::passes::tiles
