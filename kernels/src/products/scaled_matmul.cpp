// Products of 8-bit matrices, with their scales.
#include <iron/kernels/matmul.h>

#include <bit>

#include "plan/run.h"
#include "products/product_tile.h"
#include "tiling.h"

using namespace iron;
using namespace iron::kernels;

namespace {

constexpr unsigned scale_block = 128;

// What one of an operand's scales covers.
enum class Scaling : std::uint8_t { none, tensor, row, row_piece, block };

bool varies_with_depth(Scaling scaling) {
  return scaling == Scaling::row_piece || scaling == Scaling::block;
}

// The scales of a tile's rows.
class Scales {
 public:
  Scales(const Array<f32>& scales, const Constant<u32>& scaling, const Value<u32>& rows,
         const Value<u32>& k, const Value<u32>& first, unsigned count)
      : scales_(scales),
        scaling_(static_cast<Scaling>(scaling.value_or(0))),
        blocks_((k + (scale_block - 1)) / scale_block),
        first_(first),
        last_(rows - 1),
        count_(count) {}

  bool vary_with_depth() const { return varies_with_depth(scaling_); }

  /// Return those that apply to one block of the depth alone
  Tile<f32> of_block(const Value<u32>& block) const {
    if (!vary_with_depth()) return Tile<f32>({1, 1}, 1);
    if (scaling_ == Scaling::row_piece) return gather(scales_, (rows() * blocks_) + block);
    if (!std::has_single_bit(count_))
      return gather(scales_, (rows() / scale_block * blocks_) + block);
    Tile<f32> own({count_, 1});
    for (unsigned row = 0; row < count_; row += scale_block) {
      const auto scale = load(scales_[(min(first_ + row, last_) / scale_block * blocks_) + block]);
      own = select(row_indices(count_) >= row, scale, own);
    }
    return own;
  }

  /// Return the others
  Tile<f32> of_sum() const {
    if (scaling_ == Scaling::row) return gather(scales_, rows());
    return Tile<f32>({1, 1}, scaling_ == Scaling::tensor ? load(scales_[0]) : Value<f32>(1));
  }

 private:
  Tile<u32> rows() const { return min(first_ + row_indices(count_), last_); }

  Array<f32> scales_;
  Scaling scaling_;
  Value<u32> blocks_;
  Value<u32> first_;
  Value<u32> last_;
  unsigned count_;
};

}  // namespace

IRON_KERNEL_TU(scaled_tiles, (f8e4m3, f8e5m2, i8), (f32, f16, bf16, i32), Tensor<T> a,
               Tensor<f32> a_scales, Tensor<T> b, Tensor<f32> b_scales, Tensor<U> out,
               Scalar<u32> m, Scalar<u32> n, Scalar<u32> k, Scalar<u32> a_stride,
               Scalar<u32> b_stride, Scalar<u32> first_y, Constant<u32> tile_height,
               Constant<u32> tile_width, Constant<u32> tile_depth,
               Constant<boolean> tile_transposed, Constant<u32> a_scaling,
               Constant<u32> b_scaling) {
  fast_math();
  const ProductTile tile(tile_height, tile_width, tile_depth, tile_transposed);
  const auto row = group_id<0>() * tile.height;
  const auto column = (first_y + group_id<1>()) * tile.width;
  const Scales left_scales(a_scales, a_scaling, m, k, row, tile.height);
  const Scales right_scales(b_scales, b_scaling, n, k, column, tile.width);
  const auto left = [&](const Value<u32>& i) {
    return load(View(a, m, k, a_stride)(row, i), {tile.height, tile.depth});
  };
  const auto right = [&](const Value<u32>& i) {
    return transpose(load(View(b, n, k, b_stride)(column, i), {tile.width, tile.depth}));
  };
  const auto finish = [&](const Tile<f32>& sum) {
    const auto scaled = sum * left_scales.of_sum() * transpose(right_scales.of_sum());
    store(View(out, m, n)(row, column), cast<U>(scaled));
  };

  if (left_scales.vary_with_depth() || right_scales.vary_with_depth()) {
    Tile<f32> sum({tile.height, tile.width});
    for (const auto i : range(0, k, tile.depth)) {
      sum = scaled_dot(left(i), left_scales.of_block(i / scale_block), right(i),
                       transpose(right_scales.of_block(i / scale_block)), sum);
    }
    return finish(sum);
  }
  ProductSum<T == i8 ? i32 : f32> sum(tile);
  for (const auto i : range(0, k, tile.depth)) sum.add(left(i), right(i));
  if constexpr (U == i32) return store(View(out, m, n)(row, column), cast<U>(sum.total()));
  finish(cast<f32>(sum.total()));
}

