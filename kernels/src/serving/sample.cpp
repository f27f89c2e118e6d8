// Drawing a token with no sort. Each filter is a threshold, which a radix select finds.
#include <iron/kernels/sample.h>

#include <functional>
#include <numbers>

#include "plan/run.h"
#include "sort/rank.h"

using namespace iron;
using namespace iron::kernels;

namespace {

constexpr unsigned sample_threads = 1024;

// Integers add up to the same in any order, so probabilities count in parts of this.
constexpr float certainty = 0x1p31f;

// A group's row of logits.
template <DType T>
class Logits {
 public:
  Logits(const Array<T>& all, const Value<u32>& n) : all_(all), n_(n) {}

  Value<f32> at(const Value<u32>& token) const {
    const auto logit = cast<f32>(load(all_[(group_id() * n_) + token], token < n_, -infinity));
    return select(isnan(logit), -infinity, logit);
  }

  // Loads a few before it visits them, so that it waits for memory once.
  void each(const std::function<void(const Value<u32>&, const Value<f32>&)>& visit) const {
    constexpr unsigned batch = 8;
    for (const auto first : range(local_id(), n_, batch * sample_threads)) {
      std::vector<Value<f32>> logits;
      logits.reserve(batch);
      for (unsigned k = 0; k < batch; ++k) logits.push_back(at(first + (k * sample_threads)));
      for (unsigned k = 0; k < batch; ++k) visit(first + (k * sample_threads), logits[k]);
    }
  }

 private:
  Array<T> all_;
  Value<u32> n_;
};

// Sums over a group's threads, by bins.
class Histogram {
 public:
  static constexpr unsigned bits = 10;

  void clear() const {
    barrier();
    store(bins_[local_id()], 0U);
    barrier();
  }

  void add(const Value<u32>& bin, const Value<u32>& weight) const {
    IRON_IF(weight > 0) {
      atomic_add(bins_[bin], weight);
    }
  }

  // Returns the first bin at which the sum passes what `target` makes of the total, and how much of
  // that is then left.
  template <class Target>
  Pack<u32, 2> find(const Target& target) const {
    const auto weights = load(View(bins_, sample_threads)(0), {sample_threads});
    const Value<u32> wanted = target(tile_sum(weights));
    const auto is_before = tile_ops::cumsum(weights) <= wanted;
    return {min(tile_sum(cast<u32>(is_before)), sample_threads - 1),
            wanted - tile_sum(select(is_before, weights, 0U))};
  }

 private:
  Array<u32> bins_ = shared<u32>(sample_threads);
};

using Weight = std::function<Value<u32>(const Value<f32>&)>;
using Target = std::function<Value<u32>(const Value<u32>&)>;

// Returns the least key at which the weights of the keys so far pass the target, a digit at a time.
template <DType T, class KeyOf>
Value<u32> radix_select(const Logits<T>& logits, const Histogram& histogram, unsigned key_bits,
                        const KeyOf& key_of, const Weight& weight_of, Target target) {
  Value<u32> prefix;
  Value<u32> rest;
  for (unsigned end = key_bits; end > 0;) {
    const unsigned shift = end - std::min(end, Histogram::bits);
    histogram.clear();
    logits.each([&](const Value<u32>& token, const Value<f32>& logit) {
      const Value<u32> key = key_of(token, logit);
      IRON_IF(end == key_bits ? Value<boolean>(true) : (key >> end) == prefix) {
        histogram.add((key >> shift) & ((1U << (end - shift)) - 1), weight_of(logit));
      }
    });
    const auto [digit, left] = histogram.find(target);
    prefix = (prefix << (end - shift)) | min(digit, (1U << (end - shift)) - 1);
    rest = left;
    target = [&](const Value<u32>& /*total*/) { return rest; };
    end = shift;
  }
  return prefix;
}

// Returns a share of a total that is less than all of it.
Value<u32> part_of(const Value<u32>& total, const Value<f32>& share) {
  const auto part =
      cast<u32>((cast<u64>(total) * cast<u64>(iron::max(share, 0.0f) * 0x1p24f)) >> 24);
  return min(part, iron::max(total, 1) - 1);
}

}  // namespace

