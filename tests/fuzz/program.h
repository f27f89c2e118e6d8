// Random kernels, as data. program_trace.cpp runs one through the DSL, and program_reference.cpp
// evaluates it with plain C++ scalars that share no code with Iron.
#pragma once

#include <iron/iron.h>

#include <cstdint>
#include <vector>

namespace iron::fuzz {

using Word = std::uint32_t;

inline constexpr Word variable_count = 4;
inline constexpr Word array_length = 4;
inline constexpr Word output_planes = 3;
inline constexpr Word input_margin = 8;

enum class Operation : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  minimum,
  maximum,
  negate,
  absolute,
  less,
  less_equal,
  equal,
  remainder,
  shift_left,
  shift_right,
  bit_and,
  bit_or,
  bit_xor,
  population,
  leading_zeros,  // Integers.
  square_root,
  round_down,
  round_away,
  multiply_add,
  to_integer,  // Floats.
};

/// Every expression is a 32-bit word. An `operation` converts its operands to its dtype and back.
struct Expression {
  enum class Kind : std::uint8_t {
    constant,
    scalar,
    variable,
    thread,
    local_x,
    group_x,
    group_size_x,
    lane,
    neighbour,  ///< input[thread + number]
    lookup,     ///< input[operand % threads]
    element,    ///< array[operand % array_length]
    choice,     ///< operand != 0 ? second : third
    operation,
  };

  Kind kind = Kind::constant;
  Word number = 0;
  Operation operation = Operation::add;
  DType dtype = u32;
  std::vector<Expression> operands = {};
};

struct Statement {
  enum class Kind : std::uint8_t {
    assign,       ///< variable[number] = a
    output,       ///< out[number * threads + thread] = a
    set_element,  ///< array[b % array_length] = a
    branch,       ///< if (a != 0) body else other
    count_up,     ///< for i in range(a, b, step) { variable[number] = i; body }
    count_down,   ///< for i in range(a, b, -step) likewise
    repeat,       ///< while (a != 0), at most `step` times
    break_loop,
    continue_loop,
    return_thread,
    simd_sum,
    simd_max,
    simd_prefix,
    simd_ballot,  ///< variable[number] = op(a)
    simd_last,    ///< ... = a in the highest active lane
    group_sum,
    group_min,
    rotate,  ///< variable[number] = a in the next thread of the group, through shared memory
  };

  Kind kind = Kind::assign;
  Word number = 0;
  Word step = 1;
  Expression a = {};
  Expression b = {};
  std::vector<Statement> body = {};
  std::vector<Statement> other = {};
};

using Statements = std::vector<Statement>;

struct Program {
  Statements statements;
  Grid grid;
  Word scalar;
  std::vector<Word> input;

  Word threads() const { return static_cast<Word>(grid.thread_count().volume()); }
};

/// Make a program. Seeds take turns at element-wise, divergent and cooperative ones.
Program random_program(Word seed);

/// Return the kernel that traces `random_program(seed)`, given the constant "seed"
Kernel program_kernel();

/// Return what the program leaves in an output of zeros
std::vector<Word> reference_output(const Program& program);

}  // namespace iron::fuzz
