// What the table in ops.def says about each op.
#pragma once

#include <iron/dtype.h>

#include <cstdint>
#include <string_view>

namespace iron::ir {

enum class Opcode : std::uint8_t {
#define IRON_OP(name, form, operands, dtypes) name,
#include "compiler/ir/ops.def"
#undef IRON_OP
};

enum class Form : std::uint8_t {
  // Pure: defined for every input, with no effect, so they can be moved, merged and dropped.
  arithmetic,  ///< Operands and result have one dtype
  comparison,  ///< Operands have one dtype, and the result is a boolean
  select,      ///< (condition, a, b)
  conversion,  ///< The result's dtype is the target
  position,    ///< A u32 that describes the thread or the launch
  address,     ///< (array, index) to a u32, without an access
  machine,     ///< One of a target's instructions
  tile,        ///< Makes or rearranges a tile, or combines its elements

  alloc,
  load,        ///< (array, index)
  store,       ///< (array, index, values...)
  atomic,      ///< (array, index, values...) to the old value
  tile_load,   ///< (array, ...) to a tile
  tile_store,  ///< (array, ...)
  intrinsic,   ///< Whatever one target offers. It is never moved or dropped.
  effect,      ///< No result
  barrier,     ///< Waits for other threads
  simd,        ///< Combines the active lanes of a SIMD-group
  group,       ///< Combines the threads of a group
  structure,   ///< Holds blocks: see Op in function.h
  jump,        ///< Only in traced IR, before the `structurize` pass
};

enum class DTypeClass : std::uint8_t { any, numbers, floats, integers, booleans, bits, words };

struct OpInfo {
  std::string_view name;
  Form form;
  unsigned operands;
  DTypeClass dtypes;
};

const OpInfo& info(Opcode code);
Opcode opcode_named(std::string_view name);
bool belongs_to(DType dtype, DTypeClass dtypes);

inline Form form_of(Opcode code) { return info(code).form; }
inline bool is_elementwise(Opcode code) { return form_of(code) <= Form::conversion; }
inline bool is_pure(Opcode code) { return form_of(code) <= Form::tile; }
inline bool is_loop(Opcode code) { return code == Opcode::for_range || code == Opcode::loop; }
// These two are of the array that is the op's first operand.
inline bool writes_memory(Opcode code) {
  return code == Opcode::store || code == Opcode::vector_add || code == Opcode::tma_store ||
         code == Opcode::tma_add || form_of(code) == Form::tile_store ||
         (form_of(code) == Form::atomic && code != Opcode::atomic_load);
}
inline bool reads_memory(Opcode code) {
  return code == Opcode::load || code == Opcode::async_copy || code == Opcode::tma_load ||
         code == Opcode::tma_add || code == Opcode::vector_add ||
         form_of(code) == Form::tile_load || form_of(code) == Form::atomic ||
         code == Opcode::tile_atomic_add || code == Opcode::tile_atomic ||
         code == Opcode::scatter_atomic;
}

/// Whether one thread accesses consecutive elements, from an index
inline bool accesses_memory(Opcode code) {
  return code == Opcode::load || code == Opcode::store || form_of(code) == Form::atomic;
}

/// Whether other threads take part in the op
inline bool synchronizes(Opcode code) {
  const Form form = form_of(code);
  return form == Form::barrier || form == Form::simd || form == Form::group;
}

bool is_commutative(Opcode code);

/// Return the op that a `fast_` one approximates, or any other op itself
Opcode exact_kin(Opcode code);

/// Return the dtype that arithmetic is done in: this one, or its 32-bit kin if it is narrower
DType widened(DType dtype);

/// Return the arithmetic op that a reduction or scan applies, such as `add` for `group_sum`
Opcode combiner_of(Opcode collective);

/// Return the bits of the value that leaves any other unchanged under a combiner
std::uint64_t identity_of(Opcode combiner, DType dtype);

}  // namespace iron::ir
