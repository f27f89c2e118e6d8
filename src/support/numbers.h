// The bit patterns of Iron's dtypes. A pattern is kept in the low bits of a 64-bit word.
#pragma once

#include <iron/dtype.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace iron {

/// No public header has this name, which a program may have given to `double`
inline constexpr DType f64 = DType::f64;

/// Return the dtype with this name. Unlike `parse_dtype`, this knows f64.
std::optional<DType> find_dtype(std::string_view name);

/// Return the bits of a value, of which a boolean has one
constexpr unsigned bit_width(DType dtype) { return dtype == boolean ? 1 : bits_of(dtype); }

/// Do two elements share a byte?
constexpr bool is_packed(DType dtype) { return bits_of(dtype) < 8; }

/// Is it f16 or bf16?
constexpr bool is_half(DType dtype) { return is_float(dtype) && bits_of(dtype) == 16; }

constexpr bool is_fp8(DType dtype) { return is_float(dtype) && bits_of(dtype) == 8; }

/// Is it fp8 or fp4? A conversion to one saturates at its greatest finite value.
constexpr bool is_minifloat(DType dtype) { return is_float(dtype) && bits_of(dtype) <= 8; }

/// How a float lays out its bits: a sign, an exponent and a fraction
struct FloatFormat {
  unsigned fraction_bits;
  int bias;
  std::uint64_t highest;  ///< The pattern of the greatest finite value
  bool has_infinity;      ///< If so, it follows `highest`. Any further patterns are NaN.
};

constexpr FloatFormat float_format(DType dtype) {
  const unsigned fraction_bits = detail::row_of(dtype).fraction_bits;
  const int bias = (1 << (bits_of(dtype) - fraction_bits - 2)) - 1;
  if (dtype == f8e4m3) return {fraction_bits, bias, 0x7E, false};
  if (dtype == f4e2m1) return {fraction_bits, bias, 7, false};
  return {fraction_bits, bias, (static_cast<std::uint64_t>((2 * bias) + 1) << fraction_bits) - 1,
          true};
}

constexpr std::uint64_t all_ones(DType dtype) {
  return ~std::uint64_t{0} >> (64 - bit_width(dtype));
}

constexpr std::uint64_t sign_bit(DType dtype) { return std::uint64_t{1} << (bit_width(dtype) - 1); }

/// Read a pattern as two's complement
constexpr std::int64_t sign_extend(DType dtype, std::uint64_t bits) {
  return static_cast<std::int64_t>((bits ^ sign_bit(dtype)) - sign_bit(dtype));
}

constexpr std::uint64_t lowest_integer(DType dtype) {
  return is_signed_integer(dtype) ? sign_bit(dtype) : 0;
}

constexpr std::uint64_t highest_integer(DType dtype) {
  return is_signed_integer(dtype) ? sign_bit(dtype) - 1 : all_ones(dtype);
}

/// Return the unsigned dtype of the same size
constexpr DType unsigned_dtype(DType dtype) {
  if (is_packed(dtype)) return u4;
  if (size_of(dtype) == 8) return u64;
  if (size_of(dtype) == 4) return u32;
  return size_of(dtype) == 2 ? u16 : u8;
}

/// Floats round to nearest even. Minifloats saturate, with NaN as all ones but the sign. Integers
/// truncate and saturate, with NaN as zero.
std::uint64_t from_double(DType dtype, double value);

double to_double(DType dtype, std::uint64_t bits);

/// Return the shortest decimal that reads back as the same value
std::string number_text(DType dtype, std::uint64_t bits);

std::uint64_t read_element(std::span<const std::byte> elements, DType dtype, std::size_t index);
void write_element(std::span<std::byte> elements, DType dtype, std::size_t index,
                   std::uint64_t bits);

/// Return how many elements fit in some bytes, counting the padding after an odd number of packed
/// ones
constexpr std::size_t elements_in(std::size_t bytes, DType dtype) {
  return 8 * bytes / bits_of(dtype);
}

/// Return the bytes of `length` elements, or throw an `Error` if no machine could hold them
std::size_t checked_bytes(std::size_t length, DType dtype);

/// Encode values as elements. Throws an `Error` for one that an integer dtype cannot hold.
std::vector<std::uint8_t> encode_values(const std::vector<double>& values, DType dtype);
std::vector<double> decode_values(std::span<const std::byte> elements, DType dtype);

}  // namespace iron
