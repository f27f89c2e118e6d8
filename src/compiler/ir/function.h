// The IR: a kernel as typed values, defined once each, in nested blocks.
#pragma once

#include <iron/dtype.h>
#include <iron/grid.h>
#include <iron/source_line.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/ir/attributes.h"
#include "compiler/ir/ops.h"
#include "compiler/ir/shapes/shape.h"
#include "compiler/ir/values.h"

namespace iron::ir {

/// Where an array lives. `none` is a plain value.
enum class Space : std::uint8_t { none, device, shared, local };

/// An array has a shape only if it is a variable that holds a tile
struct Type {
  DType dtype = u32;
  Space space = Space::none;
  Shape shape = {};

  friend bool operator==(const Type&, const Type&) = default;
};

/// A constant has no defining op, and can be used anywhere
struct ValueInfo {
  Type type;
  bool is_constant = false;
  std::uint64_t bits = 0;
};

struct Op;

struct Block {
  Values arguments;
  std::vector<Op> ops;
  Values yields;
};

/// One operation. Those that hold blocks are:
///
/// - `if_else(condition)`: two blocks. The results are the yields of the one that ran.
/// - `for_range(begin, end, step, initial...)`: a block of `(counter, carried...)` that yields the
///   next carried values. The step is positive whenever `begin < end`.
/// - `loop(initial...)`: a block of `(carried...)` that runs at least once, and yields the next
///   carried values and then whether to go round again.
/// - `each_thread()`: a block whose yields are the results. On a CPU it is a loop over the group.
struct Op {
  Opcode code = Opcode::barrier;
  Values operands = {};
  Values results = {};
  std::vector<Block> blocks = {};
  Attributes attributes = {};
  std::string text = {};
  SourceLine line = {};

  ValueId result() const { return results.front(); }

  /// The values that decide which of its blocks runs, and how often. With no block, its operands.
  std::span<const ValueId> controls() const {
    if (blocks.empty()) return operands;
    return code == Opcode::loop ? std::span(blocks.front().yields).last(1)
                                : std::span(operands).first(info(code).operands);
  }

  /// Of a loop: the operands, block arguments and yields that stand for each of its results
  std::span<const ValueId> initials() const { return std::span(operands).last(results.size()); }
  std::span<const ValueId> carried() const {
    return std::span(blocks.front().arguments).last(results.size());
  }
  std::span<const ValueId> updates() const {
    return std::span(blocks.front().yields).first(results.size());
  }

  /// Of a memory access
  ValueId array() const { return operands[0]; }
  ValueId index() const { return operands[1]; }
  std::span<const ValueId> stored() const { return std::span(operands).subspan(2); }
  std::size_t width() const { return code == Opcode::store ? stored().size() : results.size(); }
};

/// The most tensors and scalars that a kernel has
inline constexpr std::size_t max_parameters = 64;

/// The same for one in Triton, whose every stride is a scalar
inline constexpr std::size_t max_imported_parameters = 320;

/// A tensor or a scalar. Parameter k is value k.
struct Parameter {
  std::string name;
  DType dtype;
  bool may_alias = false;  ///< Whether its memory may be reached, and written, by another way
};

/// The shape of launch that the code is for
struct Schedule {
  Dim3 group;                     ///< Threads in a real group
  bool partial_groups = false;    ///< Whether groups at the grid's edge may be smaller
  unsigned coarsening = 1;        ///< How many of the author's threads along x one real thread runs
  unsigned producer_threads = 0;  ///< Threads after the group's own, which only fetch its tiles
  bool persistent = false;        ///< Whether a real group does the work of many in turn
  unsigned cluster = 1;    ///< How many real groups run side by side and share what they fetch
  unsigned max_parts = 1;  ///< The most real groups that may split the work of one
  std::size_t workspace_group_bytes = 0;
  unsigned resident = 1;  ///< How many groups with a producer share a multiprocessor's registers
};

/// What a pass tells the author of the code that a line became
struct Remark {
  SourceLine line;
  std::string text;
};

/// How the author asks for a `dot`'s loop to be shared between groups
struct Splitting {
  enum class Kind : std::uint8_t { automatic, split_k, stream_k };

  Kind kind = Kind::automatic;
  unsigned parts = 0;  ///< Of `split_k`
  SourceLine line = {};
};

/// In Triton, index arithmetic does not overflow, and a mask may describe more than a tensor holds
enum class Language : std::uint8_t { dsl, triton };

/// All of a kernel but its code
struct Signature {
  std::string name;
  SourceLine line;
  std::vector<Parameter> parameters;
  bool fast_math = false;
  std::optional<Schedule> schedule;  ///< Absent when the code must work for any launch
  Splitting splitting = {};
  std::vector<Remark> remarks = {};
  bool contracts = false;  ///< Whether a multiply and an add may fuse, as `fast_math` also allows
  Language language = Language::dsl;
};

struct Function : Signature {
  std::vector<ValueInfo> values;
  Block body;

  Type type(ValueId value) const { return values[value].type; }
  DType dtype(ValueId value) const { return values[value].type.dtype; }
  Space space(ValueId value) const { return values[value].type.space; }
  Shape shape(ValueId value) const { return values[value].type.shape; }
  bool is_tile(ValueId value) const { return shape(value).rows != 0; }
  bool is_constant(ValueId value) const { return values[value].is_constant; }
  std::uint64_t bits(ValueId constant) const { return values[constant].bits; }
  bool equals(ValueId value, std::uint64_t pattern) const {
    return is_constant(value) && bits(value) == pattern;
  }
  bool is_parameter(ValueId value) const { return value < parameters.size(); }
  bool may_alias(ValueId array) const { return is_parameter(array) && parameters[array].may_alias; }

  /// Return the schedule, for a pass or an emitter that cannot work without one
  const Schedule& required_schedule() const;
};

}  // namespace iron::ir
