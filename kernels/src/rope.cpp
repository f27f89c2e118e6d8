#include <iron/kernels/rope.h>

#include "oracles.h"
#include "plan/run.h"
#include "plan/runs.h"
#include "plan/setups.h"
#include "plan/team.h"

using namespace iron;
using namespace iron::kernels;

static void turn(Value<f32>& a, Value<f32>& b, const Value<f32>& cosine, const Value<f32>& sine) {
  const auto first = fma(a, cosine, -(b * sine));
  b = fma(a, sine, b * cosine);
  a = first;
}

// A team takes one head, which starts at `head` and `out_head`, and a thread `run` pairs at a time.
template <DType T>
static void turn_head(const Team& team, std::size_t run, bool interleaved, bool is_inverse,
                      const Array<T>& x, const Value<u32>& head, const Array<T>& out,
                      const Value<u32>& out_head, const Array<f32>& cosines,
                      const Array<f32>& sines, const Value<u32>& tokens, const Value<u32>& heads,
                      const Value<u32>& size, const Value<u32>& pairs) {
  const auto angles = team.id() / heads % tokens * pairs;
  for (const auto pair : range(team.member() * run, pairs, team.size() * run)) {
    const auto cosine = read_run(cosines[angles + pair], run);
    auto sine = read_run(sines[angles + pair], run);
    for (std::size_t k = 0; is_inverse && k < run; ++k) sine[k] = -sine[k];
    if (interleaved) {
      auto both = cast_run<f32>(read_run(x[head + (2 * pair)], 2 * run));
      for (std::size_t k = 0; k < run; ++k)
        turn(both[2 * k], both[(2 * k) + 1], cosine[k], sine[k]);
      write_run(out[out_head + (2 * pair)], both);
    } else {
      const auto stored_low = read_run(x[head + pair], run);
      auto high = cast_run<f32>(read_run(x[head + pairs + pair], run));
      auto low = cast_run<f32>(stored_low);
      for (std::size_t k = 0; k < run; ++k) turn(low[k], high[k], cosine[k], sine[k]);
      write_run(out[out_head + pair], low);
      write_run(out[out_head + pairs + pair], high);
    }
  }
  for (const auto i : range((2 * pairs) + (team.member() * run), size, team.size() * run))
    write_run(out[out_head + i], read_run(x[head + i], run));
}

IRON_KERNEL(turn_pairs, Tensor<T> x, Tensor<f32> cosines, Tensor<f32> sines, Tensor<T> out,
            Scalar<u32> rows, Scalar<u32> tokens, Scalar<u32> heads, Scalar<u32> size,
            Scalar<u32> pairs, Constant<boolean> interleaved, Constant<u32> run_pairs,
            Constant<u32> threads, Constant<boolean> inverse) {
  const Team team(threads.value_or(simd_size));
  IRON_IF(!team.is_among(rows)) {
    IRON_RETURN;
  }
  const auto head = team.id() * size;
  turn_head(team, run_pairs.value_or(1), interleaved.value_or(false), inverse.value_or(false), x,
            head, out, head, cosines, sines, tokens, heads, size, pairs);
}

IRON_KERNEL(strided_rope, Tensor<T> x, Tensor<f32> cosines, Tensor<f32> sines, Tensor<T> out,
            Scalar<u32> rows, Scalar<u32> tokens, Scalar<u32> heads, Scalar<u32> size,
            Scalar<u32> pairs, Scalar<u32> x_batch, Scalar<u32> x_token, Scalar<u32> x_head,
            Scalar<u32> out_batch, Scalar<u32> out_token, Scalar<u32> out_head,
            Constant<boolean> interleaved, Constant<u32> run_pairs, Constant<u32> threads,
            Constant<boolean> inverse, Constant<boolean> x_is_out) {
  const Team team(threads.value_or(simd_size));
  IRON_IF(!team.is_among(rows)) {
    IRON_RETURN;
  }
  const auto batch = team.id() / heads / tokens;
  const auto token = team.id() / heads % tokens;
  const auto head = team.id() % heads;
  turn_head(team, run_pairs.value_or(1), interleaved.value_or(false), inverse.value_or(false),
            x_is_out.value_or(false) ? out : x,
            (batch * x_batch) + (token * x_token) + (head * x_head), out,
            (batch * out_batch) + (token * out_token) + (head * out_head), cosines, sines, tokens,
            heads, size, pairs);
}

static bool has_contiguous_heads(const Layout& layout) {
  return layout.outer_stride(3) && layout.stride_or(-1, 1) == 1;
}

