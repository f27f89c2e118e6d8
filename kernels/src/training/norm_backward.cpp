// The gradients of the norms.
#include <iron/kernels/norm.h>

#include <numeric>
#include <utility>

#include "norm_launch.h"
#include "plan/run.h"
#include "training/row_tiles.h"

using namespace iron;
using namespace iron::kernels;

namespace {

// All that an element's gradient needs of its row, where `slope` is `d_out * weight`.
struct RowMoments {
  Tile<f32> mean;
  Tile<f32> scale;
  Tile<f32> mean_slope;
  Tile<f32> covariance;  // Of the slopes and the normalised elements
};

constexpr unsigned moment_count = 4;

// `sum_of(f)` gives the rows' sums of the three tiles that `f` makes of some elements and slopes.
template <class SumOf>
RowMoments moments_of(const Tile<f32>& mean, const Value<u32>& n, const Value<f32>& epsilon,
                      const SumOf& sum_of) {
  const auto [squares, slopes, products] =
      sum_of([&](const Tile<f32>& centred, const Tile<f32>& slope) {
        return std::tuple{centred * centred, slope, slope * centred};
      });
  const auto share = 1.0f / cast<f32>(n);
  const auto scale = rsqrt((squares * share) + epsilon);
  return {mean, scale, slopes * share, products * share * scale};
}

auto row_sums(const std::tuple<Tile<f32>, Tile<f32>, Tile<f32>>& terms) {
  const auto add = [](auto a0, auto a1, auto a2, auto b0, auto b1, auto b2) {
    return std::tuple{a0 + b0, a1 + b1, a2 + b2};
  };
  return reduce(terms, 1, add, true);
}

}  // namespace

// For rows that are longer than a tile.
IRON_KERNEL(find_row_moments, Tensor<T> x, Tensor<T> weight, Tensor<T> d_out, Tensor<f32> moments,
            Scalar<u32> rows, Scalar<u32> n, Scalar<f32> epsilon, Constant<u32> tile_width,
            Constant<boolean> centres) {
  const TileShape shape(1, tile_width.value_or(1024));
  const auto part = [&](const Tensor<T>& tensor, const Value<u32>& row, const Value<u32>& column) {
    return cast<f32>(load(View(tensor[row * n], 1, n)(0, column), shape));
  };
  Tile<f32> total(shape);
  if (centres.value_or(false)) {
    for (const auto column : range(0, n, shape.columns)) total += part(x, group_id(), column);
  }
  const auto mean = row_sum(total) / cast<f32>(n);
  const RowMoments own = moments_of(mean, n, epsilon, [&](const auto& terms_of) {
    std::array sums{Tile<f32>(shape), Tile<f32>(shape), Tile<f32>(shape)};
    for (const auto column : range(0, n, shape.columns)) {
      const auto centred = select(column + column_indices(shape.columns) < n,
                                  part(x, group_id(), column) - mean, 0.0f);
      const auto [square, slope, product] =
          terms_of(centred, part(d_out, group_id(), column) * part(weight, 0, column));
      sums[0] += square;
      sums[1] += slope;
      sums[2] += product;
    }
    return row_sums({sums[0], sums[1], sums[2]});
  });
  for (unsigned k = 0;
       const auto* moment : {&own.mean, &own.scale, &own.mean_slope, &own.covariance})
    store(View(moments, rows, moment_count)(group_id(), k++), *moment);
}

