#include "support/numbers.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "support/errors.h"

namespace iron {
namespace {

static_assert(std::endian::native == std::endian::little, "elements are copied as low bytes");

// Rounds the double's own bits, because going through float would round twice.
std::uint64_t encode_narrow(DType dtype, double value) {
  const FloatFormat format = float_format(dtype);
  const auto fraction_bits = static_cast<int>(format.fraction_bits);
  const std::uint64_t limit = is_minifloat(dtype) ? format.highest : format.highest + 1;
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const std::uint64_t sign = (bits >> 63) * sign_bit(dtype);
  if (std::isnan(value))
    return is_minifloat(dtype) ? sign_bit(dtype) - 1 : sign | limit | (1U << (fraction_bits - 1));

  const int exponent = static_cast<int>((bits >> 52) & 0x7FF) - 1023 + format.bias;
  const int dropped = 52 - fraction_bits + std::max(0, 1 - exponent);
  if (dropped > 53) return sign;
  const std::uint64_t significand = (bits & ((1ULL << 52) - 1)) | (1ULL << 52);
  const std::uint64_t odd = (significand >> dropped) & 1;
  const std::uint64_t rounded = (significand + (1ULL << (dropped - 1)) - 1 + odd) >> dropped;
  // The significand's leading one, or a carry out of it, adds to the exponent field.
  const auto field = static_cast<std::uint64_t>(std::max(0, exponent - 1)) << format.fraction_bits;
  return sign | std::min(field + rounded, limit);
}

double decode_narrow(DType dtype, std::uint64_t bits) {
  const FloatFormat format = float_format(dtype);
  const std::uint64_t magnitude = bits & (sign_bit(dtype) - 1);
  // Random signs defeat a branch.
  const double sign = 1 - static_cast<double>((bits >> (bits_of(dtype) - 2)) & 2);
  if (magnitude > format.highest) {
    return format.has_infinity && magnitude == format.highest + 1
               ? sign * std::numeric_limits<double>::infinity()
               : std::numeric_limits<double>::quiet_NaN();
  }
  const int exponent = std::max(1, static_cast<int>(magnitude >> format.fraction_bits));
  const auto significand =
      magnitude - (static_cast<std::uint64_t>(exponent - 1) << format.fraction_bits);
  const int field = 1023 + exponent - format.bias - static_cast<int>(format.fraction_bits);
  return sign * static_cast<double>(significand) *
         std::bit_cast<double>(static_cast<std::uint64_t>(field) << 52);
}

}  // namespace

std::string_view to_string(DType dtype) { return detail::row_of(dtype).name; }

std::optional<DType> find_dtype(std::string_view name) {
  for (std::size_t k = 0; k < std::size(detail::dtype_table); ++k) {
    if (to_string(static_cast<DType>(k)) == name) return static_cast<DType>(k);
  }
  return std::nullopt;
}

DType parse_dtype(std::string_view name) {
  if (const auto dtype = find_dtype(name); dtype && dtype != f64) return *dtype;
  std::vector<std::string> names;
  for (const detail::DTypeRow& row : detail::dtype_table) {
    if (row.name != to_string(f64)) names.emplace_back(row.name);
  }
  throw usage_error("unknown dtype '{}': the dtypes are {}", name, join(names));
}

std::uint64_t from_double(DType dtype, double value) {
  if (dtype == f64) return std::bit_cast<std::uint64_t>(value);
  if (dtype == f32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (is_float(dtype)) return encode_narrow(dtype, value);
  if (dtype == boolean) return value != 0 ? 1 : 0;
  if (std::isnan(value)) return 0;
  if (value <= to_double(dtype, lowest_integer(dtype))) return lowest_integer(dtype);
  if (value >= to_double(dtype, highest_integer(dtype))) return highest_integer(dtype);
  if (value >= 0) return static_cast<std::uint64_t>(value);
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(value)) & all_ones(dtype);
}

double to_double(DType dtype, std::uint64_t bits) {
  if (dtype == f64) return std::bit_cast<double>(bits);
  if (dtype == f32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (is_float(dtype)) return decode_narrow(dtype, bits);
  if (is_signed_integer(dtype)) return static_cast<double>(sign_extend(dtype, bits));
  return static_cast<double>(bits);
}

std::string number_text(DType dtype, std::uint64_t bits) {
  if (dtype == boolean) return bits != 0 ? "true" : "false";
  if (dtype == f64) return formatted("{}", to_double(dtype, bits));
  if (is_float(dtype)) return formatted("{}", static_cast<float>(to_double(dtype, bits)));
  return is_signed_integer(dtype) ? formatted("{}", sign_extend(dtype, bits))
                                  : formatted("{}", bits);
}

std::uint64_t read_element(std::span<const std::byte> elements, DType dtype, std::size_t index) {
  if (is_packed(dtype))
    return std::to_integer<unsigned>(elements[index / 2] >> (4 * (index % 2))) & 15U;
  const std::byte* element = &elements[index * size_of(dtype)];
  const auto read = [element](auto word) -> std::uint64_t {
    std::memcpy(&word, element, sizeof word);
    return word;
  };
  switch (size_of(dtype)) {
    case 1:
      return dtype == boolean ? std::min<std::uint64_t>(read(std::uint8_t{}), 1)
                              : read(std::uint8_t{});
    case 2: return read(std::uint16_t{});
    case 4: return read(std::uint32_t{});
    default: return read(std::uint64_t{});
  }
}

void write_element(std::span<std::byte> elements, DType dtype, std::size_t index,
                   std::uint64_t bits) {
  if (is_packed(dtype)) {
    const std::size_t shift = 4 * (index % 2);
    std::byte& pair = elements[index / 2];
    pair = (pair & ~(std::byte{15} << shift)) | (static_cast<std::byte>(bits & 15) << shift);
    return;
  }
  std::byte* element = &elements[index * size_of(dtype)];
  switch (size_of(dtype)) {  // Constant sizes make each copy one instruction.
    case 1: std::memcpy(element, &bits, 1); break;
    case 2: std::memcpy(element, &bits, 2); break;
    case 4: std::memcpy(element, &bits, 4); break;
    default: std::memcpy(element, &bits, 8);
  }
}

std::size_t checked_bytes(std::size_t length, DType dtype) {
  constexpr std::size_t limit = std::size_t{1} << 40;
  if (length > 8 * limit / bits_of(dtype)) {
    throw usage_error("a buffer of {} {} elements is past the limit of 1 TiB", length,
                      to_string(dtype));
  }
  return size_of(dtype, length);
}

std::vector<std::uint8_t> encode_values(const std::vector<double>& values, DType dtype) {
  std::vector<std::uint8_t> bytes(size_of(dtype, values.size()));
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::uint64_t bits = from_double(dtype, values[i]);
    if (!is_float(dtype) && to_double(dtype, bits) != values[i]) {
      throw usage_error("element {} is {}, which {} cannot hold", i, values[i], to_string(dtype));
    }
    write_element(std::as_writable_bytes(std::span(bytes)), dtype, i, bits);
  }
  return bytes;
}

std::vector<double> decode_values(std::span<const std::byte> elements, DType dtype) {
  std::vector<double> values(elements_in(elements.size(), dtype));
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = to_double(dtype, read_element(elements, dtype, i));
  }
  return values;
}

}  // namespace iron
