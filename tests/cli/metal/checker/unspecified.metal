// Results that Metal does not specify, and those that fast maths breaks.
#include <metal_stdlib>
using namespace metal;

// run: 1 x 1 o=i32:2
kernel void divides_by_zero(device int* o) {
  o[0] = 7 / o[1];  // undefined-result
}

// run: 1 x 1 o=i32:2
kernel void discards_the_quotient(device int* o) {
  const int quotient = 7 % o[1];
  o[0] = o[1] == 0 ? 0 : quotient;
}

// run: 1 x 1 o=i32:2
kernel void quotient_overflows(device int* o) {
  o[0] = INT_MIN / (o[1] - 1);  // undefined-result
}

// run: 1 x 1 o=i32:2
kernel void float_past_int(device int* o) {
  o[0] = int(1e20f + o[1]);  // undefined-result
}

// run: 1 x 1 o=i32:4
kernel void library_functions(device int* o) {
  o[1] = clamp(5, 1, o[0]);  // undefined-result
  o[2] = extract_bits(o[0], 30, 4);  // undefined-result
  o[3] = mul24(o[0] + (1 << 23), 2);  // undefined-result
}

float positive(float v) { if (v > 0) return v; }  // undefined-result in: no_return

// run: 1 x 1 o=f32:1
kernel void no_return(device float* o) { o[0] = positive(o[0]); }

// run: 1 x 1 o=f32:16
kernel void misaligned_parts(device float* o) {
  float own[9] = {};
  o[0] = ((device float4*)(o + 5))->y;  // misaligned
  o[1] = length(*(thread float4*)(own + 1));  // misaligned
}

// run: 1 x 32
[[required_threads_per_threadgroup(64, 1, 1)]] kernel void wrong_size() {}  // limit

// run: 1 x 64
[[required_threads_per_threadgroup(64, 1, 1)]] kernel void right_size() {}

// run: 1 x 1 o=f32:4
kernel void fast_formulas(device float* o) {
  o[1] = tanh(o[0] + 50);  // fast-math
  o[2] = pow(o[0] - 2, 3.0f);  // fast-math
  o[3] = atan2(o[0], o[0]);  // fast-math
}

// run: 1 x 1 o=f32:8
kernel void fast_maths_breaks_none(device float* o) {
  o[1] = precise::tanh(o[0] + 50) + tanh(o[0] - 50) + tanh(half(o[0] + 50));
  o[2] = pow(o[0] - 2, 2.0f);
  const float masked = o[0] == 0 ? -INFINITY : 1;
  o[3] = exp(max(masked, -INFINITY)) + isnan(masked) + isinf(masked);
}

// run: 1 x 1 o=f32:4 --no-fast-math
kernel void safe_build(device float* o) {
  o[1] = tanh(o[0] + 50) + isnan(o[0] / o[0]);
  o[2] = fast::tanh(o[0] + 50);  // fast-math
}

// run: 1 x 8 pool=f32:16 --buffer first=@pool+16:16
kernel void overruns_its_view(device float* first, uint t [[thread_position_in_grid]]) {
  first[t] = 1;  // out-of-bounds
}

// run: 1 x 1 a=i32:8 --buffer b=@a+16
kernel void compares_views(device int* a, device int* b) { assert(b - a == 4 && a + 4 == b && a < b); }
