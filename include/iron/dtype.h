#pragma once

#include <iron/detail/api.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace iron {

/// The type of one element. Elements of 4 bits lie two to a byte, the first in the low half.
enum class DType : std::uint8_t {
  f32,
  f16,
  bf16,
  i8,
  u8,
  i16,
  u16,
  i32,
  u32,
  i64,
  u64,
  boolean,
  f8e4m3,  ///< Up to 448, with NaN and no infinity: PyTorch's `float8_e4m3fn`
  f8e5m2,  ///< Up to 57,344, with NaN and infinities
  i4,
  u4,
  f4e2m1,  ///< 0, 0.5, 1, 1.5, 2, 3, 4 and 6, with either sign
  f64,     ///< Only for Triton kernels: the DSL and `parse_dtype` do not take it
};

inline constexpr DType f32 = DType::f32;
inline constexpr DType f16 = DType::f16;
inline constexpr DType bf16 = DType::bf16;
inline constexpr DType i8 = DType::i8;
inline constexpr DType u8 = DType::u8;
inline constexpr DType i16 = DType::i16;
inline constexpr DType u16 = DType::u16;
inline constexpr DType i32 = DType::i32;
inline constexpr DType u32 = DType::u32;
inline constexpr DType i64 = DType::i64;
inline constexpr DType u64 = DType::u64;
inline constexpr DType boolean = DType::boolean;
inline constexpr DType f8e4m3 = DType::f8e4m3;
inline constexpr DType f8e5m2 = DType::f8e5m2;
inline constexpr DType i4 = DType::i4;
inline constexpr DType u4 = DType::u4;
inline constexpr DType f4e2m1 = DType::f4e2m1;

namespace detail {

struct DTypeRow {
  enum Kind : std::uint8_t { floating, signed_integer, unsigned_integer, truth };

  const char* name;
  Kind kind;
  std::uint8_t bits;               ///< In memory
  std::uint8_t fraction_bits = 0;  ///< Of a float
};

/// A row for each `DType`, in its order
inline constexpr DTypeRow dtype_table[] = {  // NOLINT(modernize-avoid-c-arrays): <array> is heavy
    {"f32", DTypeRow::floating, 32, 23},     {"f16", DTypeRow::floating, 16, 10},
    {"bf16", DTypeRow::floating, 16, 7},     {"i8", DTypeRow::signed_integer, 8},
    {"u8", DTypeRow::unsigned_integer, 8},   {"i16", DTypeRow::signed_integer, 16},
    {"u16", DTypeRow::unsigned_integer, 16}, {"i32", DTypeRow::signed_integer, 32},
    {"u32", DTypeRow::unsigned_integer, 32}, {"i64", DTypeRow::signed_integer, 64},
    {"u64", DTypeRow::unsigned_integer, 64}, {"boolean", DTypeRow::truth, 8},
    {"f8e4m3", DTypeRow::floating, 8, 3},    {"f8e5m2", DTypeRow::floating, 8, 2},
    {"i4", DTypeRow::signed_integer, 4},     {"u4", DTypeRow::unsigned_integer, 4},
    {"f4e2m1", DTypeRow::floating, 4, 1},    {"f64", DTypeRow::floating, 64, 52}};

constexpr const DTypeRow& row_of(DType dtype) { return dtype_table[static_cast<int>(dtype)]; }

}  // namespace detail

constexpr bool is_float(DType dtype) {
  return detail::row_of(dtype).kind == detail::DTypeRow::floating;
}
constexpr bool is_integer(DType dtype) { return !is_float(dtype) && dtype != boolean; }
constexpr bool is_signed_integer(DType dtype) {
  return detail::row_of(dtype).kind == detail::DTypeRow::signed_integer;
}

/// Return the bits that one element takes in memory. A boolean takes 8.
constexpr unsigned bits_of(DType dtype) { return detail::row_of(dtype).bits; }

/// Return the bytes that `count` elements take in memory. Half a byte is rounded up.
constexpr std::size_t size_of(DType dtype, std::size_t count) {
  return bits_of(dtype) < 8 ? (count / 2) + (count % 2) : count * (bits_of(dtype) / 8);
}

/// Return the bytes that one element takes in memory by itself
constexpr std::size_t size_of(DType dtype) { return (bits_of(dtype) + 7) / 8; }

/// Return the name of a dtype, such as "bf16"
IRON_API std::string_view to_string(DType dtype);

/// Return the dtype with this name, or throw an `Error` that lists the names
IRON_API DType parse_dtype(std::string_view name);

}  // namespace iron
