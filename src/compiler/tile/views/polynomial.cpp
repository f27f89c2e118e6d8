#include "compiler/tile/views/polynomial.h"

#include <algorithm>

namespace iron::passes::tiles {
namespace {

constexpr std::size_t max_polynomial_terms = 32;
constexpr std::size_t max_degree = 8;

}  // namespace

Polynomial::Polynomial(std::int64_t constant) { add({}, constant); }

Polynomial Polynomial::of(ir::ValueId variable) {
  Polynomial alone;
  alone.add({variable}, 1);
  return alone;
}

void Polynomial::add(const Product& product, std::int64_t coefficient) {
  if (is_lost_) return;
  std::int64_t& own = terms_[product];
  is_lost_ = __builtin_add_overflow(own, coefficient, &own);
  if (own == 0) terms_.erase(product);
  is_lost_ = is_lost_ || terms_.size() > max_polynomial_terms || product.size() > max_degree;
}

std::int64_t Polynomial::constant_term() const {
  const auto found = terms_.find({});
  return found == terms_.end() ? 0 : found->second;
}

std::optional<std::int64_t> Polynomial::constant() const {
  return *this == constant_term() ? std::optional(constant_term()) : std::nullopt;
}

Polynomial Polynomial::terms_with(const std::function<bool(ir::ValueId)>& test) const {
  Polynomial some = *this;
  std::erase_if(some.terms_,
                [&](const auto& term) { return !std::ranges::all_of(term.first, test); });
  return some;
}

// The order of the variables is that of their definitions, so what a loop changes comes last.
Integer Polynomial::build(ir::Builder& builder,
                          const std::function<ir::ValueId(ir::ValueId)>& variable) const {
  std::vector<std::pair<Product, std::int64_t>> terms(terms_.begin(), terms_.end());
  std::ranges::stable_sort(
      terms, {}, [](const auto& term) { return term.first.empty() ? 0 : term.first.back(); });
  Integer sum(builder, builder.constant(i64, 0));
  for (const auto& [product, coefficient] : terms) {
    Integer term = sum.like(static_cast<std::uint64_t>(coefficient));
    for (const ir::ValueId factor : product)
      term = term * Integer(builder, variable(factor)).to(i64);
    sum = sum + term;
  }
  return sum;
}

Polynomial operator+(Polynomial a, const Polynomial& b) {
  a.is_lost_ = a.is_lost_ || b.is_lost_;
  for (const auto& [product, coefficient] : b.terms_) a.add(product, coefficient);
  return a;
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  Polynomial all;
  all.is_lost_ = a.is_lost_ || b.is_lost_;
  for (const auto& [left, x] : a.terms_) {
    for (const auto& [right, y] : b.terms_) {
      Polynomial::Product both;
      std::ranges::merge(left, right, std::back_inserter(both));
      std::int64_t coefficient = 0;
      all.is_lost_ = all.is_lost_ || __builtin_mul_overflow(x, y, &coefficient);
      all.add(both, coefficient);
    }
  }
  return all;
}

}  // namespace iron::passes::tiles
