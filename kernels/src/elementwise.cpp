#include "elementwise.h"

#include "activations.h"
#include "plan/walk.h"

namespace iron::kernels {

Value<f32> evaluate(Unary function, const Value<f32>& x) {
  switch (function) {
    case Unary::exp: return exp(x);
    case Unary::abs: return abs(x);
    case Unary::negative: return -x;
    case Unary::log: return log(x);
    case Unary::sqrt: return sqrt(x);
    case Unary::rsqrt: return rsqrt(x);
    case Unary::sin: return sin(x);
    case Unary::cos: return cos(x);
    case Unary::tanh: return tanh(x);
    case Unary::erf: return erf(x);
    case Unary::sigmoid: return sigmoid_of(x);
    case Unary::relu: return activate(Activation::relu, x);
    case Unary::silu: return silu_of(x);
    case Unary::gelu: return gelu_of(x);
    case Unary::gelu_tanh: return gelu_tanh_of(x);
  }
  refuse("there is no such function");
}

Value<f32> evaluate(Binary function, const Value<f32>& a, const Value<f32>& b) {
  switch (function) {
    case Binary::add: return a + b;
    case Binary::subtract: return a - b;
    case Binary::multiply: return a * b;
    case Binary::divide: return a / b;
    case Binary::power: return pow(a, b);
    case Binary::maximum: return select((a > b) | isnan(a), a, b);
    case Binary::minimum: return select((a < b) | isnan(a), a, b);
    case Binary::swiglu: return silu_of(a) * b;
    case Binary::geglu: return gelu_tanh_of(a) * b;
  }
  refuse("there is no such function");
}

// Only if it `is_binary` does it use `b`. With `a_is_out` it reads `a` from `out`, and so for `b`.
IRON_KERNEL(strided_map, Tensor<T> a, Tensor<T> b, Tensor<T> out, Scalar<u32> n0, Scalar<u32> n1,
            Scalar<u32> n2, Scalar<u32> n3, Scalar<i64> a_first, Scalar<i64> a0, Scalar<i64> a1,
            Scalar<i64> a2, Scalar<i64> a3, Scalar<i64> b_first, Scalar<i64> b0, Scalar<i64> b1,
            Scalar<i64> b2, Scalar<i64> b3, Scalar<i64> out_first, Scalar<i64> out0,
            Scalar<i64> out1, Scalar<i64> out2, Scalar<i64> out3, Constant<u32> function,
            Constant<boolean> is_binary, Constant<boolean> a_is_out, Constant<boolean> b_is_out,
            Constant<u64> walk_shape) {
  const unsigned chosen = function.value_or(0);
  const auto body = [&](const std::vector<WalkPlace>& at) {
    Run<> values = cast_run<f32>(read_at(a_is_out.value_or(false) ? out : a, at[0]));
    if (is_binary.value_or(false)) {
      const Run<> others = cast_run<f32>(read_at(b_is_out.value_or(false) ? out : b, at[1]));
      for (std::size_t k = 0; k < values.size(); ++k)
        values[k] = evaluate(static_cast<Binary>(chosen), values[k], others[k]);
    } else {
      for (auto& value : values) value = evaluate(static_cast<Unary>(chosen), value);
    }
    write_at(out, at[2], values);
  };
  walk(walk_shape, {&n0, &n1, &n2, &n3},
       {{a_first, {&a0, &a1, &a2, &a3}},
        {b_first, {&b0, &b1, &b2, &b3}},
        {out_first, {&out0, &out1, &out2, &out3}}},
       body);
}

MapInput MapInput::take(Plan& plan, const char* name) {
  const Layout layout = plan.take_as_stored(name);
  return {plan.read_in_place(name).empty() ? name : Plan::Binding(), layout};
}

void add_strided_map(Plan& plan, const DeviceInfo& device, Unary function, const MapInput& x,
                     const Layout& out) {
  add_walk(plan, device, strided_map::kernel_ir_for(plan.operand("out").dtype),
           {x.binding, {}, "out"}, {x.layout, out, out},
           {{"function", static_cast<unsigned>(function)}, {"a_is_out", x.is_out()}});
}

void add_strided_map(Plan& plan, const DeviceInfo& device, Binary function, const MapInput& a,
                     const MapInput& b, const Layout& out) {
  add_walk(plan, device, strided_map::kernel_ir_for(plan.operand("out").dtype),
           {a.binding, b.binding, "out"},
           {a.layout.broadcast_to(out.shape), b.layout.broadcast_to(out.shape), out},
           {{"function", static_cast<unsigned>(function)},
            {"is_binary", true},
            {"a_is_out", a.is_out()},
            {"b_is_out", b.is_out()}});
}

}  // namespace iron::kernels
