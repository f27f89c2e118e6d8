#include "tests/fuzz/program.h"

namespace iron::fuzz {
namespace {

using E = Expression::Kind;
using S = Statement::Kind;
using Traced32 = Value<u32>;

template <DType D>
Value<D> from_word(const Traced32& word) {
  if constexpr (is_float(D)) return cast<D>(cast<f32>(cast<i16>(word)) * 0.0625f);
  if constexpr (size_of(D) == 8) return cast<D>(cast<i32>(word)) * 0x10001;
  return cast<D>(word);
}

template <Traced X, DType D = X::dtype>
Traced32 to_word(const X& value) {
  if constexpr (is_float(D)) return select(isnan(value), 1U, bit_cast<u32>(cast<f32>(value)));
  if constexpr (size_of(D) == 8) return cast<u32>(value ^ (value >> 32));
  return cast<u32>(value);
}

template <DType D>
Traced32 operate(Operation operation, const Traced32& left, const Traced32& right) {
  const Value<D> a = from_word<D>(left);
  const Value<D> b = from_word<D>(right);
  switch (operation) {
    case Operation::add: return to_word(a + b);
    case Operation::subtract: return to_word(a - b);
    case Operation::multiply: return to_word(a * b);
    case Operation::divide: return to_word(a / b);
    case Operation::minimum: return to_word(min(a, b));
    case Operation::maximum: return to_word(max(a, b));
    case Operation::negate: return to_word(-a);
    case Operation::absolute: return to_word(abs(a));
    case Operation::less: return cast<u32>(a < b);
    case Operation::less_equal: return cast<u32>(b >= a);
    case Operation::equal: return cast<u32>(a == b);
    default: break;
  }
  if constexpr (is_float(D)) {
    switch (operation) {
      case Operation::square_root: return to_word(sqrt(a));
      case Operation::round_down: return to_word(floor(a));
      case Operation::round_away: return to_word(round(a));
      case Operation::multiply_add: return to_word(fma(a, b, a));
      default: return cast<u32>(cast<i32>(a / b)) + cast<u32>(cast<u8>(a));
    }
  } else {
    switch (operation) {
      case Operation::remainder: return to_word(a % b);
      case Operation::shift_left: return to_word(a << b);
      case Operation::shift_right: return to_word(a >> b);
      case Operation::bit_and: return to_word(a & b);
      case Operation::bit_or: return to_word(a | b);
      case Operation::bit_xor: return to_word(a ^ ~b);
      case Operation::population: return to_word(popcount(a));
      default: return to_word(clz(a));
    }
  }
}

class ProgramTracer {
 public:
  ProgramTracer(const Program& program, const Array<u32>& input, const Array<u32>& out,
                const Traced32& scalar)
      : threads_(program.threads()),
        input_(input),
        out_(out),
        scalar_(scalar),
        thread_((program_id<1>() * program.grid.thread_count().x) + program_id<0>()) {
    variables_[1] = thread_;
    variables_[2] = load(input_[thread_]);
    variables_[3] = scalar;
  }

  void run(const Statements& statements) {
    for (const Statement& statement : statements) run(statement);
  }

 private:
  Traced32 operation(const Expression& expression) {
    constexpr std::array by_dtype{operate<f32>, operate<f16>, operate<bf16>, operate<i8>,
                                  operate<u8>,  operate<i16>, operate<u16>,  operate<i32>,
                                  operate<u32>, operate<i64>, operate<u64>};
    return by_dtype.at(static_cast<std::size_t>(expression.dtype))(
        expression.operation, value(expression.operands[0]), value(expression.operands[1]));
  }

  // Keeps a comparison a boolean, as a bounds guard in a real kernel is.
  Value<boolean> holds(const Expression& test) {
    const bool compares =
        test.kind == E::operation && test.operation == Operation::less && test.dtype == u32;
    return compares ? value(test.operands[0]) < value(test.operands[1]) : value(test) != 0;
  }

  Traced32 value(const Expression& expression) {
    const auto& operands = expression.operands;
    switch (expression.kind) {
      case E::constant: return expression.number;
      case E::scalar: return scalar_;
      case E::variable: return variables_.at(expression.number);
      case E::thread: return thread_;
      case E::local_x: return local_id<0>();
      case E::group_x: return group_id<0>();
      case E::group_size_x: return group_size<0>();
      case E::lane: return lane_id();
      case E::neighbour: return load(input_[thread_ + expression.number]);
      case E::lookup: return load(input_[value(operands[0]) % threads_]);
      case E::element: return load(array_[value(operands[0]) % array_length]);
      case E::choice: return select(holds(operands[0]), value(operands[1]), value(operands[2]));
      default: return operation(expression);
    }
  }

  static Traced32 rotated(const Traced32& word) {
    const auto slots = shared<u32>(256);
    const auto index = (local_id<1>() * group_size<0>()) + local_id<0>();
    store(slots[index], word);
    barrier();
    auto next = load(slots[(index + 1) % (group_size<0>() * group_size<1>())]);
    barrier();
    return next;
  }

  static Traced32 computed(S kind, const Traced32& word) {
    switch (kind) {
      case S::simd_sum: return simd_sum(word);
      case S::simd_max: return cast<u32>(simd_max(cast<i32>(word)));
      case S::simd_prefix: return simd_prefix_exclusive_sum(word);
      case S::simd_ballot: return simd_ballot((word & 1) != 0);
      case S::simd_last: return simd_shuffle(word, 31 - clz(simd_ballot(true)));
      case S::group_sum: return group_sum(word);
      case S::group_min: return group_min(word);
      case S::rotate: return rotated(word);
      default: return word;
    }
  }

  void run_loop(const Statement& loop) {
    if (loop.kind == S::repeat) {
      Traced32 rounds = 0;
      IRON_WHILE (holds(loop.a) & (rounds < loop.step)) {
        ++rounds;
        run(loop.body);
      }
      return;
    }
    const int step =
        loop.kind == S::count_up ? static_cast<int>(loop.step) : -static_cast<int>(loop.step);
    for (const auto i : range(value(loop.a), value(loop.b), step)) {
      variables_.at(loop.number) = i;
      run(loop.body);
    }
  }

  void run(const Statement& statement) {
    switch (statement.kind) {
      case S::output:
        return store(out_[(statement.number * threads_) + thread_], value(statement.a));
      case S::set_element:
        return store(array_[value(statement.b) % array_length], value(statement.a));
      case S::count_up:
      case S::count_down:
      case S::repeat: return run_loop(statement);
      case S::break_loop: return IRON_BREAK;
      case S::continue_loop: return IRON_CONTINUE;
      case S::return_thread: return IRON_RETURN;
      case S::branch: IRON_IF(holds(statement.a)) {
          run(statement.body);
        } IRON_ELSE {
          run(statement.other);
        }
        return;
      default: variables_.at(statement.number) = computed(statement.kind, value(statement.a));
    }
  }

  Word threads_;
  Array<u32> input_;
  Array<u32> out_;
  Traced32 scalar_;
  Traced32 thread_;
  Pack<u32, variable_count> variables_;
  Array<u32> array_ = local<u32>(array_length);
};

}  // namespace

IRON_KERNEL_T(generated, (u32), Tensor<T> input, Tensor<T> out, Scalar<T> scalar,
              Constant<u32> seed) {
  const Program program = random_program(seed);
  ProgramTracer(program, input, out, scalar).run(program.statements);
}

Kernel program_kernel() { return generated::kernel_ir_for(u32); }

}  // namespace iron::fuzz
