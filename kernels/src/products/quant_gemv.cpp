// A quantised matrix times a vector.
#include "plan/run.h"
#include "products/matvec.h"
#include "quant_codes.h"

using namespace iron;
using namespace iron::kernels;

namespace {

// A thread takes a chunk of codes from each row: 16 bytes, the widest access that a GPU has.
constexpr unsigned chunk_words = 4;
constexpr unsigned chunk_length(unsigned bits) { return chunk_words * 32 / bits; }

// A chunk lies within one block, so its part of a row's sum is `scale * dot(codes, x) + offset *
// sum(x)`, and the rows share that last sum.
template <unsigned Bits, DType T>
PerRow<f32> row_sums(const Array<u32>& codes, const Array<T>& scales, const Array<T>& x,
                     const PerRow<u32>& rows, const Value<u32>& n, unsigned block) {
  constexpr unsigned per_word = 32 / Bits;
  constexpr unsigned chunk = chunk_length(Bits);
  const auto blocks = (n + (block - 1)) / block;
  const auto words = blocks * (block / per_word);
  PerRow<f32> sums(rows.size());

  for (const auto c : range(local_id(), n / chunk, group_size())) {
    std::vector<Pack<u32, chunk_words>> packed;
    std::vector<Pack<T, 2>> scale;
    for (const auto& row : rows) {
      packed.push_back(load_once<chunk_words>(codes[(row * words) + (c * chunk_words)]));
      scale.push_back(load_once<2>(scales[2 * ((row * blocks) + (c / (block / chunk)))]));
    }
    const auto inputs = load<chunk>(x[c * chunk]);

    PerRow<f32> dots(rows.size());
    Value<f32> input_sum;
    for (unsigned k = 0; k < chunk; ++k) {
      const auto input = cast<f32>(inputs[k]);
      input_sum += input;
      for (std::size_t r = 0; r < rows.size(); ++r)
        dots[r] = fma(code_at(packed[r][k / per_word], k % per_word, Bits), input, dots[r]);
    }
    for (std::size_t r = 0; r < rows.size(); ++r)
      sums[r] += fma(cast<f32>(scale[r][0]), dots[r], cast<f32>(scale[r][1]) * input_sum);
  }

  // Fewer columns are left than a group has threads.
  const auto column = n - (n % chunk) + local_id();
  IRON_IF(column < n) {
    const auto input = cast<f32>(load(x[column]));
    for (std::size_t r = 0; r < rows.size(); ++r) {
      const auto word = load(codes[(rows[r] * words) + (column / per_word)]);
      const auto code = code_at(word >> (column % per_word * Bits), 0, Bits);
      const auto [scale, offset] = load<2>(scales[2 * ((rows[r] * blocks) + (column / block))]);
      sums[r] = fma(fma(cast<f32>(scale), code, cast<f32>(offset)), input, sums[r]);
    }
  }
  return sums;
}

}  // namespace

IRON_KERNEL(quantized_gemv_rows, Tensor<u32> codes, Tensor<T> scales, Tensor<T> x, Tensor<T> out,
            Scalar<u32> rows, Scalar<u32> n, Constant<u32> bits, Constant<u32> block,
            Constant<u32> per_group) {
  const auto sums_of = bits.value_or(4) == 4 ? row_sums<4, T> : row_sums<8, T>;
  const unsigned own_rows = per_group.value_or(4);
  const auto total_of = add_across_group(
      sums_of(codes, scales, x, group_rows(rows, own_rows), n, block.value_or(64)));
  store_rows(out, rows, own_rows,
             [&](const Value<u32>& own, const Value<u32>& /*row*/) { return total_of(own); });
}

