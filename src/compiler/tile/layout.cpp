#include "compiler/tile/layout.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace iron::passes::tiles {

using namespace ir;

Spread Spread::covering(unsigned length, const std::array<unsigned, thread_bits>& weights) {
  const unsigned taken = std::reduce(weights.begin(), weights.end());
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

Layout Layout::coalesced(Shape shape, DType dtype, unsigned threads) {
  const auto widest = static_cast<unsigned>(16 / size_of(dtype));
  const unsigned share = std::bit_floor(std::max(shape.elements() / threads, 1U));
  unsigned column = std::min({widest, share, power_of_two_in(shape.columns)});
  unsigned row = 1;
  std::array<unsigned, thread_bits> down{};
  std::array<unsigned, thread_bits> across{};
  for (unsigned bit = 0; 1U << bit < threads; ++bit) {
    if (column < power_of_two_in(shape.columns)) {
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
