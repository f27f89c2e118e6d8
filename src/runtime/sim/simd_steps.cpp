#include "runtime/sim/simd_steps.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/sim/checker.h"
#include "support/numbers.h"

namespace iron::device::sim {
namespace {

using Step = host::Step;
using Reduction = Step::Reduction;

constexpr std::uint32_t all_lanes = ~0U;

// A result and its origins.
struct Tracked {
  std::uint32_t bits = 0;
  std::uint32_t origins = 0;
};

std::uint32_t in_every_byte(std::uint32_t origins) {
  return origins == 0 ? 0 : ((origins >> (std::countr_zero(origins) & 24)) & 0xFF) * 0x01010101;
}

void give(Lane& lane, Tracked result, std::size_t which = 0) {
  lane.operands[which] = result.bits;
  lane.origins[which] = result.origins;
}

void shuffle(const Step& step, Lane* lanes, std::uint32_t active, Checker* checker) {
  std::array<Tracked, simd_size> offered;
  for_each_lane(active,
                [&](unsigned i) { offered[i] = {lanes[i].operands[0], lanes[i].origins[0]}; });
  for_each_lane(active, [&](unsigned i) {
    const std::uint32_t source = lanes[i].operands[1];
    Tracked result;
    if (source < simd_size && ((active >> source) & 1) != 0) {
      result = offered[source];
    } else if (checker != nullptr) {
      result.origins = in_every_byte(
          checker->undefined().from_lane(checker->event(lanes[i].index, step.site), source));
    }
    if (lanes[i].origins[1] != 0) result.origins = in_every_byte(lanes[i].origins[1]);
    give(lanes[i], result);
  });
}

void ballot(Lane* lanes, std::uint32_t active) {
  Tracked votes;
  for_each_lane(active, [&](unsigned i) {
    votes.bits |= (lanes[i].operands[0] & 1) << i;
    votes.origins = std::max(votes.origins, in_every_byte(lanes[i].origins[0]));
  });
  for_each_lane(active, [&](unsigned i) { give(lanes[i], votes); });
}

template <class Number>
Number identity(Reduction reduction) {
  using Limits = std::numeric_limits<Number>;
  switch (reduction) {
    case Reduction::product: return 1;
    case Reduction::min: return Limits::has_infinity ? Limits::infinity() : Limits::max();
    case Reduction::max: return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
    case Reduction::bit_and: return std::bit_cast<Number>(all_lanes);
    default: return 0;
  }
}

std::uint32_t identity(const Step& step) {
  if (step.type == Step::Type::u32) return identity<std::uint32_t>(step.reduction);
  return step.type == Step::Type::i32
             ? std::bit_cast<std::uint32_t>(identity<std::int32_t>(step.reduction))
             : std::bit_cast<std::uint32_t>(identity<float>(step.reduction));
}

float combine_floats(Reduction reduction, float a, float b) {
  if (reduction == Reduction::min) return std::fmin(a, b);
  if (reduction == Reduction::max) return std::fmax(a, b);
  return reduction == Reduction::sum ? a + b : a * b;
}

std::uint32_t combine_bits(const Step& step, std::uint32_t a, std::uint32_t b) {
  if (step.type == Step::Type::f32 || step.type == Step::Type::f16) {
    float result = combine_floats(step.reduction, std::bit_cast<float>(a), std::bit_cast<float>(b));
    if (step.type == Step::Type::f16)
      result = static_cast<float>(to_double(f16, from_double(f16, result)));
    return std::bit_cast<std::uint32_t>(result);
  }
  const bool is_less = step.type == Step::Type::i32
                           ? static_cast<std::int32_t>(a) < static_cast<std::int32_t>(b)
                           : a < b;
  switch (step.reduction) {
    case Reduction::sum: return a + b;
    case Reduction::product: return a * b;
    case Reduction::min: return is_less ? a : b;
    case Reduction::max: return is_less ? b : a;
    case Reduction::bit_and: return a & b;
    case Reduction::bit_or: return a | b;
    case Reduction::bit_xor: break;
  }
  return a ^ b;
}

Tracked combine(const Step& step, Tracked a, Tracked b) {
  return {combine_bits(step, a.bits, b.bits), in_every_byte(std::max(a.origins, b.origins))};
}

// A tree, as a GPU's is, so that rounding errors are of the same size.
void reduce(const Step& step, Lane* lanes, std::uint32_t active) {
  std::array<Tracked, simd_size> partial;
  for_each_lane(active,
                [&](unsigned i) { partial[i] = {lanes[i].operands[0], lanes[i].origins[0]}; });
  std::uint32_t present = active;
  for (unsigned gap = 1; gap < step.width; gap *= 2) {
    for (unsigned i = 0; i < simd_size; i += 2 * gap) {
      if (((present >> (i + gap)) & 1) == 0) continue;
      partial[i] = ((present >> i) & 1) != 0 ? combine(step, partial[i], partial[i + gap])
                                             : partial[i + gap];
      present |= 1U << i;
    }
  }
  for_each_lane(active, [&](unsigned i) { give(lanes[i], partial[i - (i % step.width)]); });
}

void scan(const Step& step, Lane* lanes, std::uint32_t active) {
  Tracked total;
  unsigned run = simd_size;
  for_each_lane(active, [&](unsigned i) {
    const bool is_first = i / step.width != run;
    run = i / step.width;
    const Tracked own{lanes[i].operands[0], lanes[i].origins[0]};
    const Tracked below = is_first ? Tracked{identity(step)} : total;
    total = is_first ? own : combine(step, total, own);
    give(lanes[i], step.range == Step::Range::below ? below : total);
  });
}

void multiply(Lane* lanes, std::uint32_t active) {
  constexpr unsigned side = 8;
  const auto row_of = [](unsigned lane) { return ((lane / 4) & 4) + (lane / 2 % 4); };
  const auto column_of = [](unsigned lane) { return (((lane / 4) & 2) * 2) + (lane % 2 * 2); };
  std::array<std::array<std::array<float, side>, side>, 3> matrices = {};
  std::array<std::uint32_t, side> row_origins = {};
  std::array<std::uint32_t, side> column_origins = {};
  for_each_lane(active, [&](unsigned i) {
    for (unsigned operand = 0; operand < host::max_operands; ++operand)
      matrices[operand / 2][row_of(i)][column_of(i) + (operand % 2)] =
          std::bit_cast<float>(lanes[i].operands[operand]);
    const auto& origins = lanes[i].origins;
    row_origins[row_of(i)] = std::max({row_origins[row_of(i)], origins[0], origins[1]});
    for (unsigned j = 0; j < 2; ++j)
      column_origins[column_of(i) + j] = std::max(column_origins[column_of(i) + j], origins[2 + j]);
  });
  auto& [a, b, c] = matrices;
  for (unsigned row = 0; row < side; ++row) {
    for (unsigned k = 0; k < side; ++k) {
      for (unsigned column = 0; column < side; ++column) c[row][column] += a[row][k] * b[k][column];
    }
  }
  for_each_lane(active, [&, &result = c](unsigned i) {
    for (unsigned j = 0; j < 2; ++j) {
      const unsigned column = column_of(i) + j;
      const std::uint32_t origins =
          std::max({row_origins[row_of(i)], column_origins[column], lanes[i].origins[4 + j]});
      give(lanes[i],
           {std::bit_cast<std::uint32_t>(result[row_of(i)][column]), in_every_byte(origins)}, j);
    }
  });
}

}  // namespace

void perform(const Step& step, Lane* lanes, std::uint32_t active, Checker* checker) {
  const bool needs_all = step.kind == Step::Kind::together || step.kind == Step::Kind::multiply;
  if (needs_all && active != all_lanes && checker != nullptr)
    checker->reporter().incomplete_simd_group(
        checker->event(lanes[std::countr_zero(active)].index, step.site), active);
  switch (step.kind) {
    case Step::Kind::shuffle: return shuffle(step, lanes, active, checker);
    case Step::Kind::ballot: return ballot(lanes, active);
    case Step::Kind::reduce:
      return (step.range == Step::Range::all ? reduce : scan)(step, lanes, active);
    case Step::Kind::multiply: return multiply(lanes, active);
    default: return;
  }
}

}  // namespace iron::device::sim
