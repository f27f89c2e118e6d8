// Visiting each element of tensors that have one shape and any strides.
#pragma once

#include <array>
#include <functional>

#include "plan/runs.h"

namespace iron::kernels {

/// One launch has this many axes. More than that, once neighbours are merged, take several.
inline constexpr std::size_t walk_axes = 4;

/// How a launch walks. A kernel takes all of it as one `Constant<u64>`.
struct WalkShape {
  enum class Step : std::uint8_t { any, zero, one };

  std::uint16_t threads = simd_size;  ///< Of the team that takes one span of one row
  std::uint8_t run = 1;               ///< The elements that a thread takes at a time
  std::uint8_t axes = walk_axes;
  std::uint8_t runs_in_span = 1;   ///< For each thread
  std::array<Step, 3> steps = {};  ///< Each tensor's stride along a row
};

/// A kernel's parameters for one tensor: its first element, and its strides from the innermost out
struct WalkStrides {
  const Value<i64>& first;
  std::array<const Value<i64>*, walk_axes> strides;
};

/// Where a thread's run lies in one tensor
struct WalkPlace {
  Value<i64> first;
  Value<i64> stride;
  WalkShape::Step step;
  std::size_t length;
};

/// Trace `body` for each of this thread's runs, with its place in each tensor
void walk(const Constant<u64>& shape, const std::array<const Value<u32>*, walk_axes>& sizes,
          std::initializer_list<WalkStrides> tensors,
          const std::function<void(const std::vector<WalkPlace>&)>& body);

/// Add the launches of a kernel that calls `walk`. It follows the order of the last tensor.
///
/// The kernel takes `tensors`, the sizes, each one's `WalkStrides`, and the constant `walk_shape`.
void add_walk(Plan& plan, const DeviceInfo& device, const Kernel& kernel,
              const std::vector<Plan::Binding>& tensors, const std::vector<Layout>& layouts,
              Constants constants = {});

template <DType T>
Run<T> read_at(const Array<T>& tensor, const WalkPlace& place) {
  if (place.step == WalkShape::Step::one) return read_run(tensor[place.first], place.length);
  if (place.step == WalkShape::Step::zero) return Run<T>(place.length, load(tensor[place.first]));
  Run<T> run;
  for (unsigned k = 0; k < place.length; ++k)
    run.push_back(load(tensor[place.first + (place.stride * k)]));
  return run;
}

template <DType T, DType From>
void write_at(const Array<T>& tensor, const WalkPlace& place, const Run<From>& run) {
  if (place.step == WalkShape::Step::one) return write_run(tensor[place.first], run);
  for (unsigned k = 0; k < place.length; ++k)
    store(tensor[place.first + (place.stride * k)], cast<T>(run[k]));
}

}  // namespace iron::kernels
