// One of Triton's programs, which runs each op on whole tiles.
#pragma once

#include "runtime/cuda_sim/clock.h"
#include "runtime/triton/checker/code.h"

namespace iron::device::triton_checker {

class Launch;

struct Program {
  enum class State : std::uint8_t { running, preempted, polling, ended };

  /// A block that has been entered
  struct Frame {
    const Step* owner;  ///< Null for the kernel's body
    std::size_t block = 0;
    std::size_t next = 0;
    Word counter = 0;
  };

  Launch* launch;
  TilePool* pool;
  std::vector<Held> values;

  std::uint32_t number = 0;  ///< Counted along x, then y, then z
  std::uint64_t rank = 0;    ///< In the launch's order
  State state = State::running;
  std::vector<Frame> frames = {};
  unsigned rounds = 0;      ///< Of loops
  bool has_polled = false;  ///< Whether this round of a loop may be waiting for another program

  cuda_sim::Time now = 1;  ///< Each fence advances it
  cuda_sim::Clock clock = {};

  /// Run until it ends, seems to wait for another program, or has had its turn
  State resume();

  /// Return the loop that it stopped in
  const Step& current_loop() const { return *frames.back().owner; }

  /// Return an operand, with its elements where the step needs them
  Held operand(const Step& step, std::size_t place) const {
    const Held& tile = values[step.op->operands[place]];
    return step.tables[place] != nullptr ? pool->moved(tile, *step.tables[place]) : tile;
  }

  void define(const Step& step, Held tile) { values[step.op->result()] = std::move(tile); }

  /// Report each undefined element whose mask is true. `use` is like "is stored here".
  void require_defined(const Step& step, const Tile& tile, const char* use,
                       const Tile* mask = nullptr) const;
};

}  // namespace iron::device::triton_checker
