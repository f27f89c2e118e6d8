// Bessel functions of order 0 and 1, computed in f64. The formulas are those of NIST's DLMF.
#include <array>
#include <numbers>

#include "compiler/triton/math/functions.h"

namespace iron::triton {
namespace {

using ir::Opcode;
using std::numbers::pi;

constexpr double asymptotic_from = 20;

// The sums of the even and of the odd terms of Hankel's expansion (10.17.1), with signs that
// alternate if `sign` is -1.
std::array<Number, 2> hankel_sums(const Number& x, int order, double sign) {
  constexpr int terms = 26;
  std::vector<double> factors{1};
  for (int k = 1; k < terms; ++k)
    factors.push_back(factors.back() * ((4 * order) - (((2 * k) - 1) * ((2 * k) - 1))) / (8 * k));
  const Number ratio = sign / (x * x);
  std::array sums{x.like(0), x.like(0)};
  for (std::size_t k = terms; k-- > 0;) sums.at(k % 2) = (sums.at(k % 2) * ratio) + factors[k];
  return {sums[0], sums[1] / x};
}

// J and Y for a great x (10.17.3 and 10.17.4).
std::array<Number, 2> far_bessels(const Number& x, int order) {
  const auto [p, q] = hankel_sums(x, order, -1);
  const Number sum = x(Opcode::sin) + x(Opcode::cos);
  const Number difference = x(Opcode::sin) - x(Opcode::cos);
  const Number cosine = order == 0 ? sum : difference;
  const Number sine = order == 0 ? difference : -sum;
  const Number size = std::numbers::inv_sqrtpi / x(Opcode::sqrt);
  return {size * ((p * cosine) - (q * sine)), size * ((p * sine) + (q * cosine))};
}

// J by Miller's recurrence, and Y by Neumann's series of those (10.23.16). Each order k is scaled
// by k! / (x/2)^k at first, so that none overflows.
std::array<Number, 2> near_bessels(const Number& x, int order) {
  constexpr std::size_t highest = 56;
  const Number half = x * 0.5;
  Numbers j(highest + 2, x.like(1));
  for (std::size_t k = highest; k > 0; --k)
    j[k - 1] = j[k] - (j[k + 1] * (half * half * (1 / static_cast<double>(k * (k + 1)))));
  Number scale = x.like(1);
  for (std::size_t k = 1; k < j.size(); ++k) {
    scale = scale * half * (1 / static_cast<double>(k));
    j[k] = j[k] * scale;
  }
  Number total = j[0];
  Number series = order == 0 ? x.like(0) : -j[0] / x;
  for (std::size_t k = 2; k <= highest; k += 2) {
    total = total + (2 * j[k]);
    const Number term = order == 0 ? -2 * j[k] : j[k - 1] - j[k + 1];
    series = series + (term * ((k % 4 == 0 ? 2 : -2) / static_cast<double>(k)));
  }
  const Number& own = j[order == 0 ? 0 : 1];
  const Number neumann = ((half(Opcode::log) + std::numbers::egamma) * own) + series;
  return {own / total, where(x == 0, -infinity, neumann * (2 / pi) / total)};
}

Number bessel(const Number& x, int order, std::size_t kind) {
  return where(x < asymptotic_from, near_bessels(x, order).at(kind),
               where(x == infinity, 0, far_bessels(x, order).at(kind)));
}

Number with_parity(const Number& value, const Number& x, int order) {
  return order == 0 ? value : where(x.has_sign_bit(), -value, value);
}

MathFunction first_kind(int order) {
  return unary([=](Number x) { return with_parity(bessel(x.to(f64).abs(), order, 0), x, order); });
}

MathFunction second_kind(int order) {
  return unary([=](Number x) { return bessel(x.to(f64), order, 1); });
}

// 10.25.2 and 10.40.1.
MathFunction modified_first_kind(int order) {
  return unary([=](Number given) {
    const Number x = given.to(f64).abs();
    Number series = x.like(1);
    for (int k = 36; k > 0; --k) series = 1 + (series * (x * x * (0.25 / (k * (k + order)))));
    const auto [even, odd] = hankel_sums(x, order, 1);
    const Number root = (x * 0.5)(Opcode::exp);
    const Number far = root * ((even - odd) / (2 * pi * x)(Opcode::sqrt)) * root;
    const Number near = order == 0 ? series : series * x * 0.5;
    return with_parity(where(x < asymptotic_from, near, where(x > 1e3, infinity, far)), given,
                       order);
  });
}

}  // namespace

MathFunctions bessel_functions() {
  return {{"j0", first_kind(0)},
          {"j1", first_kind(1)},
          {"y0", second_kind(0)},
          {"y1", second_kind(1)},
          {"cyl_bessel_i0", modified_first_kind(0)},
          {"cyl_bessel_i1", modified_first_kind(1)}};
}

}  // namespace iron::triton
