#pragma once

#include <cstddef>
#include <span>

#ifdef IRON_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace iron::device::sim {

/// Tells AddressSanitizer which stack a thread is on. Other builds do nothing here.
struct StackSwitches {
#ifdef IRON_ADDRESS_SANITIZER
  /// An empty stack stands for the thread's own. An abandoned one still has its frames' marks.
  void leave(bool is_on_own, std::span<std::byte> next, bool is_fresh) {
    has_left_own = is_on_own;
    if (is_fresh) __asan_unpoison_memory_region(next.data(), next.size());
    __sanitizer_start_switch_fiber(&locals, next.empty() ? own : next.data(),
                                   next.empty() ? own_bytes : next.size());
  }
  void arrive() {
    __sanitizer_finish_switch_fiber(locals, has_left_own ? &own : nullptr,
                                    has_left_own ? &own_bytes : nullptr);
  }

  void* locals = nullptr;  // The sanitizer keeps them off the stack, and frees them unless saved.
  bool has_left_own = false;
  const void* own = nullptr;
  std::size_t own_bytes = 0;
#else
  void leave(bool /*is_on_own*/, std::span<std::byte> /*next*/, bool /*is_fresh*/) {}
  void arrive() {}
#endif
};

}  // namespace iron::device::sim
