// Branches and loops that run on the device. Ordinary C++ ones run once, while tracing.
#pragma once

#include <iron/dsl/convert.h>

namespace iron {
namespace detail {

// Tracks one traced block. To be destroyed while open means that a native `break`, `return` or
// `goto` left it, which the tracer reports.
class BlockScope {
 public:
  explicit BlockScope(SourceLine line) : line_(line) {}
  BlockScope(const BlockScope&) = delete;
  BlockScope& operator=(const BlockScope&) = delete;
  ~BlockScope() {
    if (open_) abandon_block(line_);
  }

  bool is_open() const { return open_; }

 protected:
  void opened() { open_ = true; }
  void close() {
    open_ = false;
    close_block();
  }

 private:
  SourceLine line_;
  bool open_ = false;
};

// Runs a C++ if statement twice, once for each arm.
class IfScope : public BlockScope {
 public:
  explicit IfScope(Operand<boolean> condition) : BlockScope(Handle(condition).line) {
    open_if(condition);
    opened();
    if (!enter_body()) next_arm();
  }

  bool in_first_arm() const { return in_first_arm_; }
  void next_arm() {
    repeat_body();
    if (in_first_arm_) {
      in_first_arm_ = false;
      open_else();
      if (enter_body()) return;
      repeat_body();
    }
    close();
  }

 private:
  bool in_first_arm_ = true;
};

// Runs the body of a loop that has been opened.
class LoopScope : public BlockScope {
 public:
  explicit LoopScope(SourceLine line) : BlockScope(line) {
    opened();
    if (!enter_body()) next_round();
  }

  void next_round() {
    if (!repeat_body()) close();
  }
};

// Opens the loop before its condition is evaluated, so that the condition is traced inside it.
class WhileScope : public LoopScope {
 public:
  explicit WhileScope(SourceLine line) : LoopScope((open_while(line), line)) {}

  static bool test(Operand<boolean> condition) {
    break_unless(condition);
    return true;
  }
};

template <class Step>
bool counts_down(const Step& step) {
  if constexpr (Traced<Step>) {
    return false;
  } else {
    return ConstValue(+step).to_double() < 0;
  }
}

// Bounds that are all C++ numbers count in u32, like positions, unless one is a Constant.
template <class... Bounds>
constexpr DType counter_dtype() {
  DType dtype = u32;
  ((dtype = requires { Bounds::dtype; } ? own_dtype<Bounds>() : dtype), ...);
  return (Traced<Bounds> || ...) ? common_dtype<Bounds...>() : dtype;
}

}  // namespace detail

/// The counter of a traced `for` loop. See `range`.
template <DType D>
class Range {
 public:
  struct End {};

  class Iterator {
   public:
    Iterator(detail::Handle counter, SourceLine line) : counter_(counter), scope_(line) {}
    Value<D> operator*() const { return {typename Value<D>::Counter(), counter_}; }
    void operator++() { scope_.next_round(); }
    bool operator!=(End /*end*/) const { return scope_.is_open(); }

   private:
    detail::Handle counter_;
    detail::LoopScope scope_;
  };

  template <class Begin, class Limit, class Step>
  Range(const Begin& begin, const Limit& end, const Step& step, SourceLine line)
      : begin_(detail::operand<D>(begin, line)),
        end_(detail::operand<D>(end, line)),
        step_(detail::operand<D>(step, line)),
        counts_down_(detail::counts_down(step)) {
    static_assert(is_integer(D) && size_of(D) >= 4, "iron: range counts in 32 or 64-bit integers");
  }

  Iterator begin() const {
    const auto open = counts_down_ ? detail::open_countdown : detail::open_range;
    return {open(begin_, end_, step_), begin_.line};
  }
  End end() const { return {}; }

 private:
  detail::Handle begin_;
  detail::Handle end_;
  detail::Handle step_;
  bool counts_down_;
};

/// Count from `begin` up to, but not including, `end`: `for (auto i : range(0, n, 4))`
///
/// The bounds are read once, and the counter cannot be assigned to. A negative step counts down.
template <class Begin, class End, class Step = int>
auto range(const Begin& begin, const End& end, const Step& step = 1, SourceLine line = here()) {
  return Range<detail::counter_dtype<Begin, End, Step>()>(begin, end, step, line);
}

/// Count in a chosen dtype: `for (auto offset : range<i32>(-2, 3))`
template <DType D, class Begin, class End, class Step = int>
Range<D> range(const Begin& begin, const End& end, const Step& step = 1, SourceLine line = here()) {
  return Range<D>(begin, end, step, line);
}

}  // namespace iron

#define IRON_DETAIL_IF(scope, ...)                                                          \
  for (::iron::detail::IfScope scope((__VA_ARGS__)); (scope).is_open(); (scope).next_arm()) \
    if ((scope).in_first_arm())
#define IRON_DETAIL_WHILE(scope, ...)                    \
  for (::iron::detail::WhileScope scope(::iron::here()); \
       (scope).is_open() && ::iron::detail::WhileScope::test((__VA_ARGS__)); (scope).next_round())

/// `IRON_IF (a) {} IRON_ELSE IRON_IF (b) {} IRON_ELSE {}`
#define IRON_IF(...) IRON_DETAIL_IF(IRON_DETAIL_JOIN(iron_if_, __LINE__), __VA_ARGS__)
#define IRON_ELSE else

/// `IRON_WHILE (condition) {}`, with the condition evaluated before each round
#define IRON_WHILE(...) IRON_DETAIL_WHILE(IRON_DETAIL_JOIN(iron_while_, __LINE__), __VA_ARGS__)

/// Leave the innermost traced loop
#define IRON_BREAK ::iron::detail::jump("break_loop", ::iron::here())
/// Go on to the next round of the innermost traced loop
#define IRON_CONTINUE ::iron::detail::jump("continue_loop", ::iron::here())
/// End this thread, from however deep in helper functions
#define IRON_RETURN ::iron::detail::jump("return_thread", ::iron::here())
