#pragma once

#include <iron/detail/api.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace iron {

/// The type of one element
enum class DType : std::uint8_t { f32, f16, bf16, i8, u8, i16, u16, i32, u32, i64, u64, boolean };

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

constexpr bool is_float(DType dtype) { return dtype == f32 || dtype == f16 || dtype == bf16; }
constexpr bool is_integer(DType dtype) { return !is_float(dtype) && dtype != boolean; }
constexpr bool is_signed_integer(DType dtype) {
  return dtype == i8 || dtype == i16 || dtype == i32 || dtype == i64;
}

/// Return the bytes that one element takes in memory
constexpr std::size_t size_of(DType dtype) {
  if (dtype == i64 || dtype == u64) return 8;
  if (dtype == f32 || dtype == i32 || dtype == u32) return 4;
  return dtype == i8 || dtype == u8 || dtype == boolean ? 1 : 2;
}

/// Return the name of a dtype, such as "bf16"
IRON_API std::string_view to_string(DType dtype);

/// Return the dtype with this name, or throw an `Error` that lists the names
IRON_API DType parse_dtype(std::string_view name);

}  // namespace iron
