// Functions of one or two elements, on tensors of any strides.
#pragma once

#include "plan/plan.h"

namespace iron::kernels {

enum class Unary : std::uint8_t {
  exp,
  abs,
  negative,
  log,
  sqrt,
  rsqrt,
  sin,
  cos,
  tanh,
  erf,
  sigmoid,
  relu,
  silu,
  gelu,
  gelu_tanh
};

enum class Binary : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  power,
  maximum,
  minimum,
  swiglu,
  geglu
};

Value<f32> evaluate(Unary function, const Value<f32>& x);
Value<f32> evaluate(Binary function, const Value<f32>& a, const Value<f32>& b);

/// An input as a kernel gets it. One that is read from the output has no binding.
struct MapInput {
  Plan::Binding binding;
  Layout layout;

  /// Take an input of the plan as it is stored, and let the output be the same tensor
  static MapInput take(Plan& plan, const char* name);

  bool is_out() const { return binding.operand.empty(); }
};

/// Add the launches that write "out", for tensors that are not all packed. The inputs broadcast.
void add_strided_map(Plan& plan, const DeviceInfo& device, Unary function, const MapInput& x,
                     const Layout& out);
void add_strided_map(Plan& plan, const DeviceInfo& device, Binary function, const MapInput& a,
                     const MapInput& b, const Layout& out);

}  // namespace iron::kernels
