// What the passes that lower tiles for a GPU know of it.
#pragma once

#include "compiler/scalar/integer.h"
#include "compiler/scalar/target.h"

namespace iron::passes::tiles {

struct Machine {
  Target target = Target::cuda;
  CudaGpu gpu;
  unsigned threads = simd_size;  ///< In the author's group

  bool is_cuda() const { return target == Target::cuda; }
  bool is_hopper() const { return is_cuda() && gpu.is_hopper(); }
  std::size_t shared_bytes() const { return is_cuda() ? gpu.shared_bytes : metal_shared_bytes; }
};

/// Where one thread's code is being written
struct Thread {
  ir::Builder* builder;
  Machine machine;
  Integer number;
  Integer warp;  ///< Its SIMD-group, in a form that CUDA's compiler knows the lanes agree on
};

/// Return a thread's number on CUDA, so that addresses are computed from it here, and not kept in
/// registers from before a loop
Integer afresh(Integer number);

inline Thread afresh(const Thread& thread) {
  return {thread.builder, thread.machine, afresh(thread.number), thread.warp};
}

/// Add the ops that give a thread's place
Thread this_thread(ir::Builder& builder, const Machine& machine);

}  // namespace iron::passes::tiles
