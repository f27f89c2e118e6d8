// Which tiles of indices are affine, and which masks are boxes. Signed arithmetic must not
// overflow.
//
// A *line* is a row, along axis 0, or a column, along axis 1.
#pragma once

#include <array>
#include <unordered_map>

#include "compiler/tile/views/polynomial.h"

namespace iron::passes::tiles {

/// Says that a form holds only for the lines before `end`, as that of `i % n` or `min(i, n)` does
struct Wrap {
  std::size_t axis;
  Polynomial end;
  Polynomial start = {};  ///< It also holds only if this is not negative

  friend bool operator==(const Wrap&, const Wrap&) = default;
};

/// Element (r, c) is `base + r * steps[0] + c * steps[1]`
struct Affine {
  Polynomial base;
  std::array<Polynomial, 2> steps = {};
  std::vector<Wrap> wraps = {};
};

/// What a mask requires of an element
struct Box {
  std::array<std::vector<Polynomial>, 2> firsts = {};  ///< Its line is at or past each of these
  std::array<std::vector<Polynomial>, 2> ends = {};    ///< And before each of these
  ir::Values conditions = {};                          ///< Plain booleans
  std::vector<Wrap> wraps = {};
  bool is_all = true;  ///< Whether it requires nothing else
};

class AffineForms {
 public:
  /// The function's tiles must be flat
  explicit AffineForms(const ir::Function& function);

  /// Of a tile or a plain value
  std::optional<Affine> form(ir::ValueId value) const;
  Box box(ir::ValueId mask) const;

 private:
  std::optional<Affine> derive_form(const ir::Op& op) const;
  static std::optional<Affine> derive_arithmetic(const ir::Op& op, const Affine& a,
                                                 const Affine& b);
  std::optional<Affine> derive_selection(const ir::Op& op) const;
  Box derive_box(const ir::Op& op) const;
  Box derive_comparison(const ir::Op& op, bool is_negated) const;

  /// Whether each element is a known number, that any dtype of index holds
  bool is_small(const Affine& form, ir::ValueId tile) const;

  const ir::Function* function_;
  std::vector<const ir::Op*> definitions_;
  std::unordered_map<ir::ValueId, Affine> forms_;
  std::unordered_map<ir::ValueId, Box> boxes_;
};

}  // namespace iron::passes::tiles