IRON_KERNEL(sample_rows, Tensor<T> logits, Tensor<f32> uniforms, Tensor<u32> out, Scalar<u32> n,
            Scalar<f32> factor, Scalar<u32> top_k, Scalar<f32> top_p, Scalar<f32> min_p,
            Constant<u32> token_bits, Constant<boolean> is_greedy, Constant<boolean> has_top_k,
            Constant<boolean> has_top_p) {
  require(group_size() == sample_threads, "a group has 1,024 threads");
  const Logits<T> row(logits, n);
  const Histogram histogram;
  const auto falling = [](const Value<u32>& /*token*/, const Value<f32>& logit) {
    return last_rank<T> - rank_of_bits<T>(raw_bits(cast<T>(logit)));
  };

  Value<f32> peak = -infinity;
  row.each(
      [&](const Value<u32>& /*token*/, const Value<f32>& logit) { peak = iron::max(peak, logit); });
  peak = group_max(peak);
  Value<u32> last_kept = last_rank<T>;
  if (has_top_k.value_or(false)) {
    last_kept = radix_select(
        row, histogram, bits_of(T), falling,
        [](const Value<f32>& logit) { return cast<u32>(logit > -infinity); },
        [&](const Value<u32>& total) { return min(top_k, iron::max(total, 1)) - 1; });
  }

  const auto likelihood = [&](const Value<f32>& logit) {
    const auto power = select(logit == peak, 1.0f, exp2((logit - peak) * factor));
    return select((falling(0, logit) <= last_kept) & (logit > -infinity), power, 0.0f);
  };
  Value<f32> total;
  row.each(
      [&](const Value<u32>& /*token*/, const Value<f32>& logit) { total += likelihood(logit); });
  const auto unit = certainty / iron::max(group_sum(total), 1.0f);
  const auto probability = [&](const Value<f32>& logit) {
    return cast<u32>(rint(likelihood(logit) * unit));
  };
  if (has_top_p.value_or(false)) {
    last_kept =
        radix_select(row, histogram, bits_of(T), falling, probability,
                     [&](const Value<u32>& all) { return iron::max(part_of(all, top_p), 1) - 1; });
  }

  const auto token = radix_select(
      row, histogram, token_bits.value_or(20),
      [](const Value<u32>& own, const Value<f32>& /*logit*/) { return own; },
      [&](const Value<f32>& logit) {
        return select(likelihood(logit) >= min_p, probability(logit), 0U);
      },
      [&](const Value<u32>& all) {
        return is_greedy.value_or(false) ? Value<u32>() : part_of(all, load(uniforms[group_id()]));
      });
  store(out[group_id()], select(peak > -infinity, token, 0U), local_id() == 0);
}

namespace {

void require_within(const char* name, float value, float most) {
  if (value >= 0 && value <= most) return;
  refuse(std::string(name) + " must be from 0 to " + ConstValue(most).to_string() + ", and is " +
         ConstValue(value).to_string());
}

Plan sample_plan(const DeviceInfo& /*device*/, DType dt, const Shape& logits,
                 SampleOptions options) {
  require_dtype("logits", dt);
  require_rank("logits", logits, 1);
  require_within("temperature", options.temperature, 1e30f);
  require_within("top_p", options.top_p, 1);
  require_within("min_p", options.min_p, 1);
  const std::size_t n = logits[-1];
  if (n == 0 || n > 1U << 30)
    refuse("a row has 1 to 2^30 logits, and logits has the shape " + to_string(logits));
  Plan plan;
  plan.input("logits", logits, dt);
  plan.input("uniforms", logits.without(-1), f32);
  plan.output("out", logits.without(-1), u32);
  if (logits.volume() == 0) return plan;
  const bool is_greedy = options.temperature == 0;
  plan.launch(sample_rows::kernel_ir_for(dt), Grid::groups(logits.volume() / n, sample_threads),
              {"logits", "uniforms", "out", n,
               is_greedy ? infinity : std::numbers::log2e / options.temperature, options.top_k,
               options.top_p, options.min_p},
              {{"token_bits", n > 1U << 20 ? 30 : 20},
               {"is_greedy", is_greedy},
               {"has_top_k", options.top_k > 0 && options.top_k < n},
               {"has_top_p", options.top_p < 1}});
  return plan;
}

}  // namespace

void kernels::sample(const Queue& queue, const TensorView& logits, const TensorView& uniforms,
                     const TensorView& out, const SampleOptions& options) {
  run(queue, "sample", {{"logits", logits}, {"uniforms", uniforms}, {"out", out}}, sample_plan,
      logits.dtype(), logits.shape(), options);
}

#ifndef IRON_KERNELS_LIBRARY

#include "plan/setups.h"

// The likelihoods are 2, 8, 1, 0, 4 and 1/2. top_k leaves 15 of them, and top_p then 14.
IRON_TEST("sampling/top_k and top_p", f32) {
  const std::vector<double> row{1, 3, 0, NAN, 2, -1};
  std::vector<double> logits;
  for (unsigned draw = 0; draw < 4; ++draw) logits.insert(logits.end(), row.begin(), row.end());
  const SampleOptions options{std::numbers::log2e_v<float>, 4, 0.9f};
  return test_of(sample_plan(current_device(), dt, {4, row.size()}, options),
                 {TestBuffer::from_values("logits", logits, dt),
                  TestBuffer::from_values("uniforms", {0.14, 0.15, 0.71, 0.99}, f32)},
                 {TestBuffer::from_values("out", {0, 1, 1, 4}, u32)});
}

#endif
