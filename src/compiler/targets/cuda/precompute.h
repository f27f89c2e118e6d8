// Work that is the same in every thread of a launch, and that the host can do once for them all.
#pragma once

#include <array>
#include <span>

#include "compiler/ir/function.h"

namespace iron::passes {

/// The host's part of a kernel. It gives the words that the kernel's `precomputed` ops read.
struct Precomputation {
  static constexpr std::size_t max_words = 64;
  using Words = std::array<std::uint32_t, max_words>;

  /// A value, or one of the two numbers with which a multiplication and a shift divide by it
  struct Word {
    enum class Kind : std::uint8_t { value, multiplier, shift };

    Kind kind;
    ir::ValueId value;
  };

  struct Launch {
    Dim3 threads;  ///< Of the author's grid
    std::uint64_t real_groups;
    bool has_workspace;
    std::span<const std::uint64_t> parameters;
  };

  ir::Function function;  ///< Pure ops on the kernel's scalars and the launch's sizes
  std::vector<Word> words;

  Words run(const Launch& launch) const;
};

/// Leave the kernel no 32-bit division by a value that is fixed for the launch. A GPU has no
/// instruction for one, and takes over 100 cycles.
///
/// A result that is itself fixed comes from `host`. Any other becomes a multiplication and a shift.
/// Needs positions lowered.
ir::Function precompute_divisions(const ir::Function& function, Precomputation& host);

}  // namespace iron::passes
