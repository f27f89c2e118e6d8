#include <iron/kernels/norm.h>

#include <numeric>

#include "norm_launch.h"
#include "oracles.h"
#include "plan/run.h"
#include "plan/setups.h"
#include "plan/tuned.h"
#include "row.h"

using namespace iron;
using namespace iron::kernels;

template <DType T>
static Value<f32> total_of(Row<T>& row, const Team& team) {
  Value<f32> total;
  row.pass([&](const Batch& batch) { total += sum_of(batch); });
  return team.sum(total);
}

// A pass of its own, since the mean of the squares less the square of the mean would cancel.
template <DType T>
static Value<f32> squares_about(const Value<f32>& mean, Row<T>& row, const Team& team) {
  Value<f32> total;
  row.pass([&](const Batch& batch) {
    Value<f32> subtotal;
    for (const Piece& piece : batch) {
      Value<f32> squares = subtotal;
      for (const auto& value : piece.values) squares = fma(value - mean, value - mean, squares);
      subtotal = select(piece.exists, squares, subtotal);
    }
    total += subtotal;
  });
  return team.sum(total);
}

namespace {

struct Norm {
  bool centres;
  bool adds;
};
constexpr Norm rms{false, false};
constexpr Norm layer{true, false};
constexpr Norm add_rms{false, true};
constexpr Norm add_layer{true, true};

template <DType T>
struct NormTensors {
  Array<T> x;
  RowIn<T> residual;
  Array<T> weight;
  Array<T> bias;
  RowIn<T> sum;
  RowIn<T> out;
};

// Which tensor a kernel reads an input from.
enum class Source : std::uint8_t { own, sum, out };

}  // namespace

template <DType T>
static void normalize(Norm norm, const RowLayout& layout, const NormTensors<T>& tensors,
                      const Value<u32>& x_stride, const Value<u32>& rows, const Value<u32>& n,
                      const Value<f32>& epsilon) {
  const bool is_centred = norm.centres;
  layout.require_to_suit(T, n);
  const Team team = layout.team();
  std::vector<RowIn<T>> terms{tensors.x};
  if (norm.adds) terms.push_back(tensors.residual);
  Row<T> row(layout, terms, team.id() * x_stride, select(team.is_among(rows), n, 0));

  const auto mean = is_centred ? total_of(row, team) / cast<f32>(n) : Value<f32>();
  const auto scale = rsqrt((squares_about(mean, row, team) / cast<f32>(n)) + epsilon);

  row.pass([&](const Batch& batch) {
    for (const Piece& piece : batch) {
      IRON_IF(piece.exists) {
        Run<> values = piece.values;
        const auto weights = read_run(tensors.weight[piece.column], values.size());
        const auto biases =
            is_centred ? read_run(tensors.bias[piece.column], values.size()) : Run<T>();
        if (norm.adds) row.write(tensors.sum, piece, values);
        for (std::size_t k = 0; k < values.size(); ++k) {
          const auto normal = (values[k] - mean) * scale;
          values[k] = is_centred ? fma(normal, cast<f32>(weights[k]), cast<f32>(biases[k]))
                                 : normal * cast<f32>(weights[k]);
        }
        row.write(tensors.out, piece, values);
      }
    }
  });
}

// Layer norm if `centres`, and else RMS norm. Only with `adds` does it use `residual` and `sum`.
IRON_KERNEL(normalize_rows, Tensor<T> x, Tensor<T> residual, Tensor<T> weight, Tensor<T> bias,
            Tensor<T> sum, Tensor<T> out, Scalar<u32> rows, Scalar<u32> n, Scalar<f32> epsilon,
            Constant<boolean> centres, Constant<boolean> adds, Constant<u64> row_layout) {
  normalize<T>({centres.value_or(false), adds.value_or(false)}, RowLayout::from(row_layout),
               {x, residual, weight, bias, sum, out}, n, rows, n, epsilon);
}

