// A pass counts each span's digits, adds up the counts along the row, and moves each element to its
// place. No group waits for another.
#include "sort/radix_sort.h"

#include "sort/rank.h"

namespace iron::kernels {
namespace {

constexpr unsigned digit_bits = 8;
constexpr unsigned digits = 1U << digit_bits;  // And the threads of a group
constexpr unsigned simd_groups = digits / simd_size;
constexpr unsigned own_count = 16;
constexpr unsigned span_length = digits * own_count;

// A group's part of a row. Each SIMD-group has a run of it, in which its lanes take turns.
template <DType T>
class Span {
 public:
  Span(const Value<u32>& n, const Value<u32>& shift, const Value<boolean>& descending)
      : row(group_id() / ((n + (span_length - 1)) / span_length)),
        start(group_id() % ((n + (span_length - 1)) / span_length) * span_length),
        length(min(n - start, span_length)),
        first_(row * n + start),
        shift_(shift),
        flip_(select(descending, ~0U, 0U)) {}

  static Value<u32> place(unsigned k) {
    return (((simd_id() * own_count) + k) * simd_size) + lane_id();
  }

  template <DType D>
  Value<D> read(const Array<D>& tensor, unsigned k) const {
    return load(tensor[first_ + min(place(k), length - 1)]);
  }

  Value<u32> digit_of(const Value<u32>& bits) const {
    return ((rank_of_bits<T>(bits) ^ flip_) >> shift_) & (digits - 1);
  }

  Value<u32> row;
  Value<u32> start;
  Value<u32> length;

