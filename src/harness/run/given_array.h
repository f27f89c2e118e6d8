// The arrays of `iron run`: where they come from, and how they are saved and compared.
#pragma once

#include <iron/device.h>

#include "harness/job/verdict.h"
#include "support/npy/npy.h"

namespace iron::runner {

/// A buffer, and the form in which it came
struct GivenArray {
  Buffer buffer;              ///< Of u8, if Iron has no dtype for its items
  npy::Header header;         ///< As it is to be saved
  bool is_raw = false;        ///< Bytes, which may stand for anything
  bool is_converted = false;  ///< Whether the buffer holds another type than the header says

  /// Return the dtype of its elements, or nothing for raw bytes and for a type that Metal lacks
  std::optional<DType> dtype() const;
};

/// Make an array from FILE.npy, DTYPE:FILE.npy, DTYPE:NUMBERS, raw:FILE, zeros:DTYPE:SHAPE or
/// random:DTYPE:SHAPE. The name seeds a random one. Throws an `Error` that says what is wrong.
GivenArray make_array(const std::string& name, const std::string& text, const Device& device);

/// Make an array for a kernel to fill, in which no element passes for the wanted one
GivenArray make_poisoned(const npy::Array& wanted, std::optional<DType> element,
                         const Device& device);

/// Write an array in the dtype and shape in which it came
void save(const GivenArray& array, const Path& path, const DeviceInfo& device);

/// What an array should hold after the launch
class Expectation {
 public:
  /// Throws an `Error` if the file can be compared with the array neither by value nor as its bytes
  Expectation(std::string name, const GivenArray& array, npy::Array wanted, const Path& path);

  void check(const measure::Tolerance& tolerance, const DeviceInfo& device, Verdict& verdict) const;

  /// Return why a wrong kernel could pass too, or ""
  std::string weakness(const measure::Tolerance& tolerance) const;

  const Buffer& buffer() const { return buffer_; }

 private:
  std::string name_;
  Buffer buffer_;
  npy::Array wanted_;
  DType dtype_;  // In which they are compared.
  bool by_value_;
};

}  // namespace iron::runner