// Groups along x share out the rows, and each leaves its part of the parameters' gradients in
// `parts`. Those along y have the pieces of a long row.
IRON_KERNEL(norm_gradients, Tensor<T> x, Tensor<T> weight, Tensor<T> d_out, Tensor<T> d_sum,
            Tensor<f32> moments, Tensor<T> d_x, Tensor<f32> parts, Scalar<u32> rows, Scalar<u32> n,
            Scalar<f32> epsilon, Constant<u32> tile_height, Constant<u32> tile_width,
            Constant<boolean> centres, Constant<boolean> adds, Constant<boolean> has_moments) {
  const TileShape shape(tile_height.value_or(1), tile_width.value_or(1024));
  const bool is_centred = centres.value_or(false);
  const auto column =
      has_moments.value_or(false) ? cast<u32>(group_id<1>() * shape.columns) : Value<u32>();
  const auto weights = load(View(weight, 1, n)(0, column), {1, shape.columns});
  Tile<f32> d_weights(shape);
  Tile<f32> d_biases(shape);
  for (const auto row : range(group_id<0>() * shape.rows, rows, group_count<0>() * shape.rows)) {
    const auto part = [&](const Tensor<T>& tensor) {
      return cast<f32>(load(View(tensor, rows, n)(row, column), shape));
    };
    const auto moment = [&](unsigned k) {
      return load(View(moments, rows, moment_count)(row, k), {shape.rows, 1});
    };
    const auto values = part(x);
    const auto gradients = part(d_out);
    const auto slopes = gradients * cast<f32>(weights);
    const auto found = [&] {
      const auto mean = is_centred ? row_sum(values) / cast<f32>(n) : Tile<f32>({shape.rows, 1});
      const auto centred =
          is_centred ? select(column_indices(shape.columns) < n, values - mean, 0.0f) : values;
      return moments_of(mean, n, epsilon,
                        [&](const auto& terms_of) { return row_sums(terms_of(centred, slopes)); });
    };
    const RowMoments own = has_moments.value_or(false)
                               ? RowMoments{moment(0), moment(1), moment(2), moment(3)}
                               : found();
    // With an epsilon of 0, a row past the last has an infinite scale.
    const auto scale = select(row + row_indices(shape.rows) < rows, own.scale, 0.0f);
    const auto normal = (is_centred ? values - own.mean : values) * scale;
    auto result =
        fma(normal, -own.covariance, is_centred ? slopes - own.mean_slope : slopes) * scale;
    if (adds.value_or(false)) result += part(d_sum);
    store(View(d_x, rows, n)(row, column), cast<T>(result));
    d_weights = fma(gradients, normal, d_weights);
    d_biases += gradients;
  }
  const View all(parts, 2 * group_count<0>(), n);
  store(all(group_id<0>(), column), column_sum(d_weights));
  if (is_centred) store(all(group_count<0>() + group_id<0>(), column), column_sum(d_biases));
}

IRON_KERNEL(add_parameter_parts, Tensor<f32> parts, Tensor<T> d_weight, Tensor<T> d_bias,
            Scalar<u32> count, Scalar<u32> n, Constant<boolean> centres) {
  const TileShape shape(256, 32);
  const auto column = group_id() * shape.columns;
  const auto total = [&](const Value<u32>& first) {
    Tile<f32> sum(shape);
    for (const auto row : range(0, count, shape.rows))
      sum += load(View(parts[first * n], count, n)(row, column), shape);
    return cast<T>(column_sum(sum));
  };
  store(View(d_weight, 1, n)(0, column), total(0));
  if (centres.value_or(false)) store(View(d_bias, 1, n)(0, column), total(count));
}

namespace {

constexpr std::size_t longest_whole_row = 8192;

Plan norm_backward_plan(const DeviceInfo& device, DType dt, const Shape& shape, bool centres,
                        bool adds, float epsilon) {
  require_dtype("x", dt);
  require_rank("x", shape, 1);
  require_epsilon(epsilon);
  const std::size_t n = shape[-1];
  const std::size_t rows = shape.without(-1).volume();
  Plan plan;
  plan.input("x", shape, dt);
  plan.input("weight", n, dt);
  plan.input("d_out", shape, dt);
  if (adds) plan.input("d_sum", shape, dt);
  plan.output("d_x", shape, dt);
  plan.output("d_weight", n, dt);
  if (centres) plan.output("d_bias", n, dt);
  if (n == 0) return plan;

  const bool has_moments = n > longest_whole_row;
  const std::size_t widest =
      has_moments ? std::max<std::size_t>(4096, std::bit_ceil(n) / 32768) : longest_whole_row;
  const Constants choices = row_tile_choices(device, n, 2048, widest);
  const std::size_t pieces = ceil_div(n, choices["tile_width"]);
  // A multiprocessor has registers for about this many threads, and a second wave would be ragged.
  const std::size_t resident = ((centres ? 384 : 512) + (choices["group"] / 2)) / choices["group"];
  const std::size_t groups =
      std::min(ceil_div(rows, choices["tile_height"]),
               ceil_div(device.processors * (is_cpu(device) ? 1 : resident), pieces));
  plan.scratch("parts", 2 * groups * n, f32);
  if (rows > 0 && has_moments) {
    plan.scratch("moments", rows * moment_count, f32);
    plan.launch(find_row_moments::kernel_ir_for(dt), Grid::groups(rows, tile_group(device, 256)),
                {"x", "weight", "d_out", "moments", rows, n, epsilon},
                {{"tile_width", 2048}, {"centres", centres}});
  }
  Constants constants = row_tile_constants(choices);
  constants.set("centres", centres);
  constants.set("adds", adds);
  constants.set("has_moments", has_moments);
  if (rows > 0) {
    plan.launch(norm_gradients::kernel_ir_for(dt), Grid::groups({groups, pieces}, choices["group"]),
                {"x", "weight", "d_out", plan.if_declared("d_sum"), plan.if_declared("moments"),
                 "d_x", "parts", rows, n, epsilon},
                constants);
  }
  plan.launch(add_parameter_parts::kernel_ir_for(dt),
              Grid::groups(ceil_div(n, 32), tile_group(device, 256)),
              {"parts", "d_weight", plan.if_declared("d_bias"), groups, n}, {{"centres", centres}});
  return plan;
}

}  // namespace

