// What each kind of instruction does to a warp. One that must wait is run again until it need not.
#pragma once

#include "runtime/cuda_sim/code.h"

namespace iron::device::cuda_sim {

using StepFunction = void(Warp& warp, const Instruction& instruction);

// control.cpp. The two arms of a branch run in turn, and the lanes meet again after it.
StepFunction begin_branch, begin_other_arm, begin_loop, leave_unless, jump_back, rejoin,
    move_values, finish_warp, print_values, fail_assertion, do_nothing;

// arithmetic.cpp
StepFunction compute_lanes, read_position, find_address;

// collectives.cpp
StepFunction shuffle_lanes, take_ballot, reduce_lanes, elect_lane;

// accesses.cpp
StepFunction clear_local, load_local, store_local, load_memory, store_memory, access_atomically,
    add_vector, load_matrices, store_matrices;

// barriers.cpp
StepFunction synchronize_lanes, arrive_at_barrier, wait_at_barrier, fence_memory, fence_proxies,
    await_predecessor, trade_registers;

// mbarriers.cpp
StepFunction init_mbarrier, arrive_at_mbarrier, arrive_after_copies, wait_at_mbarrier;

// async_copies.cpp
StepFunction start_copy, commit_copies, await_copies;

// tma.cpp
StepFunction find_tensor_map, load_box, store_box, commit_stores, await_stores;

// products.cpp
StepFunction multiply_in_warp, start_product, await_products;

/// Return how to compute an instruction whose `code`, `operand` and `result` are set
LaneFunction lane_function_for(const Instruction& instruction);

/// Return what an atomic leaves in memory, if it writes
std::optional<std::uint64_t> atomic_result(ir::Opcode atomic, DType dtype, std::uint64_t old,
                                           std::uint64_t operand, std::uint64_t expected);

/// Return each value of a dtype of at most 16 bits, by its pattern
const float* values_by_pattern(DType dtype);

}  // namespace iron::device::cuda_sim
