#include <random>

#include "tests/fuzz/program.h"

namespace iron::fuzz {
namespace {

using E = Expression::Kind;
using S = Statement::Kind;

enum class Style : std::uint8_t { elementwise, divergent, cooperative };

// What the statements of a block may do.
struct Context {
  int depth = 3;
  bool in_loop = false;
  bool together = true;  // Whether the whole group gets here.
};

Expression constant(Word value) { return {E::constant, value}; }

Expression apply(Operation operation, Expression a, Expression b) {
  return {E::operation, 0, operation, u32, {std::move(a), std::move(b)}};
}

class Generator {
 public:
  explicit Generator(Word seed) : random_(seed), style_(static_cast<Style>(seed % 3)) {}

  Program run() {
    Program program{{}, grid(), 0, {}};
    threads_ = program.threads();
    program.scalar = below(threads_ + 1);
    program.input.resize(threads_ + input_margin);
    for (Word& word : program.input) word = interesting_word();
    program.statements = block({}, 7);
    Expression all{E::variable, 0};
    for (Word k = 1; k < variable_count; ++k) {
      all = apply(Operation::add, apply(Operation::multiply, all, constant(31)), {E::variable, k});
    }
    program.statements.push_back({.kind = S::output, .a = all});
    return program;
  }

 private:
  // The engine's sequence is fixed by the standard. A distribution's is not.
  Word below(Word limit) { return static_cast<Word>(random_() % limit); }
  bool chance(Word percent) { return below(100) < percent; }

  template <class Item>
  Item one_of(std::initializer_list<Item> items) {
    return items.begin()[below(static_cast<Word>(items.size()))];
  }

  Word interesting_word() {
    if (chance(25))
      return one_of<Word>(
          {0, 1, 2, 31, 32, 0x7F, 0x80, 0xFFFF, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF});
    return chance(50) ? below(40) : static_cast<Word>(random_());
  }

  Grid grid() {
    const bool is_flat = style_ == Style::elementwise || chance(70);
    const Dim3 group = is_flat ? Dim3(one_of({1, 7, 32, 33, 64, 100, 256}))
                               : one_of<Dim3>({{16, 4}, {5, 7}, {32, 3}});
    const Dim3 count{1 + below(3), 1 + below(2)};
    if (chance(60)) return Grid::groups(count, group);
    return Grid::threads(
        {(count.x * group.x) + below(static_cast<Word>(group.x)), (count.y * group.y) + below(2)},
        group);
  }

  Expression leaf() {
    const E kind = one_of({E::constant, E::scalar, E::variable, E::variable, E::variable, E::thread,
                           E::local_x, E::group_x, E::group_size_x, E::neighbour, E::neighbour,
                           style_ == Style::elementwise ? E::thread : E::lane});
    if (kind == E::constant) return constant(interesting_word());
    return {kind, below(kind == E::variable ? variable_count : input_margin)};
  }

  Expression operation(int depth) {
    const DType dtype =
        chance(45) ? u32 : one_of({i32, i32, i8, u8, i16, u16, i64, u64, f32, f32, f16, bf16});
    constexpr auto first_integer = static_cast<Word>(Operation::remainder);
    constexpr auto first_float = static_cast<Word>(Operation::square_root);
    constexpr auto end = static_cast<Word>(Operation::to_integer) + 1;
    Word code = below(is_float(dtype) ? first_integer + end - first_float : first_float);
    if (is_float(dtype) && code >= first_integer) code += first_float - first_integer;
    return {E::operation,
            0,
            static_cast<Operation>(code),
            dtype,
            {expression(depth - 1), expression(depth - 1)}};
  }

  Expression expression(int depth = 2) {
    if (depth == 0 || chance(20)) return leaf();
    if (chance(10)) {
      const E kind = style_ == Style::elementwise || chance(50) ? E::lookup : E::element;
      return {.kind = kind, .operands = {expression(depth - 1)}};
    }
    if (chance(10))
      return {.kind = E::choice, .operands = {condition(), expression(depth - 1), leaf()}};
    return operation(depth);
  }

