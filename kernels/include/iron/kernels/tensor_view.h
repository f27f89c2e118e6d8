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

/// For each axis, how many elements lie from one index to the next. One may be 0 or negative.
class IRON_API Strides {
 public:
  Strides() = default;

  /// Take strides of any integer types, as in `{1, rows}`
  template <std::integral... Steps>
  Strides(Steps... steps)
      : Strides(std::array<std::int64_t, sizeof...(Steps)>{static_cast<std::int64_t>(steps)...}) {}
  explicit Strides(std::span<const std::int64_t> steps);

  /// Return those of a dense, row-major tensor
  static Strides packed(const Shape& shape);

  int rank() const { return static_cast<int>(rank_); }

  /// Return the stride of an axis, where -1 is the last. Throws an `Error` if there is no such
  /// axis.
  std::int64_t operator[](int axis) const { return steps_[place_of(axis)]; }

  /// Return a copy in which an axis has another stride
  Strides with(int axis, std::int64_t stride) const;

  friend bool operator==(const Strides&, const Strides&) = default;

 private:
  std::size_t place_of(int axis) const;

  std::size_t rank_ = 0;
  std::array<std::int64_t, Shape::max_rank> steps_{};
};

/// Return "(4096, 128, 1)"
IRON_API std::string to_string(const Strides& strides);

/// A tensor in device memory that someone else owns. It is dense and row-major unless given
/// strides.
///
/// ```cpp
/// const Buffer elements = Device::best().buffer(6, f32);
/// const kernels::TensorView matrix(elements, {2, 3});
/// const std::size_t columns = matrix.shape()[-1];
/// const kernels::TensorView last_two = matrix.slice(-1, 1, 2).transpose(0, 1);
/// ```
class IRON_API TensorView {
 public:
  /// See a buffer as one axis. That also serves wherever an operation knows what shape it needs.
  TensorView(const BufferView& buffer) : TensorView(buffer.data(), buffer.size(), buffer.dtype()) {}

  /// Throws an `Error` unless the buffer has exactly as many elements as the shape
  TensorView(const BufferView& buffer, const Shape& shape);

  /// Refer to elements at `pointer`: a device pointer on `cuda`, and else a host one
  TensorView(void* pointer, const Shape& shape, DType dtype)
      : storage_(pointer, shape.volume(), dtype), shape_(shape), strides_(Strides::packed(shape)) {}

  /// Start at a buffer's element `first`. Throws an `Error` if the strides lead out of the buffer.
  TensorView(const BufferView& buffer, const Shape& shape, const Strides& strides,
             std::size_t first = 0);

  /// Refer to elements by their strides from `pointer`, which is that of the first
  TensorView(void* pointer, const Shape& shape, const Strides& strides, DType dtype);

  /// Return a view with two axes swapped. This and the next two copy nothing.
  TensorView transpose(int axis, int other) const;

  /// Return a view of `count` indices of an axis, `step` apart from `first` on
  TensorView slice(int axis, std::size_t first, std::size_t count, std::int64_t step = 1) const;

  /// Return a view that repeats this one along new leading axes, and along those of size 1
  TensorView broadcast_to(const Shape& shape) const;

  /// Return the elements as one axis. Throws an `Error` unless they are contiguous.
  const BufferView& buffer() const;

  /// Return the memory from the lowest element to the highest, with whatever lies between them
  const BufferView& storage() const { return storage_; }

  /// Return the address of the first element
  void* data() const;

  const Shape& shape() const { return shape_; }
  const Strides& strides() const { return strides_; }
  DType dtype() const { return storage_.dtype(); }

  /// Whether it is dense and row-major
  bool is_contiguous() const { return is_contiguous_; }

 private:
  BufferView storage_;
  Shape shape_;
  Strides strides_;
  std::size_t first_ = 0;  // In `storage_`
  bool is_contiguous_ = true;
};

}  // namespace iron::kernels
