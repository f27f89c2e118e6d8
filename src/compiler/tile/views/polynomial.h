#pragma once

#include <functional>
#include <map>

#include "compiler/scalar/integer.h"

namespace iron::passes::tiles {

/// A sum of products of plain integers, which it takes to have no limit
class Polynomial {
 public:
  Polynomial(std::int64_t constant = 0);
  static Polynomial of(ir::ValueId variable);

  /// Whether it has outgrown its limits, and stands for nothing. So does all that is made from it.
  bool is_lost() const { return is_lost_; }

  std::optional<std::int64_t> constant() const;
  std::int64_t constant_term() const;

  /// Return the terms in which every variable passes a test
  Polynomial terms_with(const std::function<bool(ir::ValueId)>& test) const;

  /// Add the ops that compute it as an i64. `variable` gives each one's value in that builder.
  Integer build(ir::Builder& builder,
                const std::function<ir::ValueId(ir::ValueId)>& variable) const;

  friend Polynomial operator+(Polynomial a, const Polynomial& b);
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);
  friend Polynomial operator-(const Polynomial& a, const Polynomial& b) { return a + (b * -1); }
  friend bool operator==(const Polynomial&, const Polynomial&) = default;

 private:
  using Product = std::vector<ir::ValueId>;  // Sorted.

  void add(const Product& product, std::int64_t coefficient);

  std::map<Product, std::int64_t> terms_;
  bool is_lost_ = false;
};

}  // namespace iron::passes::tiles
