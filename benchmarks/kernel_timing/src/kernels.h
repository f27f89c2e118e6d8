// The kernels that this project times. versus_do_bench.py launches the same ones from Python.
#pragma once

#include <iron/iron.h>

IRON_KERNEL(plain_exp, iron::Tensor<T> input, iron::Tensor<T> out,
            [[maybe_unused]] iron::Scalar<iron::u32> n) {
  const auto i = iron::program_id<0>();
  store(out[i], exp(load(input[i])));
}

// Each chain soon settles on twice its input, so more rounds are more work for the same result.
IRON_KERNEL_T(spin, (iron::f32), iron::Tensor<T> input, iron::Tensor<T> out,
              iron::Scalar<iron::u32> rounds) {
  const auto i = iron::program_id<0>();
  const auto start = load(input[i]);
  iron::Value<iron::f32> value = start;
  for ([[maybe_unused]] const auto round : iron::range(0, rounds)) value = fma(value, 0.5F, start);
  store(out[i], value);
}