namespace {

struct ScaledOperand {
  Shape shape;
  Shape scales;
  std::size_t has_scales;
};

Scaling declare_scales(Plan& plan, const char* name, const ScaledOperand& operand) {
  if (operand.has_scales == 0) return Scaling::none;
  const Shape& given = operand.scales;
  plan.input(name, given, f32);
  const std::size_t rows = operand.shape[0];
  const Shape by_pieces(rows, ceil_div(operand.shape[1], scale_block));
  const Shape by_blocks = by_pieces.with(0, ceil_div(rows, scale_block));
  if (given.volume() == 1 && given.rank() <= 2) return Scaling::tensor;
  if (given == Shape(rows) || given == Shape(rows, 1)) return Scaling::row;
  if (given == by_pieces) return Scaling::row_piece;
  if (given == by_blocks) return Scaling::block;
  refuse(std::string(name) + " must have one element or the shape " + to_string(Shape(rows)) +
         ", " + to_string(by_pieces) + " or " + to_string(by_blocks) + ", and has " +
         to_string(given));
}

Constants scaled_choices(const DeviceInfo& device, DType dt, const ProductSizes& sizes,
                         bool has_blocks) {
  Constants choices =
      product_choices(device, dt, sizes, has_blocks ? TileKind::in_blocks : TileKind::any);
  if (!has_blocks) return choices;
  // A step lies within one block.
  choices.set("tile_depth",
              std::bit_floor(std::min<std::uint64_t>(choices["tile_depth"], scale_block)));
  return choices;
}

Plan scaled_plan(const DeviceInfo& device, const Layouts& layouts, DType dt, const ScaledOperand& a,
                 const ScaledOperand& b, DType out) {
  require_dtype("a", dt, {f8e4m3, f8e5m2, i8});
  require_rank("a", a.shape, 2, 2);
  require_rank("b", b.shape, 2, 2);
  if (out != i32 || dt != i8 || a.has_scales + b.has_scales > 0) require_dtype("out", out);
  const ProductSizes sizes{1, a.shape[0], b.shape[0], a.shape[1]};
  Plan plan(layouts);
  plan.input("a", a.shape, dt);
  plan.input("b", {sizes.n, sizes.k}, dt);
  const Scaling left = declare_scales(plan, "a_scales", a);
  const Scaling right = declare_scales(plan, "b_scales", b);
  plan.output("out", {sizes.m, sizes.n}, out);
  if (sizes.m * sizes.n == 0) return plan;

  const Constants choices =
      scaled_choices(device, dt, sizes, varies_with_depth(left) || varies_with_depth(right));
  Constants constants = tile_constants(device, choices);
  constants.set("a_scaling", static_cast<unsigned>(left));
  constants.set("b_scaling", static_cast<unsigned>(right));
  const std::size_t a_stride = take_matrix(plan, "a");
  const std::size_t b_stride = take_matrix(plan, "b");
  in_parts(ceil_div(sizes.n, choices["tile_width"]), [&](std::size_t first_y, std::size_t y) {
    plan.launch(scaled_tiles::kernel_ir_for(dt, out),
                Grid::groups({ceil_div(sizes.m, choices["tile_height"]), y}, choices["group"]),
                {"a", plan.if_declared("a_scales"), "b", plan.if_declared("b_scales"), "out",
                 sizes.m, sizes.n, sizes.k, a_stride, b_stride, first_y},
                constants);
  });
  return plan;
}

ScaledOperand described(const TensorView& operand, const std::optional<TensorView>& scales) {
  return {operand.shape(), scales ? scales->shape() : Shape(), scales ? 1U : 0U};
}

}  // namespace

void kernels::scaled_matmul(const Queue& queue, const TensorView& a,
                            const std::optional<TensorView>& a_scales, const TensorView& b,
                            const std::optional<TensorView>& b_scales, const TensorView& out) {
  run_strided(queue, "scaled_matmul",
              {{"a", a}, {"a_scales", a_scales}, {"b", b}, {"b_scales", b_scales}, {"out", out}},
              scaled_plan, a.dtype(), described(a, a_scales), described(b, b_scales), out.dtype());
}

#ifndef IRON_KERNELS_LIBRARY

#include "products/oracle.h"

// `a` has a scale for each piece of a row, and `b` for each block.
IRON_TEST("linalg/scaled_gemm", f8e4m3, i8) {
  constexpr std::size_t m = 37;
  constexpr std::size_t n = 131;
  constexpr std::size_t k = 200;
  const std::vector inputs{TestBuffer::random("a", m * k, dt), TestBuffer::random("b", n * k, dt),
                           TestBuffer::random("a_scales", m * 2, f32),
                           TestBuffer::random("b_scales", 4, f32)};
  const auto term = [a = inputs[0].values(), b = inputs[1].values(), a_scales = inputs[2].values(),
                     b_scales = inputs[3].values()](std::size_t element, std::size_t i) {
    return a[(element / n * k) + i] * a_scales[(element / n * 2) + (i / scale_block)] *
           b[(element % n * k) + i] * b_scales[(element % n / scale_block * 2) + (i / scale_block)];
  };
  // Hopper's tensor cores keep about 14 bits of a sum of fp8 products.
  return sums_test(
      scaled_plan(device_with(1), {}, dt, {{m, k}, {m, 2}, 1}, {{n, k}, {2, 2}, 1}, f32), inputs, k,
      dt == i8 ? 0 : 0x1p-12, term);
}

#endif