  Expression uniform(Word limit) {
    if (chance(50)) return constant(below(limit));
    return apply(Operation::remainder, {one_of({E::scalar, E::group_x})}, constant(limit));
  }

  Expression boundary() {
    return apply(Operation::less, {E::thread},
                 chance(50) ? Expression{E::scalar} : constant(below(threads_)));
  }

  Expression condition() {
    if (chance(30)) return boundary();
    return chance(50) ? apply(Operation::bit_and, leaf(), constant(1U << below(5)))
                      : apply(Operation::less, leaf(), leaf());
  }

  Statement branch(Context inner) {
    Statement made{S::branch};
    const bool is_uniform = chance(25);
    if (is_uniform) {
      made.a = uniform(2);
    } else {
      made.a = style_ == Style::elementwise && chance(85) ? boundary() : condition();
    }
    inner.together = inner.together && is_uniform;
    made.body = block(inner, 2);
    if (chance(40)) made.other = block(inner, 2);
    // A thread that has left cannot reach a barrier, so a cooperative program leaves only loops.
    if (inner.in_loop && chance(45)) {
      made.body.push_back({one_of({S::break_loop, S::continue_loop})});
    } else if (style_ != Style::cooperative && chance(15)) {
      made.body.push_back({S::return_thread});
    }
    return made;
  }

  Statement loop(Context inner) {
    Statement made{one_of({S::count_up, S::count_up, S::count_up, S::count_down, S::repeat}),
                   below(variable_count), 1 + below(3)};
    const bool is_uniform = made.kind != S::repeat && chance(40);
    if (made.kind == S::repeat) {
      made.a = condition();
    } else if (is_uniform) {
      made.a = uniform(3);
      made.b = uniform(8);
    } else if (made.kind == S::count_up && chance(50)) {  // A group striding over a row.
      made.a = chance(50) ? Expression{E::local_x}
                          : apply(Operation::subtract, {E::local_x}, constant(below(3)));
      made.b = uniform(200);
      made.step = one_of<Word>({32, 50, 64});
    } else {
      made.a = apply(Operation::remainder, leaf(), constant(4));
      made.b = apply(Operation::remainder, expression(1), constant(9));
    }
    if (made.kind == S::count_down) std::swap(made.a, made.b);
    inner.together = inner.together && is_uniform && chance(60);
    inner.in_loop = !inner.together;
    made.body = block(inner, 3);
    return made;
  }

  Statement statement(const Context& context) {
    const Context inner{context.depth - 1, context.in_loop, context.together};
    if (context.depth > 0 && chance(25)) return branch(inner);
    if (style_ != Style::elementwise && context.depth > 1 && chance(25)) return loop(inner);
    S kind = one_of({S::assign, S::assign, S::output,
                     style_ == Style::elementwise ? S::assign : S::set_element});
    if (style_ != Style::elementwise && chance(style_ == Style::cooperative ? 25 : 10)) {
      kind = one_of({S::simd_sum, S::simd_max, S::simd_prefix, S::simd_ballot, S::simd_last});
    }
    if (style_ == Style::cooperative && context.together && chance(25))
      kind = one_of({S::group_sum, S::group_min, S::rotate});
    return {kind, kind == S::output ? 1 + below(output_planes - 1) : below(variable_count), 1,
            expression(), leaf()};
  }

  Statements block(const Context& context, Word size) {
    Statements statements(((size + 1) / 2) + below((size / 2) + 1));
    for (Statement& made : statements) made = statement(context);
    return statements;
  }

  std::mt19937 random_;
  Style style_;
  Word threads_ = 0;
};

}  // namespace

Program random_program(Word seed) { return Generator(seed).run(); }

}  // namespace iron::fuzz
