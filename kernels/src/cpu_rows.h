// Sums and softmax for a CPU, where a row belongs to one vector of threads. Their totals then stay
// in registers, and only a row's last vector has a mask.
#pragma once

#include "plan/plan.h"

namespace iron::kernels {

/// Whether the device is a CPU, and a row is long enough to be worth a vector
inline bool has_vector_rows(const DeviceInfo& device, std::size_t n) {
  return is_cpu(device) && n >= simd_size;
}

struct StridedRows {
  Plan::Binding tensor;
  DType dtype;
  std::size_t rows;
  std::size_t n;
  std::size_t stride;
};

/// Add a launch that sums each `span` elements of a row, or what is left of it
void add_vector_sums(Plan& plan, const StridedRows& x, std::size_t span, const Plan::Binding& sums);

/// Add a launch that writes "out". If `x` names no tensor, it is read from there too.
void add_vector_softmax(Plan& plan, const StridedRows& x, std::size_t out_stride);

}  // namespace iron::kernels