 private:
  Value<u32> first_;
  Value<u32> shift_;
  Value<u32> flip_;
};

Value<u32> sum_of_earlier_threads(const Value<u32>& own) {
  const auto totals = shared<u32>(simd_groups);
  Value<u32> sum = simd_prefix_exclusive_sum(own);
  store(totals[simd_id()], sum + own, lane_id() == simd_size - 1);
  barrier();
  for (unsigned simd = 0; simd + 1 < simd_groups; ++simd)
    sum += select(simd < simd_id(), load(totals[simd]), 0U);
  return sum;
}

// Returns a bit for each lane that has this one's digit.
Value<u32> lanes_with(const Value<u32>& digit) {
  Value<u32> lanes = ~0U;
  for (unsigned bit = 0; bit < digit_bits; ++bit) {
    const auto is_set = (digit & (1U << bit)) != 0;
    const auto votes = simd_ballot(is_set);
    lanes &= select(is_set, votes, ~votes);
  }
  return lanes;
}

}  // namespace

IRON_KERNEL(count_digits, Tensor<T> x, Tensor<u32> counts, Scalar<u32> n, Scalar<u32> shift,
            Scalar<boolean> descending) {
  require(group_size() == digits, "a group has a thread for each digit");
  const Span<T> span(n, shift, descending);
  const auto histogram = shared<u32>(digits);
  Pack<u32, own_count> bits;
  for (unsigned k = 0; k < own_count; ++k) bits[k] = raw_bits(span.read(x, k));
  store(histogram[local_id()], 0U);
  barrier();
  for (unsigned k = 0; k < own_count; ++k) {
    IRON_IF(span.place(k) < span.length) {
      atomic_add(histogram[span.digit_of(bits[k])], 1U);
    }
  }
  barrier();
  store(counts[program_id()], load(histogram[local_id()]));
}

// A group has a few digits of one row. For each span it finds how many of each came before.
IRON_KERNEL_T(add_up_counts, (u32), Tensor<T> counts, Tensor<T> earlier, Tensor<T> totals,
              Scalar<u32> spans, Constant<u32> tile_spans, Constant<u32> tile_digits) {
  const TileShape shape(tile_spans.value_or(32), tile_digits.value_or(64));
  const auto row = group_id() / (digits / shape.columns);
  const auto digit = group_id() % (digits / shape.columns) * shape.columns;
  Tile<u32> total({1, shape.columns});
  for (const auto span : range(0, spans, shape.rows)) {
    const auto own = load(View(counts[row * spans * digits], spans, digits)(span, digit), shape);
    store(View(earlier[row * spans * digits], spans, digits)(span, digit),
          total + tile_ops::cumsum(own, 0) - own);
    total += column_sum(own);
  }
  store(View(totals[row * digits], 1, digits)(0, digit), total);
}

// A group sorts its span in shared memory first, so that the elements of one digit go out together.
// Rows of the result are cut off at `kept`.
IRON_KERNEL(move_by_digit, Tensor<T> x, Tensor<u32> indices, Tensor<u32> earlier,
            Tensor<u32> totals, Tensor<T> moved, Tensor<u32> moved_indices, Scalar<u32> n,
            Scalar<u32> kept, Scalar<u32> shift, Scalar<boolean> descending,
            Constant<boolean> has_indices) {
  require(group_size() == digits, "a group has a thread for each digit");
  const Span<T> span(n, shift, descending);
  Pack<u32, own_count> bits;
  for (unsigned k = 0; k < own_count; ++k) bits[k] = raw_bits(span.read(x, k));
  const auto in_earlier_spans = load(earlier[program_id()]);
  const auto counters = shared<u32>(std::size_t{simd_groups} * digits);
  for (unsigned simd = 0; simd < simd_groups; ++simd)
    store(counters[(simd * digits) + local_id()], 0U);
  const auto of_lesser_digits =
      sum_of_earlier_threads(load(totals[(span.row * digits) + local_id()]));

  // What lies past the row's end gets the last digit, and so stays past it.
  const auto counter_of = [&](unsigned k) {
    return (simd_id() * digits) +
           select(span.place(k) < span.length, span.digit_of(bits[k]), digits - 1);
  };
  Pack<u32, own_count> places;
  for (unsigned k = 0; k < own_count; ++k) {
    const auto peers = lanes_with(counter_of(k));
    const auto before = popcount(peers & ((1U << lane_id()) - 1));
    const auto seen = load(counters[counter_of(k)]);
    simd_barrier();
    store(counters[counter_of(k)], seen + popcount(peers), before == 0);
    simd_barrier();
    places[k] = seen + before;
  }
  barrier();

  Pack<u32, simd_groups> starts;
  Value<u32> in_span;
  for (unsigned simd = 0; simd < simd_groups; ++simd) {
    starts[simd] = in_span;
    in_span += load(counters[(simd * digits) + local_id()]);
  }
  const auto digit_start = sum_of_earlier_threads(in_span);
  for (unsigned simd = 0; simd < simd_groups; ++simd)
    store(counters[(simd * digits) + local_id()], digit_start + starts[simd]);
  const auto distances = shared<u32>(digits);
  store(distances[local_id()], of_lesser_digits + in_earlier_spans - digit_start);
  barrier();

  const auto sorted = shared<u32>(span_length);
  for (unsigned k = 0; k < own_count; ++k) {
    places[k] += load(counters[counter_of(k)]);
    store(sorted[places[k]], bits[k]);
  }
  Pack<u32, own_count> origins;
  for (unsigned k = 0; k < own_count; ++k)
    origins[k] = has_indices.value_or(false) ? span.read(indices, k) : span.start + span.place(k);
  barrier();
  Pack<u32, own_count> targets;
  for (unsigned k = 0; k < own_count; ++k) {
    const auto place = (k * digits) + local_id();
    const auto own = load(sorted[place]);
    targets[k] = select(place < span.length, load(distances[span.digit_of(own)]) + place, kept);
    store(moved[(span.row * kept) + targets[k]], bit_cast<T>(cast<(T == f32 ? u32 : u16)>(own)),
          targets[k] < kept);
  }
  barrier();
  for (unsigned k = 0; k < own_count; ++k) store(sorted[places[k]], origins[k]);
  barrier();
  for (unsigned k = 0; k < own_count; ++k)
    store(moved_indices[(span.row * kept) + targets[k]], load(sorted[(k * digits) + local_id()]),
          targets[k] < kept);
}

bool suits_radix_sort(const DeviceInfo& device, DType dt, std::size_t n, std::size_t k) {
  return !is_cpu(device) && std::min(n / 2, k) > size_of(dt) * 1024;
}

void add_radix_sort(Plan& plan, std::size_t k, SortOrder order) {
  const Plan::Operand x = plan.operand("x");
  const std::size_t n = x.shape[-1];
  const std::size_t rows = x.shape.volume() / n;
  const std::size_t spans = ceil_div(n, span_length);
  const unsigned passes = bits_of(x.dtype) / digit_bits;
  const bool descending = order == SortOrder::descending;
  const std::array values{"even_values", "odd_values"};
  const std::array indices{"even_indices", "odd_indices"};
  for (unsigned side = 0; side < std::min(passes - 1, 2U); ++side) {
    plan.scratch(values.at(side), rows * n, x.dtype);
    plan.scratch(indices.at(side), rows * n, u32);
  }
  plan.scratch("counts", rows * spans * digits, u32);
  plan.scratch("earlier", rows * spans * digits, u32);
  plan.scratch("totals", rows * digits, u32);

  const Grid over_spans = Grid::groups(rows * spans, digits);
  const std::size_t tile_digits = spans > 64 ? 8 : 64;
  for (unsigned pass = 0; pass < passes; ++pass) {
    const bool is_last = pass + 1 == passes;
    const char* from = pass == 0 ? "x" : values.at((pass + 1) % 2);
    plan.launch(count_digits::kernel_ir_for(x.dtype), over_spans,
                {from, "counts", n, pass * digit_bits, descending});
    plan.launch(add_up_counts::kernel_ir_for(u32), Grid::groups(rows * digits / tile_digits, 256),
                {"counts", "earlier", "totals", spans},
                {{"tile_spans", spans > 64 ? 512 : 32}, {"tile_digits", tile_digits}});
    plan.launch(
        move_by_digit::kernel_ir_for(x.dtype), over_spans,
        {from, pass == 0 ? Plan::Binding() : indices.at((pass + 1) % 2), "earlier", "totals",
         is_last ? "values" : values.at(pass % 2), is_last ? "indices" : indices.at(pass % 2), n,
         is_last ? k : n, pass * digit_bits, descending},
        {{"has_indices", pass > 0}});
  }
}

}  // namespace iron::kernels
