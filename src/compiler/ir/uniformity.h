// How each value changes from one thread to its neighbour along x.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "compiler/ir/function.h"

namespace iron::ir {

/// What is known of a value across the active threads of one run of neighbours
struct Variation {
  enum class Kind : std::uint8_t {
    unknown,  ///< Not yet reached by the analysis
    linear,   ///< Lane k holds lane 0's value plus k times the stride, wrapping in its dtype
    varying,
  };

  Kind kind = Kind::unknown;
  std::int64_t stride = 0;
  unsigned zero_bits = 0;  ///< How many low bits of lane 0's value are known to be zero

  bool is_linear() const { return kind == Kind::linear; }
  bool is_uniform() const { return is_linear() && stride == 0; }
  bool has_stride(std::int64_t wanted) const { return is_linear() && stride == wanted; }
  friend bool operator==(const Variation&, const Variation&) = default;
};

/// Return "uniform", "consecutive", "stride 4" or "varying"
std::string to_string(const Variation& variation);

struct LaneModel {
  /// The length of a run, a power of two. A run starts at a `thread_index` that is a multiple of
  /// it.
  unsigned lanes = simd_size;

  /// Ops whose results are to count as varying, whatever their operands
  std::function<bool(const Op&)> is_opaque = {};

  /// Whether a pure op on values that differ can count as uniform, as `(i + 1) - i` is
  bool differences_cancel = true;
};

/// The variation of each value of a function with no jumps
class Uniformity {
 public:
  Uniformity(const Function& function, const LaneModel& model);

  const Variation& operator[](ValueId value) const { return variations_[value]; }
  bool is_uniform(ValueId value) const { return variations_[value].is_uniform(); }

  /// Whether the lanes that enter a branch or a loop may take different paths through it
  bool diverges(const Op& op) const;

 private:
  friend class UniformitySolver;

  std::vector<Variation> variations_;
};

}  // namespace iron::ir
