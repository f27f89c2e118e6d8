// Reading the codes of quantised weights, in kernels and in their tests.
#pragma once

#include <iron/kernels/quant.h>

#include <bit>
#include <utility>
#include <vector>

#include "plan/plan.h"

namespace iron::kernels {

/// Return code `k` of a word as a float
///
/// The code is placed in the mantissa of the power of two at which its lowest bit counts 1, and
/// that power is taken away. On a GPU this is several times as quick as converting an integer.
inline Value<f32> code_at(const Value<u32>& word, unsigned k, unsigned bits) {
  const unsigned half = k * bits / 16 * 16;
  const unsigned shift = (k * bits) - half;
  const auto power = static_cast<float>(1U << (23 - shift));
  const auto code = (word >> half) & (((1U << bits) - 1) << shift);
  return bit_cast<f32>(code | std::bit_cast<std::uint32_t>(power)) - power;
}

/// Add the launch that multiplies "codes" and "scales" by one row, "x", into "out"
void add_quantized_gemv(Plan& plan, const DeviceInfo& device, QuantFormat format);

#ifndef IRON_KERNELS_LIBRARY

/// Random codes and scales for weights of shape (rows, n). The padding is random too.
class RandomWeights {
 public:
  RandomWeights(std::size_t rows, std::size_t n, DType dt, QuantFormat format)
      : codes_(TestBuffer::random("codes", format.codes_shape({rows, n}).volume(), u32)),
        scales_(TestBuffer::random("scales", format.scales_shape({rows, n}).volume(), dt)),
        words_(codes_.values()),
        numbers_(scales_.values()),
        padded_(ceil_div(n, format.block) * format.block),
        format_(format) {}

  const TestBuffer& codes() const { return codes_; }
  const TestBuffer& scales() const { return scales_; }

  /// Return a weight as `scale * code` and its offset
  std::pair<double, double> operator()(std::size_t row, std::size_t column) const {
    const std::size_t place = (row * padded_) + column;
    const std::size_t bit = place * format_.bits;
    const auto code =
        (static_cast<std::uint32_t>(words_[bit / 32]) >> (bit % 32)) % (1U << format_.bits);
    const std::size_t block = place / format_.block;
    return {numbers_[2 * block] * code, numbers_[(2 * block) + 1]};
  }

 private:
  TestBuffer codes_;
  TestBuffer scales_;
  std::vector<double> words_;
  std::vector<double> numbers_;
  std::size_t padded_;
  QuantFormat format_;
};

#endif

}  // namespace iron::kernels