IRON_KERNEL(strided_norm, Tensor<T> x, Tensor<T> residual, Tensor<T> weight, Tensor<T> bias,
            Tensor<T> sum, Tensor<T> out, Scalar<u32> rows, Scalar<u32> n, Scalar<f32> epsilon,
            Scalar<u32> x_stride, Scalar<u32> residual_stride, Scalar<u32> sum_stride,
            Scalar<u32> out_stride, Constant<boolean> centres, Constant<boolean> adds,
            Constant<u32> x_source, Constant<u32> residual_source, Constant<u64> row_layout) {
  const auto holder = [&](const Constant<u32>& source, const Array<T>& own) {
    return std::array<Array<T>, 3>{own, sum, out}.at(source.value_or(0));
  };
  const auto layout = RowLayout::from(row_layout);
  const auto row = layout.team().id();
  normalize<T>({centres.value_or(false), adds.value_or(false)}, layout,
               {holder(x_source, x),
                {holder(residual_source, residual), row * residual_stride},
                weight,
                bias,
                {sum, row * sum_stride},
                {out, row * out_stride}},
               x_stride, rows, n, epsilon);
}

namespace {

Source source_of(Plan& plan, const char* input) {
  const std::string output = plan.read_in_place(input);
  if (output.empty()) return Source::own;
  return output == "sum" ? Source::sum : Source::out;
}

RowLayout norm_layout(const DeviceInfo& device, Norm norm, DType dt, std::size_t rows,
                      std::size_t n) {
  // A plain norm of 16-bit rows has registers to spare, and gains from smaller teams. A
  // ragged row needs threads for its edges.
  const bool is_light = !norm.adds && dt != f32 && n % widest_run(dt) == 0;
  const RowLayout usual = choose_row_layout(device, dt, n, is_light ? 4 : 2);
  const std::string variant = std::string(norm.adds ? "add, " : "") +
                              (norm.centres ? "layer" : "rms") + ", rows of " + std::to_string(n);
  Tuning tuning(normalize_rows::kernel_ir_for(dt), {rows});
  tuning.vary_setup("threads", {32, 64, 128, 256, 512, 1024})
      .vary_setup("batch", {1, 2, 4, 8})
      .where([runs = n / usual.width(dt)](const Constants& c) {
        return c["threads"] * c["batch"] < 2 * runs;
      })
      .defaults({{"threads", usual.threads}, {"batch", usual.batch}});
  const Choice choice = tuned(tuning.variant(variant).reach(4), device);
  return with_team(usual, device, dt, n, choice["threads"], choice["batch"]);
}

Plan norm_plan(const DeviceInfo& device, const Layouts& layouts, Norm norm, DType dt,
               const Shape& shape, float epsilon) {
  require_dtype("x", dt);
  require_rank("x", shape, 1);
  require_epsilon(epsilon);
  const std::size_t n = shape[-1];
  Plan plan(layouts);
  plan.input("x", shape, dt);
  if (norm.adds) plan.input("residual", shape, dt);
  plan.input("weight", n, dt);
  if (norm.centres) plan.input("bias", n, dt);
  if (norm.adds) plan.output("sum", shape, dt);
  plan.output("out", shape, dt);
  if (shape.volume() == 0) return plan;

  const std::size_t rows = shape.volume() / n;
  const RowLayout layout = norm_layout(device, norm, dt, rows, n);
  const auto only_if = [](bool used, const char* name) {
    return used ? Plan::Binding(name) : Plan::Binding();
  };
  const auto stride_if = [&](bool used, const char* name) {
    return used ? take_rows(plan, name) : n;
  };
  const std::array strides{take_rows(plan, "x"), stride_if(norm.adds, "residual"),
                           stride_if(norm.adds, "sum"), take_rows(plan, "out")};
  const Source x = source_of(plan, "x");
  const Source residual = norm.adds ? source_of(plan, "residual") : Source::own;
  if (x != Source::own || residual != Source::own || strides != std::array{n, n, n, n}) {
    plan.launch(
        strided_norm::kernel_ir_for(dt), layout.team().grid(rows),
        {only_if(x == Source::own, "x"), only_if(norm.adds && residual == Source::own, "residual"),
         "weight", plan.if_declared("bias"), plan.if_declared("sum"), "out", rows, n, epsilon,
         strides[0], strides[1], strides[2], strides[3]},
        {{"centres", norm.centres},
         {"adds", norm.adds},
         {"x_source", static_cast<unsigned>(x)},
         {"residual_source", static_cast<unsigned>(residual)},
         {"row_layout", layout.bits()}});
    return plan;
  }
  plan.launch(normalize_rows::kernel_ir_for(dt), layout.team().grid(rows),
              {"x", plan.if_declared("residual"), "weight", plan.if_declared("bias"),
               plan.if_declared("sum"), "out", rows, n, epsilon},
              {{"centres", norm.centres}, {"adds", norm.adds}, {"row_layout", layout.bits()}});
  return plan;
}

}  // namespace

