// NumPy's .npy files. In memory their items are always little-endian, and in C's order.
#pragma once

#include <span>

#include "support/mapped_file.h"
#include "support/npy/npy_header.h"

namespace iron::npy {

/// An array that was read from a file
class Array {
 public:
  /// Throws an `Error` that names the file, and what is wrong with it
  explicit Array(const Path& path);

  const Header& header() const { return header_; }
  std::span<const std::byte> bytes() const;

 private:
  MappedFile file_;
  Header header_;
  std::string_view stored_;
  std::string rearranged_;  // Unless the file has them as they are wanted.
};

/// Replace a file in one step, with these items. They are stored in C's order.
void write(const Path& path, Header header, std::span<const std::byte> items);

/// Return real numbers as elements of a dtype. Floats round. Throws an `Error` for a value that an
/// integer dtype cannot hold.
std::vector<std::byte> convert(std::span<const std::byte> items, const Type& from, DType to);

/// Return the nearest item that a type has to each element
std::vector<std::byte> convert_back(std::span<const std::byte> elements, std::size_t count,
                                    DType from, const Type& to);

}  // namespace iron::npy
