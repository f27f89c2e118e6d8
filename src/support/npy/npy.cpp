#include "support/npy/npy.h"

#include <iron/const_value.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "support/errors.h"
#include "support/numbers.h"
#include "support/output_file.h"

namespace iron::npy {
namespace {

void swap_bytes(std::span<char> items, const Type& type) {
  const std::size_t width = type.kind == 'c' ? type.bytes / 2 : type.bytes;
  for (std::size_t at = 0; at < items.size(); at += width)
    std::ranges::reverse(items.subspan(at, width));
}

std::string in_c_order(std::string_view items, const Header& header) {
  const std::size_t item = header.type.bytes;
  std::vector<std::size_t> strides{item};
  for (const std::size_t length : header.shape) strides.push_back(strides.back() * length);

  std::string ordered(items.size(), '\0');
  std::vector<std::size_t> index(header.shape.size());
  for (std::size_t to = 0, from = 0; to < ordered.size(); to += item) {
    std::memcpy(&ordered[to], &items[from], item);
    for (std::size_t axis = index.size(); axis-- > 0;) {
      from += strides[axis];
      if (++index[axis] < header.shape[axis]) break;
      from -= strides[axis + 1];
      index[axis] = 0;
    }
  }
  return ordered;
}

// No dtype stands for a double.
ConstValue value_at(std::span<const std::byte> items, std::optional<DType> dtype,
                    std::size_t index) {
  const std::uint64_t bits = read_element(items, dtype.value_or(u64), index);
  if (!dtype) return std::bit_cast<double>(bits);
  if (is_float(*dtype)) return to_double(*dtype, bits);
  return is_signed_integer(*dtype) ? ConstValue(sign_extend(*dtype, bits)) : ConstValue(bits);
}

std::uint64_t nearest(const ConstValue& value, DType dtype) {
  return value.fits(dtype) ? value.bits(dtype) : from_double(dtype, value.to_double());
}

}  // namespace

Array::Array(const Path& path) : file_(path), stored_(file_.contents()) {
  try {
    header_ = take_header(stored_);
  } catch (const Error& error) {
    throw usage_error("cannot read {}: {}", path.string(), error.what());
  }
  if (header_.is_fortran_order) {
    rearranged_ = in_c_order(stored_, header_);
  } else if (header_.type.is_big_endian) {
    rearranged_ = stored_;
  }
  if (header_.type.is_big_endian) swap_bytes(rearranged_, header_.type);
}

std::span<const std::byte> Array::bytes() const {
  return std::as_bytes(std::span<const char>(rearranged_.empty() ? stored_ : rearranged_));
}

void write(const Path& path, Header header, std::span<const std::byte> items) {
  header.is_fortran_order = false;
  const std::string_view bytes(reinterpret_cast<const char*>(items.data()), items.size());
  std::string swapped(header.type.is_big_endian ? bytes : "");
  swap_bytes(swapped, header.type);
  save_output(path, FileKind::array, to_bytes(header), swapped.empty() ? bytes : swapped);
}

std::vector<std::byte> convert(std::span<const std::byte> items, const Type& from, DType to) {
  if (from.is_raw() || from.kind == 'c')
    throw usage_error("{} cannot be converted to {}", from.name(), to_string(to));
  const std::optional<DType> stored = from.dtype();
  const std::size_t count = items.size() / from.bytes;
  std::vector<std::byte> elements(checked_bytes(count, to));
  for (std::size_t i = 0; i < count; ++i) {
    const ConstValue value = value_at(items, stored, i);
    const std::uint64_t bits = nearest(value, to);
    const bool is_whole = value.is_floating() && to_double(to, bits) == value.to_double();
    if (!value.fits(to) && !is_whole)
      throw usage_error("element {} is {}, which {} cannot hold", i, value.to_string(),
                        to_string(to));
    write_element(elements, to, i, bits);
  }
  return elements;
}

std::vector<std::byte> convert_back(std::span<const std::byte> elements, std::size_t count,
                                    DType from, const Type& to) {
  std::vector<std::byte> items(count * to.bytes);
  const std::optional<DType> stored = to.dtype();
  for (std::size_t i = 0; i < count; ++i) {
    const ConstValue value = value_at(elements, from, i);
    write_element(
        items, stored.value_or(u64), i,
        stored ? nearest(value, *stored) : std::bit_cast<std::uint64_t>(value.to_double()));
  }
  return items;
}

}  // namespace iron::npy
