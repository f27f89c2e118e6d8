#include "compiler/scalar/structurize.h"

#include "compiler/ir/rewriter.h"
#include "compiler/ir/walk.h"

namespace iron::passes {
namespace {

using namespace ir;

bool may_jump(const Block& block, Opcode jump);

// Whether control can leave the op through this kind of jump.
bool may_jump(const Op& op, Opcode jump) {
  if (is_loop(op.code) && jump != Opcode::return_thread) return false;
  return op.code == jump ||
         std::ranges::any_of(op.blocks, [&](const Block& block) { return may_jump(block, jump); });
}

bool may_jump(const Block& block, Opcode jump) {
  return std::ranges::any_of(block.ops, [&](const Op& op) { return may_jump(op, jump); });
}

template <class Code>
bool may_leave_loop(const Code& code) {
  return may_jump(code, Opcode::break_loop) || may_jump(code, Opcode::return_thread);
}

template <class Code>
bool may_escape(const Code& code) {
  return may_leave_loop(code) || may_jump(code, Opcode::continue_loop);
}

bool always_escapes(const Block& block);

bool always_escapes(const Op& op) {
  if (op.code == Opcode::if_else)
    return always_escapes(op.blocks[0]) && always_escapes(op.blocks[1]);
  return form_of(op.code) == Form::jump;
}

bool always_escapes(const Block& block) {
  return std::ranges::any_of(block.ops, [](const Op& op) { return always_escapes(op); });
}

// A branch with one arm that always jumps and one that never does, as in `if (i >= n) return;`.
bool is_guard_clause(const Op& op) {
  return op.code == Opcode::if_else &&
         ((always_escapes(op.blocks[0]) && !may_escape(op.blocks[1])) ||
          (always_escapes(op.blocks[1]) && !may_escape(op.blocks[0])));
}

class Structurer : public Rewriter {
 public:
  using Rewriter::Rewriter;

  Function run() override {
    if (may_escape(source().body)) open_scope();
    return Rewriter::run();
  }

 protected:
  void rewrite_ops(std::span<const Op> ops) override {
    for (; !ops.empty(); ops = ops.subspan(1)) {
      const Op& op = ops.front();
      const auto rest = ops.subspan(1);
      set_line(op.line);
      if (is_guard_clause(op)) return move_into_arm(op, rest);
      rewrite(op);
      if (!may_escape(op)) continue;
      if (always_escapes(op) || rest.empty()) return;
      if_else(read(scopes_.back().running), [&] {
        rewrite_ops(rest);
        return Values();
      });
      return;
    }
  }

  void rewrite(const Op& op) override {
    if (form_of(op.code) == Form::jump) return clear_flags(op.code);
    if (!is_loop(op.code) || !may_escape(op.blocks.front())) return copy(op);
    if (op.code == Opcode::for_range) return rewrite_range(op);
    loop({}, [&](const Values& /*carried*/) { return Values{run_round(op, {})}; });
  }

 private:
  // The flag variables of the kernel, or of one round of a loop.
  struct Scope {
    ValueId running;
    ValueId repeating;
  };

  void open_scope() {
    scopes_.push_back({variable(constant(boolean, 1)), variable(constant(boolean, 1))});
  }

  void clear_flags(Opcode jump) {
    const std::size_t left = jump == Opcode::return_thread ? scopes_.size() : 1;
    for (const Scope& scope : std::span(scopes_).last(left)) {
      write(scope.running, constant(boolean, 0));
      if (jump != Opcode::continue_loop) write(scope.repeating, constant(boolean, 0));
    }
  }

  void move_into_arm(const Op& op, std::span<const Op> rest) {
    const auto arm = [&](const Block& block) {
      inline_block(block);
      if (!always_escapes(block)) rewrite_ops(rest);
      return Values();
    };
    if_else(
        mapped(op.operands[0]), [&] { return arm(op.blocks[0]); },
        [&] { return arm(op.blocks[1]); });
  }

  // Returns whether no jump has left the loop.
  ValueId run_round(const Op& op, const Values& arguments) {
    open_scope();
    inline_block(op.blocks.front(), arguments);
    set_line(op.line);
    const ValueId repeats = read(scopes_.back().repeating);
    scopes_.pop_back();
    return repeats;
  }

  void rewrite_range(const Op& op) {
    const ValueId begin = mapped(op.operands[0]);
    const ValueId end = mapped(op.operands[1]);
    const ValueId step = mapped(op.operands[2]);
    if (!may_leave_loop(op.blocks.front())) {
      for_range(begin, end, step, {}, [&](const Values& counter) {
        run_round(op, counter);
        return Values();
      });
      return;
    }
    if_else(apply(Opcode::lt, {begin, end}), [&] {
      loop({begin}, [&](const Values& counter) {
        const ValueId repeats = run_round(op, counter);
        const ValueId next = apply(Opcode::add, {counter[0], step});
        return Values{next, apply(Opcode::bit_and, {repeats, apply(Opcode::lt, {next, end})})};
      });
      return Values();
    });
  }

  std::vector<Scope> scopes_;
};

}  // namespace

Function structurize(const Function& function) { return Structurer(function).run(); }

}  // namespace iron::passes
