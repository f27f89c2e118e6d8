// The bit patterns of Iron's dtypes. A pattern is kept in the low bits of a 64-bit word.
#pragma once

#include <iron/dtype.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace iron {

constexpr unsigned bit_width(DType dtype) {
  return dtype == boolean ? 1 : 8 * static_cast<unsigned>(size_of(dtype));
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
  if (size_of(dtype) == 8) return u64;
  if (size_of(dtype) == 4) return u32;
  return size_of(dtype) == 2 ? u16 : u8;
}

/// Floats round to nearest even. Integers truncate and saturate, with NaN as zero.
std::uint64_t from_double(DType dtype, double value);

double to_double(DType dtype, std::uint64_t bits);

/// Return the shortest decimal that reads back as the same value
std::string number_text(DType dtype, std::uint64_t bits);

std::uint64_t read_element(std::span<const std::byte> elements, DType dtype, std::size_t index);
void write_element(std::span<std::byte> elements, DType dtype, std::size_t index,
                   std::uint64_t bits);

/// Return the bytes of `length` elements, or throw an `Error` if no machine could hold them
std::size_t checked_bytes(std::size_t length, DType dtype);

/// Encode values as elements. Throws an `Error` for one that an integer dtype cannot hold.
std::vector<std::uint8_t> encode_values(const std::vector<double>& values, DType dtype);
std::vector<double> decode_values(std::span<const std::byte> elements, DType dtype);

}  // namespace iron