void kernels::require_epsilon(float epsilon) {
  if (!(epsilon >= 0))
    refuse("epsilon must be 0 or more, and is " + ConstValue(epsilon).to_string());
}

void kernels::add_rms_norm_launch(Plan& plan, const DeviceInfo& device, const char* x,
                                  const char* weight, const char* out, float epsilon) {
  const Plan::Operand input = plan.operand(x);
  const std::size_t n = input.shape[-1];
  const std::size_t rows = input.shape.volume() / n;
  const RowLayout layout = norm_layout(device, rms, input.dtype, rows, n);
  plan.launch(normalize_rows::kernel_ir_for(input.dtype), layout.team().grid(rows),
              {x, {}, weight, {}, {}, out, rows, n, epsilon},
              {{"centres", false}, {"adds", false}, {"row_layout", layout.bits()}});
}

void kernels::rms_norm(const Queue& queue, const TensorView& x, const TensorView& weight,
                       const TensorView& out, float epsilon) {
  run_strided(queue, "rms_norm", {{"x", x}, {"weight", weight}, {"out", out}}, norm_plan, rms,
              x.dtype(), x.shape(), epsilon);
}

void kernels::layer_norm(const Queue& queue, const TensorView& x, const TensorView& weight,
                         const TensorView& bias, const TensorView& out, float epsilon) {
  run_strided(queue, "layer_norm", {{"x", x}, {"weight", weight}, {"bias", bias}, {"out", out}},
              norm_plan, layer, x.dtype(), x.shape(), epsilon);
}

void kernels::add_rms_norm(const Queue& queue, const TensorView& x, const TensorView& residual,
                           const TensorView& weight, const TensorView& sum, const TensorView& out,
                           float epsilon) {
  run_strided(queue, "add_rms_norm",
              {{"x", x}, {"residual", residual}, {"weight", weight}, {"sum", sum}, {"out", out}},
              norm_plan, add_rms, x.dtype(), x.shape(), epsilon);
}

void kernels::add_layer_norm(const Queue& queue, const TensorView& x, const TensorView& residual,
                             const TensorView& weight, const TensorView& bias,
                             const TensorView& sum, const TensorView& out, float epsilon) {
  run_strided(queue, "add_layer_norm",
              {{"x", x},
               {"residual", residual},
               {"weight", weight},
               {"bias", bias},
               {"sum", sum},
               {"out", out}},
              norm_plan, add_layer, x.dtype(), x.shape(), epsilon);
}

#ifndef IRON_KERNELS_LIBRARY

