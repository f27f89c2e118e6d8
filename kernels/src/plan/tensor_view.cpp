#include <iron/error.h>
#include <iron/kernels/tensor_view.h>

#include <algorithm>
#include <bit>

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

template <class Axes>
std::string listed(const Axes& axes) {
  std::string text = "(";
  for (int axis = 0; axis < axes.rank(); ++axis)
    text.append(axis > 0 ? ", " : "").append(std::to_string(axes[axis]));
  return text + ")";
}

void check_strides(const Shape& shape, const Strides& strides) {
  const auto refuse_for = [&](const char* reason) {
    refuse("the strides " + to_string(strides) + reason + to_string(shape));
  };
  if (strides.rank() != shape.rank()) refuse_for(" are not one for each axis of ");
  constexpr auto limit = static_cast<std::int64_t>(max_volume / Shape::max_rank);
  for (int axis = 0; axis < shape.rank() && shape.volume() > 0; ++axis) {
    const std::int64_t most = limit / static_cast<std::int64_t>(shape[axis]);
    if (strides[axis] > most || strides[axis] < -most) refuse_for(" are too large for the shape ");
  }
}

// A device's pointers are only numbers here, and a null one is refused later.
void* moved(void* pointer, std::int64_t elements, DType dtype) {
  return std::bit_cast<void*>(std::bit_cast<std::uintptr_t>(pointer) +
                              (static_cast<std::uintptr_t>(elements) * size_of(dtype)));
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

std::string to_string(const Shape& shape) { return listed(shape); }

Strides::Strides(std::span<const std::int64_t> steps) : rank_(steps.size()) {
  if (rank_ > Shape::max_rank) {
    refuse("a tensor has at most " + std::to_string(Shape::max_rank) +
           " strides, and this one has " + std::to_string(rank_));
  }
  std::ranges::copy(steps, steps_.begin());
}

Strides Strides::packed(const Shape& shape) {
  Strides strides;
  strides.rank_ = static_cast<std::size_t>(shape.rank());
  std::size_t inside = 1;
  for (std::size_t place = strides.rank_; place-- > 0;) {
    strides.steps_[place] = static_cast<std::int64_t>(inside);
    inside *= shape[static_cast<int>(place)];
  }
  return strides;
}

std::size_t Strides::place_of(int axis) const {
  if (axis < -rank() || axis >= rank())
    refuse("the strides " + to_string(*this) + " have no axis " + std::to_string(axis));
  return static_cast<std::size_t>(axis < 0 ? axis + rank() : axis);
}

Strides Strides::with(int axis, std::int64_t stride) const {
  Strides changed = *this;
  changed.steps_[place_of(axis)] = stride;
  return changed;
}

std::string to_string(const Strides& strides) { return listed(strides); }

TensorView::TensorView(void* pointer, const Shape& shape, const Strides& strides, DType dtype)
    : storage_(pointer, 0, dtype), shape_(shape), strides_(strides) {
  check_strides(shape, strides);
  const Layout layout{shape, strides};
  first_ = layout.first();
  is_contiguous_ = layout.is_packed();
  storage_ = {moved(pointer, -static_cast<std::int64_t>(first_), dtype), layout.span(), dtype};
}

TensorView::TensorView(const BufferView& buffer, const Shape& shape, const Strides& strides,
                       std::size_t first)
    : TensorView(moved(buffer.data(), static_cast<std::int64_t>(first), buffer.dtype()), shape,
                 strides, buffer.dtype()) {
  if (first >= first_ && first <= buffer.size() &&
      storage_.size() <= buffer.size() - (first - first_))
    return;
  refuse("the shape " + to_string(shape) + " with the strides " + to_string(strides) +
         ", from element " + std::to_string(first) + ", leads out of a buffer of " +
         std::to_string(buffer.size()));
}

TensorView TensorView::transpose(int axis, int other) const {
  const Layout swapped = Layout::of(*this).transposed(axis, other);
  return {data(), swapped.shape, swapped.strides, dtype()};
}

TensorView TensorView::slice(int axis, std::size_t first, std::size_t count,
                             std::int64_t step) const {
  const std::size_t size = shape_[axis];
  const auto forwards = static_cast<std::size_t>(step);
  const std::size_t length = step < 0 ? 0 - forwards : forwards;
  const std::size_t room = step < 0 ? first : size - 1 - first;
  if (step == 0 || (count == 0 ? first > size : first >= size || count - 1 > room / length)) {
    refuse("axis " + std::to_string(axis) + " of " + to_string(shape_) + " has no slice of " +
           std::to_string(count) + " from " + std::to_string(first) + " in steps of " +
           std::to_string(step));
  }
  if (count == 0 || shape_.volume() == 0) return {data(), shape_.with(axis, count), dtype()};
  return {moved(data(), static_cast<std::int64_t>(first) * strides_[axis], dtype()),
          shape_.with(axis, count), strides_.with(axis, strides_[axis] * (count > 1 ? step : 1)),
          dtype()};
}

TensorView TensorView::broadcast_to(const Shape& shape) const {
  return {data(), shape, Layout::of(*this).broadcast_to(shape).strides, dtype()};
}

const BufferView& TensorView::buffer() const {
  if (is_contiguous_) return storage_;
  refuse("the shape " + to_string(shape_) + " with the strides " + to_string(strides_) +
         " is not contiguous, so it is no buffer");
}

void* TensorView::data() const {
  return moved(storage_.data(), static_cast<std::int64_t>(first_), dtype());
}

TensorView::TensorView(const BufferView& buffer, const Shape& shape)
    : TensorView(buffer.data(), shape, buffer.dtype()) {
  if (buffer.size() == shape.volume()) return;
  refuse("the shape " + to_string(shape) + " has " + std::to_string(shape.volume()) +
         " elements, and its buffer has " + std::to_string(buffer.size()));
}

}  // namespace iron::kernels
