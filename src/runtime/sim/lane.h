#pragma once

#include <bit>

#include "runtime/sim/image.h"

namespace iron::device::sim {

class Worker;

/// A thread of the group that a worker is running
struct Lane : host::Thread {
  Worker* worker;
  void* context;       ///< Where its fiber goes on, or null before it starts
  std::uint32_t step;  ///< The one that it is waiting at
};

/// Call `function` with the number of each lane in a mask, in order
template <class Function>
void for_each_lane(std::uint32_t mask, const Function& function) {
  for (; mask != 0; mask &= mask - 1) function(static_cast<unsigned>(std::countr_zero(mask)));
}

}  // namespace iron::device::sim
