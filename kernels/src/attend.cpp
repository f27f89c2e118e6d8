#include "attend.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace iron::kernels {
namespace {

AttentionSizes attention_sizes(const Shape& q, const Shape& k, const Shape& v, bool one_token) {
  require_rank("q", q, one_token ? 2 : 3);
  require_rank("k", k, 3);
  require_rank("v", v, 3);
  const Shape q_heads = one_token ? q.without(-1) : q.without(-1).without(-1);
  const Shape k_heads = k.without(-1).without(-1);
  const auto check = [&](bool holds, const char* name, const Shape& shape, const char* rule) {
    if (holds) return;
    refuse(std::string(name) + " has the shape " + to_string(shape) + " and k " + to_string(k) +
           ": " + rule);
  };
  check(v.without(-1) == k.without(-1), "v", v, "only their last axes may differ");
  check(q[-1] == k[-1], "q", q, "their last axes must be the same");
  check(q_heads.without(-1) == k_heads.without(-1), "q", q,
        "the axes before their heads must be the same");
  const std::size_t sharing = q_heads[-1] / std::max<std::size_t>(k_heads[-1], 1);
  check(sharing * k_heads[-1] == q_heads[-1], "q", q, "q's heads must be a multiple of k's");
  return {k_heads.volume(), sharing, one_token ? 1 : q[-2], k[-2], k[-1], v[-1]};
}

float exponent_factor(float scale) {
  const auto factor = static_cast<float>(static_cast<double>(scale) * std::numbers::log2e);
  if (scale < 0 || !std::isnormal(factor))
    refuse("scale must be positive and finite, and is " + ConstValue(scale).to_string());
  return factor;
}

}  // namespace

AttentionCall open_attention(const Layouts& layouts, DType dt, const Shape& q, const Shape& k,
                             const Shape& v, float scale, bool one_token) {
  require_dtype("q", dt);
  AttentionCall call{attention_sizes(q, k, v, one_token), exponent_factor(scale), Plan(layouts)};
  call.plan.input("q", q, dt);
  call.plan.input("k", k, dt);
  call.plan.input("v", v, dt);
  call.plan.output("out", q.with(-1, call.sizes.value_size), dt);
  return call;
}

HeadStrides take_heads(Plan& plan, const char* name) {
  const Layout layout =
      plan.take_as_stored(name, [](const Layout& stored) { return has_matrices(stored, 3); });
  return {layout.outer_stride(3).value_or(0), layout.stride_or(-3, 0),
          layout.stride_or(-2, layout.shape[-1]), layout.is_packed()};
}

float scale_or_default(std::optional<float> scale, const Shape& q) {
  const std::size_t size = q.rank() == 0 ? 1 : std::max<std::size_t>(q[-1], 1);
  return scale.value_or(static_cast<float>(1 / std::sqrt(size)));
}

std::size_t head_tile(const DeviceInfo& device, DType dt, std::size_t size) {
  // A GPU must hold at least 64 queries, 32 keys and 32 values, with as much again to work in.
  const std::size_t most =
      is_cpu(device) ? 256 : std::min(512 / size_of(dt), device.shared_bytes / 256 / size_of(dt));
  const std::size_t pieces = ceil_div(std::max<std::size_t>(size, 1), most / 32 * 32);
  return ceil_div(std::max<std::size_t>(size, 1), pieces * 32) * 32;
}

bool tiles_fit(const DeviceInfo& device, DType dt, TileShape scores, std::size_t depth,
               std::size_t width) {
  const std::size_t elements =
      (scores.rows * (depth + scores.columns)) + (2 * (depth + width) * scores.columns);
  return elements * size_of(dt) <= device.shared_bytes;
}

}  // namespace iron::kernels
