// What the library's operations take: device memory with a shape.
#pragma once

#include <iron/device.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace iron::kernels {

/// The sizes of a tensor's axes, outermost first
///
/// Each constructor throws an `Error` for a negative size, or more elements than memory can hold.
class IRON_API Shape {
 public:
  static constexpr std::size_t max_rank = 8;

  /// Make the shape of a scalar, which has no axes and one element
  Shape() = default;

  /// Take sizes of any integer types, as in `{batch, rows, columns}`
  template <std::integral... Sizes>
  Shape(Sizes... sizes)
      : Shape(std::array<std::int64_t, sizeof...(Sizes)>{static_cast<std::int64_t>(sizes)...}) {}
  explicit Shape(std::span<const std::int64_t> sizes);

  int rank() const { return static_cast<int>(rank_); }

  /// Return the size of an axis, where -1 is the last. Throws an `Error` if there is no such axis.
  std::size_t operator[](int axis) const { return sizes_[place_of(axis)]; }

  /// Return the number of elements
  std::size_t volume() const;

  /// Return a copy in which an axis has another size
  Shape with(int axis, std::size_t size) const;

  /// Return a copy that lacks an axis
  Shape without(int axis) const;

  friend bool operator==(const Shape&, const Shape&) = default;

 private:
  std::size_t place_of(int axis) const;

  std::size_t rank_ = 0;
  std::array<std::size_t, max_rank> sizes_{};
};

/// Return "(4, 32, 128)"
IRON_API std::string to_string(const Shape& shape);

/// A dense, row-major tensor in device memory that someone else owns
///
/// ```cpp
/// const Buffer elements = Device::best().buffer(6, f32);
/// const kernels::TensorView matrix(elements, {2, 3});
/// const std::size_t columns = matrix.shape()[-1];
/// ```
class IRON_API TensorView {
 public:
  /// See a buffer as one axis. That also serves wherever an operation knows what shape it needs.
  TensorView(const BufferView& buffer) : buffer_(buffer), shape_(buffer.size()) {}

  /// Throws an `Error` unless the buffer has exactly as many elements as the shape
  TensorView(const BufferView& buffer, const Shape& shape);

  /// Refer to elements at `pointer`: a device pointer on `cuda`, and else a host one
  TensorView(void* pointer, const Shape& shape, DType dtype)
      : buffer_(pointer, shape.volume(), dtype), shape_(shape) {}

  const BufferView& buffer() const { return buffer_; }
  const Shape& shape() const { return shape_; }
  DType dtype() const { return buffer_.dtype(); }

 private:
  BufferView buffer_;
  Shape shape_;
};

}  // namespace iron::kernels
