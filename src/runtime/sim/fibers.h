// A stack for each thread of a group, and switching between them.
#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <memory>

#include "runtime/host/lazy_pages.h"
#include "runtime/sim/lane.h"
#include "runtime/sim/stack_switches.h"

namespace iron::device::sim {

/// This uses Boost's bare switch. Its `fiber` class would unwind a stack to abandon it, and
/// compiled kernels cannot be unwound.
class Fibers {
 public:
  /// `body` runs a lane from its start, and must end by leaving for another
  Fibers(std::size_t count, std::size_t kernel_stack_bytes, ReusedPages& pages, void (*body)(Lane&))
      : stride_(((kernel_stack_bytes + hook_stack_bytes) / page * page) + stagger),
        stacks_(pages.take(count * stride_)),
        body_(body) {}

  /// Go from one lane to another, until something comes back. Null stands for the caller of the
  /// first.
  void go(Lane* from, Lane* to) {
    using namespace boost::context::detail;
    if (from == to) return;
    const bool is_fresh = to != nullptr && to->context == nullptr;
    switches_.leave(from == nullptr, stack_of(to), is_fresh);
    if (is_fresh) {
      starting_ = to;
      to->context = make_fcontext(stack_of(to).data() + stride_, stride_, start);
    }
    leaving_ = from != nullptr ? &from->context : &outside_;
    void* left = jump_fcontext(to != nullptr ? to->context : outside_, this).fctx;
    switches_.arrive();
    *leaving_ = left;
  }

 private:
  static constexpr std::size_t page = 4096;
  static constexpr std::size_t hook_stack_bytes = 128 << 10;
  static constexpr std::size_t stagger = 320;  // Or the stacks' tops would all share one cache set.

  std::span<std::byte> stack_of(const Lane* lane) const {
    if (lane == nullptr) return {};
    return {stacks_.get() + (lane->index * stride_), stride_};
  }

  static void start(boost::context::detail::transfer_t transfer) {
    auto* fibers = static_cast<Fibers*>(transfer.data);
    fibers->switches_.arrive();
    *fibers->leaving_ = transfer.fctx;
    fibers->body_(*fibers->starting_);
  }

  std::size_t stride_;
  std::shared_ptr<std::byte> stacks_;
  void (*body_)(Lane&);
  Lane* starting_ = nullptr;
  void* outside_ = nullptr;
  void** leaving_ = nullptr;
  StackSwitches switches_;
};

}  // namespace iron::device::sim
