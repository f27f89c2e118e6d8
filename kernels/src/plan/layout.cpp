#include "plan/layout.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "plan/plan.h"

namespace iron::kernels {

bool Layout::is_packed() const {
  std::size_t inside = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && std::cmp_not_equal(strides[axis], inside)) return shape.volume() == 0;
    inside *= shape[axis];
  }
  return true;
}

std::size_t Layout::first() const {
  std::size_t distance = 0;
  for (int axis = 0; axis < shape.rank() && shape.volume() > 0; ++axis) {
    if (strides[axis] < 0) distance += (shape[axis] - 1) * static_cast<std::size_t>(-strides[axis]);
  }
  return distance;
}

std::size_t Layout::span() const {
  if (shape.volume() == 0) return 0;
  std::size_t distance = 1;
  for (int axis = 0; axis < shape.rank(); ++axis)
    distance += (shape[axis] - 1) * static_cast<std::size_t>(std::abs(strides[axis]));
  return distance;
}

bool Layout::has_distinct_elements() const {
  if (shape.volume() == 0) return true;
  std::vector<std::pair<std::size_t, std::size_t>> axes;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] > 1) axes.emplace_back(std::abs(strides[axis]), shape[axis]);
  }
  std::ranges::sort(axes);
  std::size_t reach = 0;
  for (const auto& [stride, size] : axes) {
    if (stride <= reach) return false;
    reach += (size - 1) * stride;
  }
  return true;
}

Layout Layout::transposed(int axis, int other) const {
  return {shape.with(axis, 1).with(other, shape[axis]).with(axis, shape[other]),
          strides.with(axis, strides[other]).with(other, strides[axis])};
}

Layout Layout::broadcast_to(const Shape& whole) const {
  if (broadcast_shape(shape, whole) != whole)
    refuse("the shape " + to_string(shape) + " does not broadcast to " + to_string(whole));
  Strides repeated = Strides::packed(whole);
  for (int axis = -whole.rank(); axis < 0; ++axis) {
    const bool is_own = axis >= -shape.rank() && shape[axis] == whole[axis];
    repeated = repeated.with(axis, is_own ? strides[axis] : 0);
  }
  return {whole, repeated};
}

std::optional<std::size_t> Layout::outer_stride(int inner) const {
  if (first() > 0 || span() > max_grid_size) return std::nullopt;
  std::size_t stride = 0;
  std::size_t inside = 1;
  for (int axis = shape.rank() - inner - 1; axis >= 0; --axis) {
    if (inside == 1) stride = stride_or(axis, 0);
    if (stride_or(axis, stride * inside) != stride * inside) return std::nullopt;
    inside *= shape[axis];
  }
  return stride;
}

std::optional<Shape> broadcast_shape(const Shape& a, const Shape& b) {
  if (a.rank() < b.rank()) return broadcast_shape(b, a);
  Shape both = a;
  for (int axis = -b.rank(); axis < 0; ++axis) {
    if (b[axis] == a[axis] || b[axis] == 1) continue;
    if (a[axis] != 1) return std::nullopt;
    both = both.with(axis, b[axis]);
  }
  return both;
}

bool has_even_rows(const Layout& layout) {
  return layout.outer_stride(1) && layout.stride_or(-1, 1) == 1;
}

bool has_matrices(const Layout& layout, int inner) {
  if (!layout.outer_stride(inner) || layout.stride_or(-1, 1) != 1) return false;
  const std::size_t stride = layout.stride_or(-2, layout.shape[-1]);
  return stride >= layout.shape[-1] && std::in_range<std::int32_t>(stride);
}

}  // namespace iron::kernels
