#include <iron/error.h>
#include <iron/kernels/tensor_view.h>

#include <algorithm>

#include "plan/plan.h"

namespace iron::kernels {
namespace {

// The bytes of this many of the widest elements still fit a `std::ptrdiff_t`.
constexpr std::size_t max_volume = std::size_t{1} << 59;

// Sizes of zero are passed over, so that the product of any of the axes is in range too.
void check_volume(const Shape& shape) {
  std::size_t volume = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const std::size_t size = std::max<std::size_t>(shape[axis], 1);
    if (size > max_volume / volume) refuse("the shape " + to_string(shape) + " is too large");
    volume *= size;
  }
}

}  // namespace

Shape::Shape(std::span<const std::int64_t> sizes) {
  if (sizes.size() > max_rank) {
    refuse("a shape has at most " + std::to_string(max_rank) + " axes, and this one has " +
           std::to_string(sizes.size()));
  }
  for (const std::int64_t size : sizes) {
    if (size < 0) refuse("a shape cannot have a size of " + std::to_string(size));
    sizes_[rank_++] = static_cast<std::size_t>(size);
  }
  check_volume(*this);
}

std::size_t Shape::place_of(int axis) const {
  if (axis < -rank() || axis >= rank())
    refuse("the shape " + to_string(*this) + " has no axis " + std::to_string(axis));
  return static_cast<std::size_t>(axis < 0 ? axis + rank() : axis);
}

std::size_t Shape::volume() const {
  std::size_t volume = 1;
  for (std::size_t place = 0; place < rank_; ++place) volume *= sizes_[place];
  return volume;
}

Shape Shape::with(int axis, std::size_t size) const {
  Shape changed = *this;
  changed.sizes_[place_of(axis)] = size;
  check_volume(changed);
  return changed;
}

Shape Shape::without(int axis) const {
  const std::size_t dropped = place_of(axis);
  Shape rest;
  for (std::size_t place = 0; place < rank_; ++place) {
    if (place != dropped) rest.sizes_[rest.rank_++] = sizes_[place];
  }
  return rest;
}

std::string to_string(const Shape& shape) {
  std::string text = "(";
  for (int axis = 0; axis < shape.rank(); ++axis)
    text.append(axis > 0 ? ", " : "").append(std::to_string(shape[axis]));
  return text + ")";
}

TensorView::TensorView(const BufferView& buffer, const Shape& shape)
    : buffer_(buffer), shape_(shape) {
  if (buffer.size() == shape.volume()) return;
  refuse("the shape " + to_string(shape) + " has " + std::to_string(shape.volume()) +
         " elements, and its buffer has " + std::to_string(buffer.size()));
}

}  // namespace iron::kernels
