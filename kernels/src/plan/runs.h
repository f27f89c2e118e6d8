// Runs of consecutive elements, whose width is chosen while tracing.
#pragma once

#include <type_traits>
#include <vector>

#include "plan/plan.h"

namespace iron::kernels {

template <DType T = f32>
using Run = std::vector<Value<T>>;

/// Return how many elements make 16 bytes, the widest access that a GPU has
constexpr unsigned widest_run(DType dtype) { return static_cast<unsigned>(16 / size_of(dtype)); }

/// Call `body` with the width as a type
template <class Body>
void with_width(std::size_t width, const Body& body) {
  if (width == 8) return body(std::integral_constant<std::size_t, 8>());
  if (width == 4) return body(std::integral_constant<std::size_t, 4>());
  if (width == 2) return body(std::integral_constant<std::size_t, 2>());
  if (width == 1) return body(std::integral_constant<std::size_t, 1>());
  refuse("a run is 1, 2, 4 or 8 elements, and not " + std::to_string(width));
}

/// Load a run if it exists, and else return `padding` in its place
template <DType T>
Run<T> read_run(const Element<T>& first, std::size_t width, const Value<boolean>& exists = true,
                float padding = 0) {
  Run<T> run(width, cast<T>(padding));
  IRON_IF(exists) {
    with_width(width, [&](auto n) {
      const auto loaded = load<n>(first);
      for (std::size_t k = 0; k < n; ++k) run[k] = loaded[k];
    });
  }
  return run;
}

template <DType To, DType From>
Run<To> cast_run(const Run<From>& run) {
  Run<To> converted;
  converted.reserve(run.size());
  for (const auto& value : run) converted.push_back(cast<To>(value));
  return converted;
}

/// Round a run to the tensor's dtype, and store it
template <DType T, DType From>
void write_run(const Element<T>& first, const Run<From>& run) {
  with_width(run.size(), [&](auto n) {
    Pack<T, n> rounded;
    for (std::size_t k = 0; k < n; ++k) rounded[k] = cast<T>(run[k]);
    store<n>(first, rounded);
  });
}

}  // namespace iron::kernels
