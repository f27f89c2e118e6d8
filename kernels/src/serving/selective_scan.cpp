// The recurrence of a selective state-space model, as a scan over each chunk of tokens.
#include <iron/kernels/scan.h>

#include <bit>

#include "activations.h"
#include "plan/run.h"
#include "tiling.h"

using namespace iron;
using namespace iron::kernels;

namespace {

struct ScanSteps {
  bool has_skip = false;
  bool has_gate = false;
  bool has_start = false;
  bool softplus = false;
};

}  // namespace

// A group keeps the states of some channels of one sequence.
IRON_KERNEL(scan_states, Tensor<T> x, Tensor<T> delta, Tensor<f32> a, Tensor<T> b, Tensor<T> c,
            Tensor<f32> skip, Tensor<T> gate, Tensor<f32> start, Tensor<T> out, Tensor<f32> state,
            Scalar<u32> tokens, Scalar<u32> channels, Scalar<u32> states, Constant<u32> tile_tokens,
            Constant<u32> tile_channels, Constant<u32> tile_states, Constant<u32> scan_steps,
            Constant<boolean> start_is_state) {
  const auto steps = std::bit_cast<ScanSteps>(scan_steps.value_or(0));
  const unsigned chunk = tile_tokens.value_or(8);
  const TileShape held(tile_channels.value_or(8), tile_states.value_or(16));
  const auto pieces = (channels + (held.rows - 1)) / held.rows;
  const auto sequence = group_id() / pieces;
  const auto channel = cast<u32>(group_id() % pieces * held.rows);
  const auto rows_of = [&](const auto& tensor, const Value<u32>& rows, const Value<u32>& columns) {
    return View(tensor[cast<u32>(sequence) * rows * columns], rows, columns);
  };
  const auto rates = load(View(a, channels, states)(channel, 0), held);

  Tile<f32> last(held);
  if (steps.has_start)
    last =
        load(rows_of(start_is_state.value_or(false) ? state : start, channels, states)(channel, 0),
             held);
  for (const auto token : range(0, tokens, chunk)) {
    const auto by_channel = [&](const Tensor<T>& tensor) {
      return cast<f32>(load(rows_of(tensor, tokens, channels)(token, channel), {chunk, held.rows}));
    };
    const auto by_state = [&](const Tensor<T>& tensor) {
      return expand_dims(
          cast<f32>(load(rows_of(tensor, tokens, states)(token, 0), {chunk, held.columns})), 1);
    };
    const auto inputs = by_channel(x);
    auto step = by_channel(delta);
    if (steps.softplus) step = iron::max(step, 0.0f) + log1p(iron::exp(-iron::abs(step)));
    const auto exists = expand_dims(token + row_indices(chunk) < tokens, 2);
    const auto decay = select(exists, iron::exp(expand_dims(step, 2) * rates), 1.0f);
    const auto follow = [](auto first_decay, auto first_sum, auto then_decay, auto then_sum) {
      return std::tuple{first_decay * then_decay, fma(first_sum, then_decay, then_sum)};
    };
    const auto [decays, sums] =
        scan(std::tuple{decay, expand_dims(step * inputs, 2) * by_state(b)}, 0, follow);
    const auto all = fma(decays, last, sums);
    last = reshape(slice(all, 0, chunk - 1, chunk), held);

    auto result = reduce_sum(all * by_state(c), 2);
    if (steps.has_skip)
      result += inputs * load(View(skip, 1, channels)(0, channel), {1, held.rows});
    if (steps.has_gate) result *= silu_of(by_channel(gate));
    store(rows_of(out, tokens, channels)(token, channel), cast<T>(result));
  }
  store(rows_of(state, channels, states)(channel, 0), last);
}

