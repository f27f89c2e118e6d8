// Where the elements of a call's tensors lie, apart from their addresses.
#pragma once

#include <iron/kernels/tensor_view.h>

#include <optional>
#include <string>
#include <vector>

namespace iron::kernels {

/// A tensor's shape and strides
struct Layout {
  Shape shape;
  Strides strides;

  static Layout packed(const Shape& shape) { return {shape, Strides::packed(shape)}; }
  static Layout of(const TensorView& tensor) { return {tensor.shape(), tensor.strides()}; }

  bool is_packed() const;

  /// Return the distance from the lowest element to the first, which negative strides make
  std::size_t first() const;

  /// Return the distance from the lowest element to one past the highest
  std::size_t span() const;

  /// Whether the strides make sure that no two indices are one element
  bool has_distinct_elements() const;

  Layout transposed(int axis, int other) const;

  /// Repeat it to fill a shape, or throw an `Error` if it does not broadcast to that
  Layout broadcast_to(const Shape& whole) const;

  /// Return the one stride that walks the axes before the last `inner`, if there is one and
  /// kernels can index the tensor with a `u32`. It is 0 if those axes have one element.
  std::optional<std::size_t> outer_stride(int inner) const;

  /// Return a stride that `outer_stride` has vouched for. An axis of one element gets `otherwise`.
  std::size_t stride_or(int axis, std::size_t otherwise) const {
    return shape[axis] == 1 ? otherwise : static_cast<std::size_t>(strides[axis]);
  }
};

/// Return the shape that both broadcast to, as in NumPy
std::optional<Shape> broadcast_shape(const Shape& a, const Shape& b);

/// Whether each row is contiguous, and one stride leads from row to row
bool has_even_rows(const Layout& layout);

/// Whether the last two axes can be a `View`, and one stride walks those before the last `inner`
bool has_matrices(const Layout& layout, int inner);

/// What two tensors have in common
enum class Overlap : std::uint8_t {
  none,
  same,         ///< Each element, in the same place
  interleaved,  ///< No element, though one has some between the other's
  partial,      ///< Perhaps any
};

/// What is not plain about a call's tensors. Those that it does not name are packed and apart.
struct Layouts {
  struct Strided {
    std::string name;
    Layout layout;
  };
  struct Pair {
    std::string name;
    std::string other;
    Overlap overlap = Overlap::same;
  };

  std::vector<Strided> strided = {};
  std::vector<Pair> pairs = {};
};

}  // namespace iron::kernels