void kernels::rms_norm_backward(const Queue& queue, const TensorView& x, const TensorView& weight,
                                const TensorView& d_out, const std::optional<TensorView>& d_sum,
                                const TensorView& d_x, const TensorView& d_weight, float epsilon) {
  run(queue, "rms_norm_backward",
      {{"x", x},
       {"weight", weight},
       {"d_out", d_out},
       {"d_sum", d_sum},
       {"d_x", d_x},
       {"d_weight", d_weight}},
      norm_backward_plan, x.dtype(), x.shape(), false, d_sum.has_value(), epsilon);
}

void kernels::layer_norm_backward(const Queue& queue, const TensorView& x, const TensorView& weight,
                                  const TensorView& d_out, const std::optional<TensorView>& d_sum,
                                  const TensorView& d_x, const TensorView& d_weight,
                                  const TensorView& d_bias, float epsilon) {
  run(queue, "layer_norm_backward",
      {{"x", x},
       {"weight", weight},
       {"d_out", d_out},
       {"d_sum", d_sum},
       {"d_x", d_x},
       {"d_weight", d_weight},
       {"d_bias", d_bias}},
      norm_backward_plan, x.dtype(), x.shape(), true, d_sum.has_value(), epsilon);
}

#ifndef IRON_KERNELS_LIBRARY

#include "oracles.h"
#include "plan/setups.h"

static TestSetup layer_norm_backward_test(std::size_t rows, std::size_t n, DType dt) {
  constexpr float epsilon = 0.5f;
  const std::vector inputs{TestBuffer::random("x", rows * n, dt),
                           TestBuffer::random("weight", n, dt),
                           TestBuffer::random("d_out", rows * n, dt)};
  const std::vector<double> weight = inputs[1].values();
  const std::vector<double> d_out = inputs[2].values();
  std::vector<double> d_weight(n);
  std::vector<double> d_bias(n);
  const double share = 1.0 / static_cast<double>(n);
  auto slope = d_out.begin();
  const auto d_x = map_rows(inputs[0].values(), n, [&](std::span<double> row) {
    const double mean = std::reduce(row.begin(), row.end()) * share;
    for (double& value : row) value -= mean;
    const double scale =
        1 /
        std::sqrt((std::inner_product(row.begin(), row.end(), row.begin(), 0.0) * share) + epsilon);
    const std::span slopes(std::exchange(slope, slope + std::ssize(row)), n);
    double mean_slope = 0;
    double covariance = 0;
    for (std::size_t i = 0; i < n; ++i) {
      row[i] *= scale;
      mean_slope += slopes[i] * weight[i] * share;
      covariance += slopes[i] * weight[i] * row[i] * share;
      d_weight[i] += slopes[i] * row[i];
      d_bias[i] += slopes[i];
    }
    for (std::size_t i = 0; i < n; ++i)
      row[i] = ((slopes[i] * weight[i]) - mean_slope - (row[i] * covariance)) * scale;
  });
  // A row's means are trees of fewer than 64 additions, and a column's sum has a term from each
  // row.
  return test_of(norm_backward_plan(current_device(), dt, {rows, n}, true, false, epsilon), inputs,
                 {TestBuffer::from_values("d_x", d_x, dt),
                  TestBuffer::from_values("d_weight", d_weight, dt),
                  TestBuffer::from_values("d_bias", d_bias, dt)})
      .tolerance(0, static_cast<double>(rows * (rows + 64)) * 2 * f32_rounding);
}

IRON_TEST("training/layer_norm", f32) { return layer_norm_backward_test(37, 131, dt); }
IRON_TEST("training/layer_norm/long", f32) { return layer_norm_backward_test(3, 8209, dt); }

#endif