namespace {

constexpr std::size_t most_states = 256;

Plan selective_scan_plan(const DeviceInfo& device, const Layouts& layouts, DType dt, const Shape& x,
                         const Shape& a, ScanSteps steps) {
  require_dtype("x", dt);
  require_rank("x", x, 2);
  require_rank("a", a, 2, 2);
  const std::size_t channels = x[-1];
  const std::size_t states = a[1];
  if (states > most_states)
    refuse("a has the shape " + to_string(a) + ", and the limit is " + std::to_string(most_states) +
           " states");
  const Shape state = x.with(-2, channels).with(-1, states);
  Plan plan(layouts);
  plan.input("x", x, dt);
  plan.input("delta", x, dt);
  plan.input("a", {channels, states}, f32);
  plan.input("b", x.with(-1, states), dt);
  plan.input("c", x.with(-1, states), dt);
  if (steps.has_skip) plan.input("skip", channels, f32);
  if (steps.has_gate) plan.input("gate", x, dt);
  if (steps.has_start) plan.input("start", state, f32);
  plan.output("out", x, dt);
  plan.output("state", state, f32);
  const bool start_is_state = steps.has_start && !plan.read_in_place("start").empty();
  const std::size_t sequences = x.without(-1).without(-1).volume();
  if (sequences * channels == 0) return plan;

  const std::size_t tile_states = std::max<std::size_t>(std::bit_ceil(states), 4);
  const std::size_t tile_channels = std::max<std::size_t>(256 / tile_states, 2);
  plan.launch(scan_states::kernel_ir_for(dt),
              Grid::groups(sequences * ceil_div(channels, tile_channels), tile_group(device, 128)),
              {"x", "delta", "a", "b", "c", plan.if_declared("skip"), plan.if_declared("gate"),
               start_is_state ? Plan::Binding() : plan.if_declared("start"), "out", "state", x[-2],
               channels, states},
              {{"tile_tokens", x[-2] > 1 ? 8 : 1},
               {"tile_channels", tile_channels},
               {"tile_states", tile_states},
               {"scan_steps", std::bit_cast<std::uint32_t>(steps)},
               {"start_is_state", start_is_state}});
  return plan;
}

}  // namespace

void kernels::selective_scan(const Queue& queue, const TensorView& x, const TensorView& delta,
                             const TensorView& a, const TensorView& b, const TensorView& c,
                             const TensorView& out, const TensorView& state,
                             const SelectiveScanOptions& options) {
  const ScanSteps steps{options.skip.has_value(), options.gate.has_value(),
                        options.start.has_value(), options.softplus};
  run_strided(queue, "selective_scan",
              {{"x", x},
               {"delta", delta},
               {"a", a},
               {"b", b},
               {"c", c},
               {"skip", options.skip},
               {"gate", options.gate},
               {"start", options.start},
               {"out", out},
               {"state", state}},
              selective_scan_plan, x.dtype(), x.shape(), a.shape(), steps);
}

#ifndef IRON_KERNELS_LIBRARY

#include "oracles.h"
#include "plan/setups.h"

IRON_TEST("scan/selective", f32) {
  constexpr std::size_t tokens = 21;
  constexpr std::size_t channels = 19;
  constexpr std::size_t states = 13;
  const auto x = random_values("x", tokens * channels);
  const auto delta = random_values("delta", tokens * channels, 0, 1);
  const auto a = random_values("a", channels * states, -2, 0);
  const auto b = random_values("b", tokens * states);
  const auto c = random_values("c", tokens * states);
  std::vector<double> out(x.size());
  std::vector<double> state(a.size());
  for (std::size_t i = 0; i < out.size() * states; ++i) {
    const std::size_t element = i / states;
    const std::size_t place = (element / channels * states) + (i % states);
    double& own = state[i % state.size()];
    own = (std::exp(delta[element] * a[i % a.size()]) * own) +
          (delta[element] * b[place] * x[element]);
    out[element] += c[place] * own;
  }
  const auto named = [&](const char* name, const std::vector<double>& values) {
    return TestBuffer::from_values(name, values, dt);
  };
  return test_of(
      selective_scan_plan(current_device(), {}, dt, {tokens, channels}, {channels, states}, {}),
      {named("x", x), named("delta", delta), named("a", a), named("b", b), named("c", c)},
      {named("out", out), named("state", state)});
}

#endif