namespace {

constexpr float epsilon = 1e-3f;  // Large enough that a test would miss it.

TestSetup norm_test(Norm norm, const std::vector<double>& values, std::size_t n, DType dt,
                    const Layouts& layouts = {}) {
  const auto weight = TestBuffer::random("weight", n, dt);
  const auto bias = (norm.centres ? TestBuffer::random : TestBuffer::zeros)("bias", n, dt);
  std::vector inputs{TestBuffer::from_values("x", values, dt), weight};
  if (norm.centres) inputs.push_back(bias);
  std::vector<TestBuffer> outputs;
  std::vector<double> sums = inputs.front().values();
  if (norm.adds) {
    inputs.push_back(TestBuffer::random("residual", values.size(), dt));
    std::ranges::transform(sums, inputs.back().values(), sums.begin(), std::plus());
    sums = outputs.emplace_back(TestBuffer::from_values("sum", sums, dt)).values();
  }

  double largest = 0;  // Of the finite elements, once scaled.
  const auto normalize_row = [&, weights = weight.values(),
                              biases = bias.values()](std::span<double> row) {
    const auto count = static_cast<double>(n);
    const double mean = norm.centres ? std::reduce(row.begin(), row.end()) / count : 0;
    double squares = 0;
    for (const double value : row) squares += (value - mean) * (value - mean);
    const double scale = 1 / std::sqrt((squares / count) + epsilon);
    for (std::size_t i = 0; i < n; ++i) {
      largest = std::fmax(largest, std::abs(row[i] * scale));
      row[i] = ((row[i] - mean) * scale * weights[i]) + biases[i];
    }
  };
  outputs.push_back(TestBuffer::from_values("out", map_rows(sums, n, normalize_row), dt));

  // A sum's roundings, and eight round it. Without a mean or a bias nothing cancels. With them, the
  // errors of the mean and of the scale are each a part of the largest element.
  const auto depth =
      summation_depth(norm_layout(current_device(), norm, dt, values.size() / n, n), dt, n);
  const double error = static_cast<double>(depth + 8) * f32_rounding;
  return test_of(norm_plan(current_device(), layouts, norm, dt, {values.size() / n, n}, epsilon),
                 inputs, outputs)
      .tolerance(error, norm.centres ? 2 * error * largest : 0);
}

TestSetup random_test(Norm norm, std::size_t rows, std::size_t n, DType dt,
                      const Layouts& layouts = {}) {
  return norm_test(norm, random_values("x", rows * n, -1, 2), n, dt, layouts);
}

// Its rows are zeros, a constant, with an infinity, with a NaN, and ordinary.
TestSetup extremes_test(Norm norm, DType dt) {
  return norm_test(norm, {0, 0, 0, 3, 3, 3, 1, -infinity, 2, 1, 2, NAN, 1, 2, 4}, 3, dt);
}

BenchSetup norm_bench(Norm norm, DType dt) {
  const Shape shape(current_device().is_gpu ? 16384 : 1024, 4096);
  return bench_of(norm_plan(current_device(), {}, norm, dt, shape, epsilon))
      .flops((norm.centres ? 8U : 4U) * shape.volume());
}

}  // namespace

IRON_TEST("norm/rms", f32, f16, bf16) { return random_test(rms, 9, 4099, dt); }
IRON_TEST("norm/rms/aligned", f32, f16, bf16) { return random_test(rms, 3, 4096, dt); }
IRON_TEST("norm/rms/heads", bf16) { return random_test(rms, 37, 128, dt); }
IRON_TEST("norm/rms/one", f32) { return random_test(rms, 3, 1, dt); }
IRON_TEST("norm/rms/extremes", f32) { return extremes_test(rms, dt); }
IRON_TEST("norm/layer", f32, f16, bf16) { return random_test(layer, 9, 4099, dt); }
IRON_TEST("norm/layer/aligned", f32, bf16) { return random_test(layer, 3, 4096, dt); }
IRON_TEST("norm/layer/one", f32) { return random_test(layer, 3, 1, dt); }
IRON_TEST("norm/layer/extremes", f32) { return extremes_test(layer, dt); }
IRON_TEST("norm/layer/far_from_zero", f32) {
  return norm_test(layer, random_values("x", std::size_t{2} * 4099, 999, 1001), 4099, dt);
}
IRON_TEST("norm/add_rms", f32, bf16) { return random_test(add_rms, 5, 1031, dt); }
IRON_TEST("norm/add_rms/aligned", bf16) { return random_test(add_rms, 3, 4096, dt); }
IRON_TEST("norm/add_layer/aligned", bf16) { return random_test(add_layer, 3, 4096, dt); }
IRON_TEST("norm/add_layer", f16) { return random_test(add_layer, 5, 1031, dt); }
IRON_TEST("norm/add_layer/wide", f32) { return random_test(add_layer, 2, 65536 + 4 + 1, dt); }
IRON_TEST("norm/rms/strided", bf16) {
  return random_test(rms, 37, 128, dt, {{{"x", {{37, 128}, {384, 1}}}}});
}
IRON_TEST("norm/add_layer/in place", bf16) {
  const Layout rows{{5, 1031}, {1036, 1}};
  return random_test(add_layer, 5, 1031, dt,
                     {{{"residual", rows}, {"sum", rows}}, {{"x", "out"}, {"residual", "sum"}}});
}

IRON_BENCH("norm/rms", f32, f16, bf16) { return norm_bench(rms, dt); }
IRON_BENCH("norm/layer", f32, bf16) { return norm_bench(layer, dt); }
IRON_BENCH("norm/add_rms", bf16) { return norm_bench(add_rms, dt); }
IRON_BENCH("norm/add_layer", bf16) { return norm_bench(add_layer, dt); }

#endif
