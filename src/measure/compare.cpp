#include "measure/compare.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/errors.h"
#include "support/numbers.h"

namespace iron::measure {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

double scale_of(std::span<const std::byte> want, DType dtype) {
  double squares = 0;
  double count = 0;
  for (std::size_t i = 0; i < want.size() / size_of(dtype); ++i) {
    const double value = to_double(dtype, read_element(want, dtype, i));
    if (!std::isfinite(value)) continue;
    squares += value * value;
    ++count;
  }
  return count == 0 ? 0 : std::min(1.0, std::sqrt(squares / count));
}

double error_between(DType dtype, std::uint64_t got_bits, std::uint64_t want_bits) {
  if (got_bits == want_bits) return 0;
  const double got = to_double(dtype, got_bits);
  const double want = to_double(dtype, want_bits);
  // Neighbouring 64-bit integers can be one double.
  if (!is_float(dtype)) return std::max(1.0, std::abs(got - want));
  if (std::isnan(got) || std::isnan(want))
    return std::isnan(got) && std::isnan(want) ? 0 : infinity;
  return std::abs(got - want);
}

// A float's place among all those of its dtype.
std::int64_t rank_of(DType dtype, std::uint64_t bits) {
  const auto magnitude = static_cast<std::int64_t>(bits & (sign_bit(dtype) - 1));
  return (bits & sign_bit(dtype)) != 0 ? -magnitude : magnitude;
}

}  // namespace

void check_tolerance(const Tolerance& tolerance) {
  for (const double part : {tolerance.relative, tolerance.absolute.value_or(0)}) {
    if (!std::isfinite(part) || part < 0)
      throw usage_error("a tolerance is finite and not negative, and this one is {}", part);
  }
}

Comparison compare(std::span<const std::byte> got, std::span<const std::byte> want, DType dtype,
                   const Tolerance& tolerance) {
  const double scale = is_float(dtype) ? scale_of(want, dtype) : 0;
  const bool forgives_a_step =
      is_float(dtype) && dtype != f32 && (tolerance.relative > 0 || tolerance.absolute > 0);
  Comparison result;
  double worst_excess = -1;
  for (std::size_t i = 0; i < want.size() / size_of(dtype); ++i) {
    const std::uint64_t got_bits = read_element(got, dtype, i);
    const std::uint64_t want_bits = read_element(want, dtype, i);
    const double error = error_between(dtype, got_bits, want_bits);
    if (error == 0) continue;
    result.max_error = std::max(result.max_error, error);

    double bound = 0;
    if (is_float(dtype) && error != infinity) {
      const double size = std::abs(to_double(dtype, want_bits));
      bound = tolerance.absolute ? *tolerance.absolute + (tolerance.relative * size)
                                 : tolerance.relative * std::max(size, scale);
      if (error <= bound ||
          (forgives_a_step && std::abs(rank_of(dtype, got_bits) - rank_of(dtype, want_bits)) == 1))
        continue;
    }
    ++result.differing;
    const double excess = bound > 0 ? error / bound : error;
    if (excess > worst_excess) {
      worst_excess = excess;
      result.worst = i;
    }
  }
  return result;
}

void poison(std::span<std::byte> elements, DType dtype) {
  const std::uint64_t nan = from_double(dtype, std::numeric_limits<double>::quiet_NaN());
  for (std::size_t i = 0; i < elements.size() / size_of(dtype); ++i) {
    const std::uint64_t wanted = read_element(elements, dtype, i);
    std::uint64_t bits = (wanted ^ 0xA5A5A5A5A5A5A5A5) & all_ones(dtype);
    if (is_float(dtype))
      bits = std::isnan(to_double(dtype, wanted)) ? from_double(dtype, -777) : nan;
    write_element(elements, dtype, i, bits);
  }
}

}  // namespace iron::measure