static Plan rope_plan(const DeviceInfo& device, const Layouts& layouts, RopePairs pairing, DType dt,
                      const Shape& shape, const Shape& table, bool inverse = false) {
  require_dtype("x", dt);
  require_rank("x", shape, 3);
  require_rank("cos", table, 2, 2);
  const std::size_t size = shape[-1];
  const std::size_t pairs = table[1];
  if (2 * pairs > size)
    refuse("cos has " + std::to_string(pairs) + " pairs, and a head only " + std::to_string(size) +
           " elements");
  Plan plan(layouts);
  plan.input("x", shape, dt);
  plan.input("cos", {shape[-3], pairs}, f32);
  plan.input("sin", {shape[-3], pairs}, f32);
  plan.output("out", shape, dt);
  if (shape.volume() == 0) return plan;

  const bool interleaved = pairing == RopePairs::interleaved;
  const std::size_t widest = widest_run(dt) / (interleaved ? 2 : 1);
  const std::size_t run = !is_cpu(device) && pairs % widest == 0 && size % widest == 0 ? widest : 1;
  const Team team = Team::choose(device, ceil_div(size, 2 * run), 1);
  const std::size_t rows = shape.volume() / size;
  Constants constants{{"interleaved", interleaved},
                      {"run_pairs", run},
                      {"threads", team.size()},
                      {"inverse", inverse}};
  const Layout x = plan.take_as_stored("x", has_contiguous_heads);
  const Layout out = plan.take_as_stored("out", has_contiguous_heads);
  const bool x_is_out = !plan.read_in_place("x").empty();
  if (x_is_out || !x.is_packed() || !out.is_packed()) {
    constants.set("x_is_out", x_is_out);
    plan.launch(strided_rope::kernel_ir_for(dt), team.grid(rows),
                {x_is_out ? Plan::Binding() : "x", "cos", "sin", "out", rows, shape[-3], shape[-2],
                 size, pairs, x.outer_stride(3).value_or(0), x.stride_or(-3, 0), x.stride_or(-2, 0),
                 out.outer_stride(3).value_or(0), out.stride_or(-3, 0), out.stride_or(-2, 0)},
                constants);
    return plan;
  }
  plan.launch(turn_pairs::kernel_ir_for(dt), team.grid(rows),
              {"x", "cos", "sin", "out", rows, shape[-3], shape[-2], size, pairs}, constants);
  return plan;
}

void kernels::rope(const Queue& queue, const TensorView& x, const TensorView& cos,
                   const TensorView& sin, const TensorView& out, RopePairs pairing) {
  run_strided(queue, "rope", {{"x", x}, {"cos", cos}, {"sin", sin}, {"out", out}}, rope_plan,
              pairing, x.dtype(), x.shape(), cos.shape(), false);
}

void kernels::rope_backward(const Queue& queue, const TensorView& d_out, const TensorView& cos,
                            const TensorView& sin, const TensorView& d_x, RopePairs pairing) {
  run_strided(queue, "rope_backward", {{"x", d_out}, {"cos", cos}, {"sin", sin}, {"out", d_x}},
              rope_plan, pairing, d_out.dtype(), d_out.shape(), cos.shape(), true);
}

#ifndef IRON_KERNELS_LIBRARY

static TestSetup rope_test(RopePairs pairing, DType dt, const Shape& shape, std::size_t pairs,
                           const Layouts& layouts = {}) {
  const std::size_t tokens = shape[-3];
  const auto angles =
      TestBuffer::from_values("cos", random_values("angles", tokens * pairs, -4, 4), f32);
  const auto cos = angles.map_f32(std::cos);
  const auto sin = angles.map_f32(std::sin).rename("sin");
  std::vector<double> values = random_values("x", shape.volume());
  if (values.size() > 2) values[1] = infinity, values.back() = NAN;
  const auto x = TestBuffer::from_values("x", values, dt);

  std::size_t row = 0;
  const auto rotate = [&, cosines = cos.values(), sines = sin.values()](std::span<double> head) {
    const std::size_t first = row++ / shape[-2] % tokens * pairs;
    for (std::size_t i = 0; i < pairs; ++i) {
      double& a = head[pairing == RopePairs::halves ? i : 2 * i];
      double& b = head[pairing == RopePairs::halves ? i + pairs : (2 * i) + 1];
      const double turned = (a * cosines[first + i]) - (b * sines[first + i]);
      b = (a * sines[first + i]) + (b * cosines[first + i]);
      a = turned;
    }
  };
  // A product of at most 1 is rounded, then the result, and the oracle's answer.
  return test_of(rope_plan(current_device(), layouts, pairing, dt, shape, {tokens, pairs}),
                 {x, cos, sin},
                 {TestBuffer::from_values("out", map_rows(x.values(), shape[-1], rotate), dt)})
      .tolerance(2 * f32_rounding, f32_rounding);
}

IRON_TEST("rope/halves", f32, f16, bf16) {
  return rope_test(RopePairs::halves, dt, {2, 7, 3, 128}, 64);
}
IRON_TEST("rope/halves/partial", bf16) { return rope_test(RopePairs::halves, dt, {7, 3, 128}, 16); }
IRON_TEST("rope/halves/ragged", f32) { return rope_test(RopePairs::halves, dt, {3, 2, 1031}, 513); }
IRON_TEST("rope/halves/in place", bf16) {
  const Layout heads_first{{2, 7, 3, 128}, {3000, 128, 896, 1}};
  return rope_test(RopePairs::halves, dt, heads_first.shape, 48,
                   {{{"x", heads_first}, {"out", heads_first}}, {{"x", "out"}}});
}
IRON_TEST("rope/interleaved", f32, bf16) {
  return rope_test(RopePairs::interleaved, dt, {2, 7, 3, 128}, 48);
}
IRON_TEST("rope/interleaved/one", f16) {
  return rope_test(RopePairs::interleaved, dt, {1, 1, 2}, 1);
}

IRON_BENCH("rope/halves", bf16) {
  const std::size_t tokens = current_device().is_gpu ? 16384 : 1024;
  return bench_of(
      rope_plan(current_device(), {}, RopePairs::halves, dt, {tokens, 32, 128}, {tokens, 64}));
}

#endif
