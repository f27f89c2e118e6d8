// Reading Python's numbers and arrays.
#pragma once

#include <iron/device.h>
#include <iron/error.h>
#include <nanobind/nanobind.h>

#include <array>
#include <optional>
#include <span>
#include <string>

#include "dlpack.h"

namespace iron::python {

namespace nb = nanobind;

inline constexpr int on_host = -1;

/// Why a value cannot be passed, as the end of a sentence that starts with its name
struct Refusal {
  std::string reason;
  bool is_cured_by_copy = false;
};

inline Error usage(const std::string& message) { return {Error::Kind::usage, message}; }

/// An array whose memory is borrowed. It must be destroyed while the GIL is held.
struct Array {
  static constexpr std::size_t max_rank = 16;

  void* data = nullptr;
  std::size_t size = 1;
  DType dtype = u8;
  int gpu = on_host;
  bool is_read_only = false;
  std::size_t rank = 0;
  std::array<std::int64_t, max_rank> sizes;
  std::array<std::int64_t, max_rank> strides;  ///< In elements. An axis of one element has 0.
  bool is_contiguous = true;

  void* stream = nullptr;  ///< Its library's current one
  /// Whether its library would not free it or read it until that stream has done its work
  bool is_stream_ordered = true;
  nb::object loan;  ///< What keeps the memory in place, besides the caller's reference

  std::span<const std::int64_t> shape() const { return {sizes.data(), rank}; }
  BufferView buffer() const { return {data, size, dtype}; }
};

/// Return false if this is no array. Throws a `Refusal` for one that a kernel would misread.
bool read_array(nb::handle object, Array& array);

/// Do the same more quickly, for an array that has just been made
bool read_new_array(nb::handle object, Array& array);

/// Like `read_array`, but take an array of any strides
bool read_strided_array(nb::handle object, Array& array);

/// Return nothing if this is no real number. Throws a `Refusal` for one past 64 bits.
std::optional<ConstValue> read_number(nb::handle object);

nb::object to_python(ConstValue number);

/// Return "of the type str", for a message
std::string kind_of(nb::handle object);

}  // namespace iron::python