namespace {

Constants quantized_gemv_choices(const DeviceInfo& device, std::size_t rows, std::size_t n,
                                 QuantFormat format) {
  if (is_cpu(device)) return {{"group", 32}, {"per_group", 4}};
  // Memory is quickest when a group reads whole rows at once. 4-bit codes take so much arithmetic
  // that it pays more to spread a group's final sum over several chunks.
  const std::size_t most = format.bits == 4 ? 128 : 512;
  return {{"group", threads_for(n / chunk_length(format.bits), most)},
          {"per_group", rows_per_group(device, rows, n * format.bits / 8, 4, 8)}};
}

Plan quantized_gemv_plan(const DeviceInfo& device, DType dt, std::size_t rows, std::size_t n,
                         QuantFormat format) {
  require_dtype("x", dt);
  Plan plan;
  plan.input("codes", format.codes_shape({rows, n}), u32);
  plan.input("scales", format.scales_shape({rows, n}), dt);
  plan.input("x", n, dt);
  plan.output("out", rows, dt);
  if (rows > 0) add_quantized_gemv(plan, device, format);
  return plan;
}

}  // namespace

void kernels::add_quantized_gemv(Plan& plan, const DeviceInfo& device, QuantFormat format) {
  const DType dt = plan.operand("x").dtype;
  const std::size_t rows = plan.operand("out").shape.volume();
  const std::size_t n = plan.operand("x").shape.volume();
  const Constants choices = quantized_gemv_choices(device, rows, n, format);
  plan.launch(
      quantized_gemv_rows::kernel_ir_for(dt),
      Grid::groups(ceil_div(rows, choices["per_group"]), choices["group"]),
      {"codes", "scales", "x", "out", rows, n},
      {{"bits", format.bits}, {"block", format.block}, {"per_group", choices["per_group"]}});
}

void kernels::quantized_gemv(const Queue& queue, const TensorView& codes, const TensorView& scales,
                             const TensorView& x, const TensorView& out, QuantFormat format) {
  run(queue, "quantized_gemv", {{"codes", codes}, {"scales", scales}, {"x", x}, {"out", out}},
      quantized_gemv_plan, x.dtype(), out.shape().volume(), x.shape().volume(), format);
}

#ifndef IRON_KERNELS_LIBRARY

static TestSetup gemv_test(std::size_t rows, std::size_t n, DType dt, QuantFormat format) {
  const RandomWeights weights(rows, n, dt, format);
  const std::size_t threads = quantized_gemv_choices(current_device(), rows, n, format)["group"];
  // A thread rounds for each code of a chunk, twice to scale it, and for each chunk and the rest.
  const std::size_t chunk = chunk_length(format.bits);
  return product_test(quantized_gemv_plan(current_device(), dt, rows, n, format),
                      {weights.codes(), weights.scales(), TestBuffer::random("x", n, dt)}, rows,
                      chunk + 2 + ceil_div(n, chunk * threads) + 1, threads, weights)
      .shape({rows, n});
}

IRON_TEST("quant/gemv_int4", f32, f16, bf16) { return gemv_test(16, 8192, dt, {}); }
IRON_TEST("quant/gemv_int4/primes", f32, f16, bf16) { return gemv_test(13, 8191, dt, {}); }
IRON_TEST("quant/gemv_int4/one past", bf16) { return gemv_test(9, 8193, dt, {}); }
IRON_TEST("quant/gemv_int4/one", bf16) { return gemv_test(1, 1, dt, {.block = 32}); }
IRON_TEST("quant/gemv_int4/small blocks", bf16) { return gemv_test(3, 211, dt, {.block = 32}); }
IRON_TEST("quant/gemv_int4/short rows", bf16) { return gemv_test(803, 131, dt, {}); }
IRON_TEST("quant/gemv_int8", f32, bf16) { return gemv_test(13, 4099, dt, {8, 128}); }

static BenchSetup gemv_bench(DType dt, QuantFormat format) {
  const std::size_t rows = current_device().is_gpu ? 16384 : 4096;
  const std::size_t n = current_device().is_gpu ? 8192 : 4096;
  return bench_of(quantized_gemv_plan(current_device(), dt, rows, n, format))
      .shape({rows, n})
      .flops(2 * rows * n);
}

IRON_BENCH("quant/gemv_int4", f32, f16, bf16) { return gemv_bench(dt, {}); }
IRON_BENCH("quant/gemv_int8", f32, f16, bf16) { return gemv_bench(dt, {.bits = 8}); }

#endif
