#include "compiler/tile/layout.h"

#include <algorithm>
#include <bit>

#include "support/errors.h"

namespace iron::passes::tiles {

using namespace ir;

unsigned weighted_sum(const Weights& weights, unsigned thread) {
  unsigned sum = 0;
  for (; thread != 0; thread &= thread - 1)
    sum += weights.at(static_cast<unsigned>(std::countr_zero(thread)));
  return sum;
}

Weights with_top_digit(Weights weights, unsigned threads, unsigned length) {
  if (!top_digit_divides(threads, length)) return weights;
  unsigned step = length / odd_part_of(threads);
  for (auto bit = static_cast<unsigned>(std::countr_zero(threads)); 1U << bit < threads; step *= 2)
    weights.at(bit++) = step;
  return weights;
}

Spread Spread::covering(unsigned length, const Weights& weights) {
  unsigned taken = 0;
  for (const unsigned weight : weights) {
    // Only a top digit has a step that is no power of two.
    if (std::popcount(weight) > 1)
      length = std::min(length, weight);
    else
      taken |= weight;
  }
  Spread spread{weights, {}};
  for (unsigned offset = 0; offset < length; ++offset) {
    if ((offset & taken) == 0) spread.offsets.push_back(offset);
  }
  return spread;
}

// Neighbouring bits whose weights double are taken as one field.
Integer Spread::first(Integer thread) const {
  Integer sum = thread.like(0);
  for (unsigned low = 0, end = 1; low < thread_bits; low = end++) {
    if (weights.at(low) == 0) continue;
    while (end < thread_bits && weights.at(end) == 2 * weights.at(end - 1)) ++end;
    sum = sum + (thread / (1U << low) % (1U << (end - low)) * weights.at(low));
  }
  return sum;
}

unsigned Spread::run(unsigned limit) const {
  unsigned length = 1;
  while (2 * length <= limit && size() % (std::size_t{2} * length) == 0 &&
         offsets[(2 * length) - 1] == (2 * length) - 1)
    length *= 2;
  return length;
}

Layout Layout::coalesced(Shape shape, DType dtype, unsigned threads, bool favours_rows) {
  return in_runs(shape, static_cast<unsigned>(16 / size_of(dtype)), threads, favours_rows);
}

Layout Layout::in_runs(Shape shape, unsigned widest, unsigned threads, bool favours_rows) {
  Weights down = with_top_digit({}, threads, shape.rows);
  Weights across = down == Weights() ? with_top_digit({}, threads, shape.columns) : Weights();
  const unsigned share = std::max(power_of_two_in(shape.elements()) / power_of_two_in(threads), 1U);
  unsigned column = std::min({widest, share, power_of_two_in(shape.columns)});
  unsigned row = 1;
  for (unsigned bit = 0; 1U << bit < power_of_two_in(threads); ++bit) {
    const bool goes_down = favours_rows && bit >= lane_bits && row < power_of_two_in(shape.rows);
    if (!goes_down && column < power_of_two_in(shape.columns)) {
      across.at(bit) = column;
      column *= 2;
    } else if (row < power_of_two_in(shape.rows)) {
      down.at(bit) = row;
      row *= 2;
    }
  }
  return {Spread::covering(shape.rows, down), Spread::covering(shape.columns, across)};
}

Layout Layout::narrowed_to(Shape shape) const {
  return {shape.rows > 1 ? rows : Spread(), shape.columns > 1 ? columns : Spread()};
}

Integer Layout::is_owner(Integer thread, unsigned threads) const {
  unsigned unused = 0;
  for (unsigned bit = 0; 1U << bit < threads; ++bit) {
    if (rows.weights.at(bit) == 0 && columns.weights.at(bit) == 0) unused |= 1U << bit;
  }
  return (thread & unused).equals(0);
}

void check_fragment_size(const Layout& layout, Shape shape, unsigned threads, SourceLine line) {
  if (layout.size() <= max_fragment_elements) return;
  throw error_at(
      line,
      "a {} tile leaves {} elements with each of {} threads, and on a GPU the limit is {}: use more threads, or a smaller tile",
      to_string(shape), layout.size(), threads, max_fragment_elements);
}

ValueId Fragment::at(std::size_t row, std::size_t column) const {
  return values[((shape.rows > 1 ? row : 0) * layout.columns.size()) +
                (shape.columns > 1 ? column : 0)];
}

Fragment Fragment::transposed() const {
  Fragment flipped{shape.transposed(), layout.transposed(), {}};
  for (std::size_t column = 0; column < layout.columns.size(); ++column) {
    for (std::size_t row = 0; row < layout.rows.size(); ++row)
      flipped.values.push_back(at(row, column));
  }
  return flipped;
}

}  // namespace iron::passes::tiles
