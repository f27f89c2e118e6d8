#include "plan/given_tensors.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace iron::kernels {
namespace {

const TensorView& tensor_for(const Plan::Operand& operand, std::span<const Given> tensors) {
  const auto found = std::ranges::find(tensors, operand.name, &Given::name);
  if (found == tensors.end() || found->tensor == nullptr) refuse(operand.name + " is missing");
  return *found->tensor;
}

std::uintptr_t start_of(const TensorView& tensor) {
  return std::bit_cast<std::uintptr_t>(tensor.storage().data());
}

std::size_t stride_bytes(const TensorView& tensor, int axis) {
  if (tensor.shape()[axis] == 1) return 0;
  return static_cast<std::size_t>(std::abs(tensor.strides()[axis])) * size_of(tensor.dtype());
}

// Returns how many bytes from its start a tensor reaches, modulo the period.
std::size_t reach_within(const TensorView& tensor, std::size_t period) {
  std::size_t reach = size_of(tensor.dtype());
  for (int axis = 0; axis < tensor.shape().rank(); ++axis)
    reach += (tensor.shape()[axis] - 1) * (stride_bytes(tensor, axis) % period);
  return reach;
}

// Whether, with one of the strides of `a` as a period, `b` fits in the gaps of `a`.
bool lies_between(const TensorView& a, const TensorView& b) {
  for (int axis = 0; axis < a.shape().rank(); ++axis) {
    const std::size_t period = stride_bytes(a, axis);
    if (period == 0) continue;
    const std::size_t phase = ((start_of(b) % period) + period - (start_of(a) % period)) % period;
    if (reach_within(a, period) <= phase && phase + reach_within(b, period) <= period) return true;
  }
  return false;
}

bool is_same_tensor(const TensorView& a, const TensorView& b) {
  if (a.data() != b.data() || a.dtype() != b.dtype()) return false;
  if (a.is_contiguous() && b.is_contiguous()) return a.shape().volume() == b.shape().volume();
  if (a.shape() != b.shape()) return false;
  for (int axis = 0; axis < a.shape().rank(); ++axis) {
    if (a.shape()[axis] > 1 && a.strides()[axis] != b.strides()[axis]) return false;
  }
  return true;
}

Overlap overlap_of(const TensorView& a, const TensorView& b) {
  if (std::max(start_of(a), start_of(b)) >=
      std::min(start_of(a) + a.storage().size_bytes(), start_of(b) + b.storage().size_bytes()))
    return Overlap::none;
  if (is_same_tensor(a, b)) return Overlap::same;
  return lies_between(a, b) || lies_between(b, a) ? Overlap::interleaved : Overlap::partial;
}

// Calls `strided(i)` for each tensor that is not contiguous, and `overlaps(i, j, overlap)`.
template <class Strided, class Overlaps>
void find_unusual(std::span<const Given> tensors, const Strided& strided,
                  const Overlaps& overlaps) {
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i].tensor == nullptr) continue;
    if (!tensors[i].tensor->is_contiguous()) strided(i);
    for (std::size_t j = i + 1; j < tensors.size(); ++j) {
      if (tensors[j].tensor == nullptr) continue;
      const Overlap overlap = overlap_of(*tensors[i].tensor, *tensors[j].tensor);
      if (overlap != Overlap::none) overlaps(i, j, overlap);
    }
  }
}

void check_tensor(const Plan::Operand& operand, const TensorView& tensor) {
  require_dtype(operand.name, tensor.dtype(), {operand.dtype});
  if (tensor.shape() != operand.shape && tensor.shape() != Shape(operand.shape.volume())) {
    refuse(operand.name + " must have the shape " + to_string(operand.shape) + ", and has " +
           to_string(tensor.shape()));
  }
  if (tensor.data() == nullptr && tensor.storage().size() > 0)
    refuse(operand.name + " is a null pointer");
  if (start_of(tensor) % size_of(tensor.dtype()) != 0)
    refuse(operand.name + " is not aligned to the size of its elements");
}

}  // namespace

Layouts layouts_of(std::span<const Given> tensors) {
  const auto name = [&](std::size_t i) { return std::string(tensors[i].name); };
  Layouts layouts;
  find_unusual(
      tensors,
      [&](std::size_t i) { layouts.strided.push_back({name(i), Layout::of(*tensors[i].tensor)}); },
      [&](std::size_t i, std::size_t j, Overlap overlap) {
        layouts.pairs.push_back({name(i), name(j), overlap});
      });
  return layouts;
}

void append_layouts(std::string& key, std::span<const Given> tensors) {
  const auto append = [&](const auto& value) {
    key.append(reinterpret_cast<const char*>(&value), sizeof value);
  };
  find_unusual(
      tensors,
      [&](std::size_t i) {
        key += {'s', static_cast<char>(i)};
        append(tensors[i].tensor->shape());
        append(tensors[i].tensor->strides());
      },
      [&](std::size_t i, std::size_t j, Overlap overlap) {
        key += {'o', static_cast<char>(i), static_cast<char>(j), static_cast<char>(overlap)};
      });
}

std::span<const Argument> checked_tensors(const Plan& plan, std::span<const Given> tensors,
                                          std::span<Argument> room) {
  std::size_t count = 0;
  for (const Plan::Operand& operand : plan.operands()) {
    if (!operand.is_callers()) continue;
    const TensorView& tensor = tensor_for(operand, tensors);
    check_tensor(operand, tensor);
    room[count++] = tensor.storage();
  }
  return room.first(count);
}

}  // namespace iron::kernels
