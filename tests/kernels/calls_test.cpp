// The library's public calls: that each reaches its plan, and what they refuse. Their arithmetic is
// tested beside the kernels.
#include <gtest/gtest.h>
#include <iron/error.h>
#include <iron/kernels.h>

#include <cmath>
#include <numeric>

namespace iron::kernels {
namespace {

using Numbers = std::vector<double>;

class Calls : public ::testing::Test {
 protected:
  // It starts one element into its buffer, so that no wide access is aligned.
  TensorView tensor(const Shape& shape, Numbers values = {}, DType dtype = f32) {
    values.resize(shape.volume(), 77);
    values.insert(values.begin(), 0);
    return {buffers_.emplace_back(device_.buffer_from(values, dtype)).slice(1, shape.volume()),
            shape};
  }

  Numbers values_of(const TensorView& view) const {
    for (const Buffer& buffer : buffers_) {
      if (buffer.slice(1, buffer.size() - 1).data() != view.buffer().data()) continue;
      const Numbers all = buffer.values();
      return {all.begin() + 1, all.end()};
    }
    return {};
  }

  const Queue& queue() const { return queue_; }

 private:
  Device device_ = Device::best();
  Queue queue_{device_};
  std::vector<Buffer> buffers_;
};

template <class Call>
std::string refusal_of(const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was refused";
}

TEST_F(Calls, ElementWiseFunctionsRepeatTheirSecondTensor) {
  const auto x = tensor({2, 2}, {-1, 2, -3, 4});
  const auto out = tensor({2, 2});
  relu(queue(), x, out);
  EXPECT_EQ(values_of(out), (Numbers{0, 2, 0, 4}));
  subtract(queue(), x, tensor(2, {10, 20}), out);
  EXPECT_EQ(values_of(out), (Numbers{-11, -18, -13, -16}));
  EXPECT_EQ(refusal_of([&] { add(queue(), x, tensor({3, 1}), out); }),
            "add: a and b do not broadcast: they have (2, 2) and (3, 1)");
}

TEST_F(Calls, ReductionsTakeRowsOrAWholeBuffer) {
  const auto x = tensor({2, 4}, {1, 5, 2, 5, -4, -3, -2, -9});
  const auto out = tensor(2);
  max(queue(), x, out);
  EXPECT_EQ(values_of(out), (Numbers{5, -2}));
  const auto places = tensor(2, {}, u32);
  argmax(queue(), x, places);
  EXPECT_EQ(values_of(places), (Numbers{1, 2}));
  const auto total = tensor({});
  sum(queue(), x.buffer(), total);
  EXPECT_EQ(values_of(total), Numbers{-5});
}

TEST_F(Calls, RowsAreNormalised) {
  const auto x = tensor(4, {3, -1, 3, -1});
  const auto residual = tensor(4, {1, -3, 1, -3});
  const auto weight = tensor(4, {1, 2, 3, 4});
  const auto bias = tensor(4, {10, 20, 30, 40});
  const auto added = tensor(4);
  const auto out = tensor(4);
  rms_norm(queue(), x, weight, out, 11);
  EXPECT_EQ(values_of(out), (Numbers{0.75, -0.5, 2.25, -1}));
  layer_norm(queue(), x, weight, bias, out, 0);
  EXPECT_EQ(values_of(out), (Numbers{11, 18, 33, 36}));
  add_rms_norm(queue(), x, residual, weight, added, out, 0);
  EXPECT_EQ(values_of(out), (Numbers{1, -2, 3, -4}));
  add_layer_norm(queue(), x, residual, weight, bias, added, out, 48);
  EXPECT_EQ(values_of(out), (Numbers{10.5, 19, 31.5, 38}));
  EXPECT_EQ(values_of(added), (Numbers{4, -4, 4, -4}));
  softmax(queue(), tensor(4, {7, -INFINITY, 7, -INFINITY}), out);
  EXPECT_EQ(values_of(out), (Numbers{0.5, 0, 0.5, 0}));
  EXPECT_EQ(refusal_of([&] { rms_norm(queue(), x, weight, out, -1); }),
            "rms_norm: epsilon must be 0 or more, and is -1.0");
}

TEST_F(Calls, RopeTurnsPairsOfEitherKind) {
  const auto x = tensor({1, 1, 4}, {1, 2, 3, 4});
  const auto cosines = tensor({1, 2}, {0, 1});
  const auto sines = tensor({1, 2}, {1, 0});
  const auto out = tensor({1, 1, 4});
  rope(queue(), x, cosines, sines, out);
  EXPECT_EQ(values_of(out), (Numbers{-3, 2, 1, 4}));
  rope(queue(), x, cosines, sines, out, RopePairs::interleaved);
  EXPECT_EQ(values_of(out), (Numbers{-2, 1, 3, 4}));
  EXPECT_EQ(refusal_of([&] { rope(queue(), x, tensor({1, 3}), tensor({1, 3}), out); }),
            "rope: cos has 3 pairs, and a head only 4 elements");
}

TEST_F(Calls, RowsMove) {
  const auto table = tensor({3, 2}, {1, 2, 3, 4, 5, 6});
  const auto transposed = tensor({2, 3});
  transpose(queue(), table, transposed);
  EXPECT_EQ(values_of(transposed), (Numbers{1, 3, 5, 2, 4, 6}));
  const auto indices = tensor({2, 2}, {2, -1, 0, 2}, i32);
  const auto rows = tensor({2, 2, 2});
  gather(queue(), table, indices, rows);
  EXPECT_EQ(values_of(rows), (Numbers{5, 6, 0, 0, 1, 2, 5, 6}));
  scatter_add(queue(), rows, indices, table);
  EXPECT_EQ(values_of(table), (Numbers{2, 4, 3, 4, 15, 18}));
  EXPECT_EQ(refusal_of([&] { gather(queue(), table, tensor({2, 2}), rows); }),
            "gather: indices must be i32, u32 or i64, and is f32");
}

TEST_F(Calls, MatricesMultiply) {
  const auto a = tensor({2, 3}, {1, 2, 3, 4, 5, 6});
  const auto out = tensor({2, 2});
  matmul(queue(), a, tensor({3, 2}, {1, 0, 0, 1, 1, -1}), out);
  EXPECT_EQ(values_of(out), (Numbers{4, -1, 10, -1}));
  matmul(queue(), a, a, out, {.transpose_b = true});
  EXPECT_EQ(values_of(out), (Numbers{14, 32, 32, 77}));
  EXPECT_EQ(
      refusal_of([&] { matmul(queue(), a, a, out); }),
      "matmul: a has the shape (2, 3) and b (2, 3), so the axes to sum over have 3 and 2 elements");
  EXPECT_EQ(
      refusal_of([&] { matmul(queue(), tensor({2, 1, 1}), tensor({3, 1, 1}), out); }),
      "matmul: a has the shape (2, 1, 1) and b (3, 1, 1): their leading axes do not broadcast");
  EXPECT_EQ(refusal_of([&] { matmul(queue(), a, tensor({3, 2}, {}, f16), out); }),
            "matmul: b must be f32, and is f16");
  const auto bytes = tensor({2, 2}, {}, f8e4m3);
  EXPECT_EQ(refusal_of([&] { matmul(queue(), bytes, bytes, out); }),
            "matmul: a must be f32, f16 or bf16, and is f8e4m3");
}

// With queries of zero, each answer is the mean of the values that it sees.
TEST_F(Calls, AttentionSeesTheKeysThatItIsTold) {
  const auto q = tensor({2, 2, 1}, {0, 0, 0, 0});
  const auto v = tensor({1, 2, 1}, {2, 6});
  const auto out = tensor({2, 2, 1});
  attention(queue(), q, v, v, out, {.causal = true});
  EXPECT_EQ(values_of(out), (Numbers{2, 4, 2, 4}));
  EXPECT_EQ(refusal_of([&] { attention(queue(), q, v, v, out, {.scale = -1}); }),
            "attention: scale must be positive and finite, and is -1.0");
  EXPECT_EQ(
      refusal_of([&] { attention(queue(), v, q, q, out); }),
      "attention: q has the shape (1, 2, 1) and k (2, 2, 1): q's heads must be a multiple of k's");

  const auto cache = tensor({2, 1, 2, 1}, {2, 6, 10, 20});
  decode_attention(queue(), q, cache, cache, tensor(2, {1, 2}, u32), out);
  EXPECT_EQ(values_of(out), (Numbers{2, 2, 15, 15}));
  decode_attention(queue(), q, cache, cache, std::nullopt, out);
  EXPECT_EQ(values_of(out), (Numbers{4, 4, 15, 15}));
  EXPECT_EQ(refusal_of([&] { decode_attention(queue(), q, cache, cache, tensor(2), out); }),
            "decode_attention: lengths must be u32, and is f32");
  EXPECT_EQ(
      refusal_of([&] { decode_attention(queue(), q, cache, v, std::nullopt, out); }),
      "decode_attention: v has the shape (1, 2, 1) and k (2, 1, 2, 1): only their last axes may differ");
}

TEST_F(Calls, FiltersSlideOverImages) {
  const auto x = tensor({1, 2, 3, 1}, {1, 2, 3, 4, 5, 6});
  const auto weights = tensor({1, 1, 2, 1}, {10, 1});
  const ConvOptions options{.stride = {1, 2}, .padding = {0, 1}};
  const auto out = tensor(conv2d_shape(x.shape(), weights.shape(), options));
  EXPECT_EQ(out.shape(), Shape(1, 2, 2, 1));
  conv2d(queue(), x, weights, out, options);
  EXPECT_EQ(values_of(out), (Numbers{1, 23, 4, 56}));
  const auto sums = tensor({1, 1, 2, 1});
  conv2d(queue(), tensor({1, 1, 3, 32}, Numbers(96, 2)), tensor({1, 1, 2, 32}), sums);
  EXPECT_EQ(values_of(sums), Numbers(2, 64 * 2 * 77));

  const auto refusal = [&](const Shape& filters, const ConvOptions& wrong = {}) {
    return refusal_of([&] { conv2d(queue(), x, tensor(filters), out, wrong); });
  };
  EXPECT_EQ(refusal({1, 2, 1}), "conv2d: weights must have 4 axes, and has the shape (1, 2, 1)");
  EXPECT_EQ(
      refusal({1, 1, 2, 3}),
      "conv2d: x has the shape (1, 2, 3, 1) and weights (1, 1, 2, 3): the last axis of weights must be a group's 1 channels");
  EXPECT_EQ(refusal({1, 0, 2, 1}),
            "conv2d: weights has the shape (1, 0, 2, 1), so a filter has no height");
  const Shape filters = weights.shape();
  EXPECT_EQ(refusal(filters, {.stride = {1, 0}}),
            "conv2d: the stride of the width must be 1 or more");
  EXPECT_EQ(refusal(filters, {.dilation = {0, 1}}),
            "conv2d: the dilation of the height must be 1 or more");
  EXPECT_EQ(refusal(filters, {.dilation = {1, 3}}),
            "conv2d: x has a width of 3 with its padding, and a filter spans 4");
  EXPECT_EQ(refusal(filters, {.padding = {0x80000000, 0}}),
            "conv2d: x has a height of 4294967298 with its padding, and the limit is 4294901760");
  EXPECT_EQ(refusal(filters, {.groups = 0}), "conv2d: groups must be 1 or more");
  EXPECT_EQ(refusal(filters, {.groups = 2}),
            "conv2d: 2 groups must divide both x's 1 channels and the 1 filters");
}

TEST_F(Calls, RowsAreScannedAndSorted) {
  const auto x = tensor({2, 3}, {3, 1, 2, -1, 5, 5});
  const auto out = tensor({2, 3});
  cumsum(queue(), x, out);
  EXPECT_EQ(values_of(out), (Numbers{3, 4, 6, -1, 4, 9}));
  const auto order = tensor({2, 3}, {}, u32);
  sort(queue(), x, out, order);
  EXPECT_EQ(values_of(out), (Numbers{1, 2, 3, -1, 5, 5}));
  EXPECT_EQ(values_of(order), (Numbers{1, 2, 0, 0, 1, 2}));
  const auto greatest = tensor({2, 1});
  const auto places = tensor({2, 1}, {}, u32);
  top_k(queue(), x, greatest, places, 1);
  EXPECT_EQ(values_of(greatest), (Numbers{3, 5}));
  EXPECT_EQ(values_of(places), (Numbers{0, 1}));
  EXPECT_EQ(refusal_of([&] { top_k(queue(), x, greatest, places, 4); }),
            "top_k: k is 4, and a row has only 3 elements");
}

TEST_F(Calls, BothOperandsBroadcast) {
  const auto column = tensor({2, 1}, {10, 20});
  const auto row = tensor(2, {1, 2});
  const auto out = tensor({2, 2});
  subtract(queue(), column, row, out);
  EXPECT_EQ(values_of(out), (Numbers{9, 8, 19, 18}));
  const auto pairs = tensor({2, 1});
  subtract(queue(), column, row, pairs);  // One axis serves for the shape of `a`.
  EXPECT_EQ(values_of(pairs), (Numbers{9, 18}));
  matmul(queue(), {column.buffer(), {2, 1, 1, 1}}, {row.buffer(), {2, 1, 1}}, out.buffer());
  EXPECT_EQ(values_of(out), (Numbers{10, 20, 20, 40}));
}

TEST_F(Calls, ViewsAreReadAndWrittenByTheirStrides) {
  const auto x = tensor({2, 3}, {1, 2, 3, 4, 5, 6});
  const auto out = tensor({2, 4});
  negative(queue(), x.slice(1, 2, 2, -2).transpose(0, 1), out.slice(-1, 1, 2));
  EXPECT_EQ(values_of(out), (Numbers{77, -3, -6, 77, 77, -1, -4, 77}));
  cumsum(queue(), x.slice(0, 1, 1).broadcast_to({2, 3}), out.slice(1, 0, 3));
  EXPECT_EQ(values_of(out), (Numbers{4, 9, 15, 77, 4, 9, 15, 77}));
  sum(queue(), x.slice(1, 1, 2), {out.buffer(), 2, 4, 3});
  EXPECT_EQ(values_of(out), (Numbers{4, 9, 15, 5, 4, 9, 15, 11}));
  scatter_add(queue(), x.slice(1, 0, 2), tensor(2, {1, 1}, i32), out.slice(1, 0, 2, 2));
  EXPECT_EQ(values_of(out), (Numbers{4, 9, 15, 5, 9, 9, 22, 11}));
}

TEST_F(Calls, AnOutputMayBeAnInputOrLieBetweenItsElements) {
  const auto x = tensor({2, 2}, {1, 2, 3, 4});
  multiply(queue(), x, x, x);
  EXPECT_EQ(values_of(x), (Numbers{1, 4, 9, 16}));
  cumsum(queue(), x, x);
  EXPECT_EQ(values_of(x), (Numbers{1, 5, 9, 25}));
  subtract(queue(), x.slice(1, 1, 1), x.slice(1, 0, 1), x.slice(1, 0, 1));
  EXPECT_EQ(values_of(x), (Numbers{4, 5, 16, 25}));

  const auto other = tensor({2, 2});
  EXPECT_EQ(refusal_of([&] { relu(queue(), x.transpose(0, 1), x); }),
            "relu: out is written, so it must not overlap x, unless it is exactly that tensor");
  EXPECT_EQ(refusal_of([&] { matmul(queue(), x, other, x); }),
            "matmul: out is written, so it must not overlap a");
  EXPECT_EQ(refusal_of([&] { add_rms_norm(queue(), x, x, tensor(2), other, other); }),
            "add_rms_norm: out is written, so it must not overlap sum");
  EXPECT_EQ(
      refusal_of([&] { relu(queue(), x, tensor(2).broadcast_to({2, 2})); }),
      "relu: out is written, so it must not overlap itself, as the shape (2, 2) with the strides (0, 1) may");
  EXPECT_EQ(values_of(x), (Numbers{4, 5, 16, 25}));
}

TEST_F(Calls, AViewStaysInsideItsBuffer) {
  const auto x = tensor({2, 3});
  const auto view = [&](const Strides& strides, std::size_t first = 0) {
    return refusal_of([&] { return TensorView(x.buffer(), {2, 3}, strides, first); });
  };
  EXPECT_EQ(view({-3, 1}, 3), "nothing was refused");
  EXPECT_EQ(
      view({-3, 1}, 2),
      "the shape (2, 3) with the strides (-3, 1), from element 2, leads out of a buffer of 6");
  EXPECT_EQ(view({4, 1}),
            "the shape (2, 3) with the strides (4, 1), from element 0, leads out of a buffer of 6");
  EXPECT_EQ(view(1), "the strides (1) are not one for each axis of (2, 3)");
  EXPECT_EQ(view({1LL << 62, 1}),
            "the strides (4611686018427387904, 1) are too large for the shape (2, 3)");
  EXPECT_EQ(refusal_of([&] { return x.slice(1, 1, 2, 2); }),
            "axis 1 of (2, 3) has no slice of 2 from 1 in steps of 2");
  EXPECT_EQ(refusal_of([&] { return x.broadcast_to({3, 3}); }),
            "the shape (2, 3) does not broadcast to (3, 3)");
  EXPECT_EQ(refusal_of([&] { return x.transpose(0, 1).buffer(); }),
            "the shape (3, 2) with the strides (1, 3) is not contiguous, so it is no buffer");
}

// Its groups talk through scratch memory, which the call before has used too.
TEST_F(Calls, ALongScanCanBeRepeated) {
  constexpr std::size_t n = 100003;
  const auto out = tensor(n);
  for (const double term : {1, 2}) {
    cumsum(queue(), tensor(n, Numbers(n, term)), out);
    Numbers want(n, term);
    std::partial_sum(want.begin(), want.end(), want.begin());
    EXPECT_EQ(values_of(out), want);
  }
}

TEST_F(Calls, WeightsThatCodesHoldExactlyGiveTheSameProduct) {
  const Shape shape(2, 67);
  Numbers numbers(shape.volume());
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = i % 2 == 0 ? -3 : 12;
  const auto weights = tensor(shape, numbers);
  const auto x = tensor(67, Numbers(67, 2));
  const auto dense = tensor(2);
  gemv(queue(), weights, x, dense);
  EXPECT_EQ(values_of(dense), (Numbers{588, 618}));

  const QuantFormat format;
  const auto codes = tensor(format.codes_shape(shape), {}, u32);
  const auto scales = tensor(format.scales_shape(shape));
  quantize(queue(), weights, codes, scales);
  const auto back = tensor(shape);
  dequantize(queue(), codes, scales, back);
  EXPECT_EQ(values_of(back), numbers);
  const auto out = tensor(2);
  quantized_gemv(queue(), codes, scales, x, out);
  EXPECT_EQ(values_of(out), values_of(dense));
  EXPECT_EQ(refusal_of([&] { quantize(queue(), weights, codes, scales, {.bits = 3}); }),
            "quantize: a code must have 4 or 8 bits, and has 3");
}

TEST_F(Calls, EmptyInputsGiveZerosWhereThatHasAMeaning) {
  const auto sums = tensor(2);
  sum(queue(), tensor({2, 0}), sums);
  EXPECT_EQ(values_of(sums), (Numbers{0, 0}));
  const auto rows = tensor({1, 2});
  gather(queue(), tensor({0, 2}), tensor(1, {0}, i32), rows);
  EXPECT_EQ(values_of(rows), (Numbers{0, 0}));
  EXPECT_EQ(refusal_of([&] { max(queue(), tensor({2, 0}), sums); }),
            "max: x has the shape (2, 0), so its rows are empty");
  for (const Shape& shape : {Shape(0, 3), Shape(3, 0)}) {
    EXPECT_NO_THROW(softmax(queue(), tensor(shape), tensor(shape)));
    EXPECT_NO_THROW(cumsum(queue(), tensor(shape), tensor(shape)));
    EXPECT_NO_THROW(sort(queue(), tensor(shape), tensor(shape), tensor(shape, {}, u32)));
    EXPECT_NO_THROW(rms_norm(queue(), tensor(shape), tensor(shape[1]), tensor(shape)));
    EXPECT_NO_THROW(transpose(queue(), tensor(shape), tensor({shape[1], shape[0]})));
    EXPECT_NO_THROW(relu(queue(), tensor(shape), tensor(shape)));
    EXPECT_NO_THROW(add(queue(), tensor(shape), tensor(shape), tensor(shape)));
    EXPECT_NO_THROW(gemv(queue(), tensor(shape), tensor(shape[1]), tensor(shape[0])));
    EXPECT_NO_THROW(matmul(queue(), tensor(shape), tensor({shape[1], 0}), tensor({shape[0], 0})));
  }
}

}  // namespace
}  // namespace iron::kernels
