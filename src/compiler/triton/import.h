// From a Triton kernel to Iron's IR.
#pragma once

#include <limits>

#include "compiler/triton/syntax/syntax.h"

namespace iron::triton {

/// Stands for an argument, where a kernel accesses memory by an address that it has computed
inline constexpr std::size_t any_memory = std::numeric_limits<std::size_t>::max();

/// The text of a `gather` whose masked-off elements are undefined
inline constexpr std::string_view without_other = "without_other";

/// What a launch passes for one parameter of an imported kernel
struct Binding {
  enum class Kind : std::uint8_t {
    scalar,
    tensor,         ///< The argument's memory as `dtype`. That of `any_memory` starts at address 0.
    address,        ///< Of that tensor
    first_element,  ///< The index in that tensor that the argument points to
    elements_before,  ///< These two follow a tensor, as `guard_accesses` wants its limits
    elements_in_all,
  };

  Kind kind;
  std::size_t argument;
  DType dtype;
  DType counted = u8;  ///< The elements of a limit

  friend bool operator==(const Binding&, const Binding&) = default;
};

struct ImportOptions {
  unsigned warps = 4;      ///< A hint
  bool contracts = false;  ///< Triton's `enable_fp_fusion`

  /// The arguments whose memory overlaps another's, where one of the two is written
  std::set<std::size_t> aliased = {};

  /// Whether tensors start where their storage does, so that a checker knows all that they may
  /// reach
  bool spans_storage = false;

  /// Whether each tensor comes with its limits
  bool has_limits = false;

  /// Whether the first parameters are the kernel's own, in their order, even if they are not used
  bool keeps_signature = false;

  /// Whether it is for the checker to interpret. Each load is then a `gather`, which says whether
  /// it is volatile, or `without_other`.
  bool is_interpreted = false;
};

struct Imported {
  ir::Function function;  ///< Its lines point into the module
  std::vector<Binding> bindings;
  std::set<std::size_t> written;  ///< Arguments, and perhaps `any_memory`
  unsigned threads;               ///< For each group, which is one of Triton's programs
};

/// Throws an `Error` that names what is malformed or not supported, and its line
Imported import_kernel(const Module& module, const ImportOptions& options);

}  // namespace iron::triton
