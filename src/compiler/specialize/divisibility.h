#pragma once

#include "compiler/specialize/assumptions.h"

namespace iron::passes {

/// Which powers of two divide a function's integers, given what may be assumed of its scalars
class Divisibility {
 public:
  explicit Divisibility(HostValues& host) : host_(&host) {}

  /// Return how many low bits of a value, or of each element of a tile, are zero in the example, up
  /// to `most`. Nothing is assumed yet.
  unsigned zero_bits(ir::ValueId value, unsigned most) { return count(value, most, 0); }

  /// Assume what makes them so in every launch. Returns false if that cannot be done.
  bool assume(ir::ValueId value, unsigned bits);

 private:
  unsigned count(ir::ValueId value, unsigned most, unsigned depth);
  unsigned count_anew(ir::ValueId value, unsigned depth);

  /// Return the values that it is a multiple of anything that divides them all
  std::optional<ir::Values> terms_of(ir::ValueId value) const;

  /// Return the zero bits that a shift or a division by a constant adds to its first operand's
  std::optional<int> scaling_of(const ir::Op& op) const;

  bool assume_of_factors(const ir::Op& op, unsigned bits);

  HostValues* host_;
  std::unordered_map<ir::ValueId, unsigned> counts_;
  std::unordered_map<ir::ValueId, unsigned> assumed_;
};

}  // namespace iron::passes
