// Barriers and fences.
#pragma once

#include "builtins.h"

namespace metal {

enum class mem_flags : unsigned {
  mem_none = 0,
  mem_device = 1,
  mem_threadgroup = 2,
  mem_texture = 4,
  mem_threadgroup_imageblock = 8,
  mem_object_data = 16,
};

#define __IRON_FLAGS_OPERATOR(op)                             \
  constexpr mem_flags operator op(mem_flags a, mem_flags b) { \
    return mem_flags(unsigned(a) op unsigned(b));             \
  }                                                           \
  constexpr mem_flags& operator op## = (mem_flags & a, mem_flags b) { return a = a op b; }

__IRON_FLAGS_OPERATOR(|)
__IRON_FLAGS_OPERATOR(&)
__IRON_FLAGS_OPERATOR(^)

enum memory_order { memory_order_relaxed = 0, memory_order_seq_cst = 5 };

enum thread_scope {
  thread_scope_thread,
  thread_scope_simdgroup,
  thread_scope_threadgroup,
  thread_scope_device,
};

inline void threadgroup_barrier(mem_flags flags) { __iron_threadgroup_barrier(unsigned(flags)); }
inline void simdgroup_barrier(mem_flags flags) { __iron_simdgroup_barrier(unsigned(flags)); }

// A relaxed fence orders nothing.
inline void atomic_thread_fence(mem_flags flags, memory_order order,
                                thread_scope scope = thread_scope_device) {
  if (order != memory_order_relaxed) __iron_fence(unsigned(flags), scope);
}

}  // namespace metal
