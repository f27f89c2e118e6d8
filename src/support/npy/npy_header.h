// The header of NumPy's .npy format, versions 1 to 3.
#pragma once

#include <iron/dtype.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace iron::npy {

/// The type of an array's items
struct Type {
  std::string descr;  ///< As Python writes it, such as `'<f4'` or a list of fields
  char kind = 'V';    ///< NumPy's letter: b, i, u, f, c, or V for bytes and structs
  std::size_t bytes = 1;
  bool is_big_endian = false;

  /// Return NumPy's type for a dtype. One that it lacks, such as bf16, gets f32, i8 or u8.
  static Type of(DType dtype);

  /// Return the dtype of an item, or of each half of a complex one, if Iron has it
  std::optional<DType> dtype() const;

  /// Return "f32", "f64" or "bytes", for messages
  std::string name() const;

  bool is_raw() const { return kind == 'V'; }
};

struct Header {
  Type type;
  std::vector<std::size_t> shape;
  bool is_fortran_order = false;
  bool is_utf8 = false;  ///< Version 3's encoding of field names. The others' is Latin-1.

  std::size_t items() const;
};

/// Take the header off the front of a file's contents. Throws an `Error` that says what is wrong.
Header take_header(std::string_view& contents);

/// Return all of a file that comes before its items
std::string to_bytes(const Header& header);

}  // namespace iron::npy
