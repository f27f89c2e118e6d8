// An imported kernel, with all that can be worked out before it runs.
#pragma once

#include <map>

#include "compiler/triton/import.h"
#include "runtime/cuda_sim/code.h"
#include "runtime/triton/checker/dependence.h"
#include "runtime/triton/checker/tile.h"

namespace iron::device::triton_checker {

struct Program;
struct Step;

using Steps = std::vector<Step>;
using StepFunction = void(Program& program, const Step& step);

/// One op
struct Step {
  const ir::Op* op;
  StepFunction* run = nullptr;
  std::uint32_t number = 0;  ///< From 1
  std::uint32_t site = 0;
  std::uint32_t count = 1;  ///< Of the elements that it makes or accesses

  /// For each operand, where its elements go, or null if they stay
  std::vector<const Table*> tables = {};

  /// What it computes from each element, combines two with, or does to each atomically
  cuda_sim::Instruction lanes = {};

  /// Its blocks. A reduction or a scan has one, with the ops of its combiner.
  std::vector<Steps> blocks = {};

  ir::Values dying = {};  ///< The tiles that no later step of its block needs

  // A reduction's or a scan's operands are moved so that its axis, this long, is outermost.
  std::uint32_t length = 1;
  const Table* back = nullptr;  ///< How a scan's results are moved back
};

struct Code {
  /// The kernel must have been made for interpreting. Throws an `Error` for inline PTX.
  explicit Code(triton::Imported kernel);
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;
  ~Code() = default;

  triton::Imported imported;
  Steps steps;
  std::vector<abi::host::Site> sites;
  std::vector<std::uint32_t> step_sites = {0};  ///< By the numbers of steps
  std::vector<unsigned> uses;                   ///< Of each value
  std::unordered_map<const ir::Op*, Axes> contested_axes;
  std::set<Table> tables;
  bool has_fence = false;

  const ir::Function& function() const { return imported.function; }
};

// control.cpp
StepFunction take_branch, enter_loop, give_position, print_line, fail_assertion;

// arithmetic.cpp
StepFunction compute_elements, move_elements, count_places, reduce_tiles, scan_tiles;

// products.cpp
StepFunction multiply_tiles;

// accesses.cpp
StepFunction load_tile, store_tile, update_tile, pass_fence;

// scratch.cpp: the arrays and the variables that a program has to itself.
StepFunction make_scratch, read_scratch, write_scratch, update_scratch, set_variable;

}  // namespace iron::device::triton_checker
