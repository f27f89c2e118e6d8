// Both work along rows, a digit of the column's number at a time, from the lowest. Once that digit
// is a warp's, the little that is left moves to a layout in which no digit is.
#include "compiler/tile/layouts/combine.h"

#include <algorithm>
#include <bit>

#include "compiler/tile/layouts/shuffle.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

// One access reads this many of the warps' results, which is quicker than two shuffles.
constexpr unsigned gathered_run = 4;

// Warps all repeat the work on one another's results, unless that is more than this for each
// thread.
constexpr std::size_t max_repeated_elements = 16;

// Returns elements by plane from planes by element, and so also the other way round.
Planes crosswise(const Planes& lists) {
  Planes crossed(lists[0].size());
  for (const Values& list : lists) {
    for (std::size_t k = 0; k < list.size(); ++k) crossed[k].push_back(list[k]);
  }
  return crossed;
}

// Some tiles, as a list of their values at each of a thread's places.
struct Partial {
  Shape shape;
  Layout layout;
  std::vector<Values> elements;

  static Partial of(const Fragments& tiles, bool transposes) {
    Planes planes;
    for (const Fragment& tile : tiles)
      planes.push_back((transposes ? tile.transposed() : tile).values);
    const Fragment& first = tiles[0];
    return {transposes ? first.shape.transposed() : first.shape,
            transposes ? first.layout.transposed() : first.layout, crosswise(planes)};
  }

  Fragments fragments(bool transposes) const {
    Fragments tiles;
    for (const Values& plane : crosswise(elements)) {
      const Fragment tile{shape, layout, plane};
      tiles.push_back(transposes ? tile.transposed() : tile);
    }
    return tiles;
  }

  // Returns how many columns in a row each thread has.
  unsigned run() const {
    unsigned length = shape.columns;
    for (const unsigned weight : layout.columns.weights)
      length = weight == 0 ? length : std::min(length, weight);
    return length;
  }

  // Returns the bit of a lane's number that tells neighbouring columns apart, if one does.
  std::optional<unsigned> lowest_lane_bit() const {
    const auto lanes = std::span(layout.columns.weights).first(lane_bits);
    const auto found = std::ranges::find(lanes, 1U);
    return found == lanes.end() ? std::nullopt
                                : std::optional(static_cast<unsigned>(found - lanes.begin()));
  }

  // Returns the tiles that have one element for each `count` neighbours in a row.
  Partial shrunk(unsigned count, std::vector<Values> totals) const {
    Weights weights = layout.columns.weights;
    for (unsigned& weight : weights) weight /= count;
    const unsigned columns = shape.columns / count;
    return {{shape.rows, columns},
            {layout.rows, Spread::covering(columns, weights)},
            std::move(totals)};
  }
};

// What reductions and scans share.
class RowCombiner {
 public:
  RowCombiner(const Thread& thread, LayoutConverter& converter, const Combiner& combiner)
      : thread_(thread), converter_(&converter), combiner_(&combiner) {}

  const Thread& thread() const { return thread_; }
  Values combined(const Values& earlier, const Values& later) const {
    return (*combiner_)(earlier, later);
  }

  Values chosen(Integer condition, const Values& a, const Values& b) const {
    Values values;
    for (std::size_t k = 0; k < a.size(); ++k)
      values.push_back(thread_.builder->apply(Opcode::select, {condition.id(), a[k], b[k]}));
    return values;
  }

  std::vector<Values> from_neighbour(const Partial& tiles, unsigned bit) const {
    const Integer lane = (thread_.number ^ (1U << bit)) % simd_size;
    Planes planes = crosswise(tiles.elements);
    for (Values& plane : planes) plane = shuffle(*thread_.builder, plane, lane);
    return crosswise(planes);
  }

  // Both lanes put the two in the same order, and so get the same bits.
  Values pair_total(Integer is_earlier, const Values& own, const Values& other) const {
    const Values earlier = chosen(is_earlier, own, other);
    return combined(earlier, chosen(is_earlier, other, own));
  }

  Partial converted(const Partial& tiles, const Layout& wanted) const {
    const Planes planes = crosswise(tiles.elements);
    return {tiles.shape, wanted,
            crosswise(converter_->convert(planes, tiles.shape, tiles.layout, wanted))};
  }

  // Returns a layout in which each row lies within a warp.
  Layout within_warps(const Partial& tiles) const {
    const unsigned binary = power_of_two_in(tiles.shape.columns);
    Weights across{};
    unsigned weight = gathered_run;
    for (unsigned bit = 0; bit < lane_bits && weight < binary; ++bit) {
      if (tiles.layout.rows.weights.at(bit) == 0)
        across.at(bit) = std::exchange(weight, 2 * weight);
    }
    Layout repeated{tiles.layout.rows, Spread::covering(tiles.shape.columns, across)};
    if (repeated.size() <= max_repeated_elements) return repeated;
    Layout shared_out =
        Layout::coalesced(tiles.shape, u32, power_of_two_in(thread_.machine.threads));
    const bool has_whole_rows = shared_out.columns.weights.at(lane_bits) == 0;
    return has_whole_rows && 2 * shared_out.size() < repeated.size() ? shared_out : repeated;
  }

 private:
  Thread thread_;
  LayoutConverter* converter_;
  const Combiner* combiner_;
};

class RowReducer : public RowCombiner {
 public:
  RowReducer(const Thread& thread, LayoutConverter& converter, const Combiner& combiner)
      : RowCombiner(thread, converter, combiner),
        commutes_(combiner.commutes()),
        takes_any_order_(combiner.takes_any_order()) {}

  Partial rows(Partial tiles) const {
    while (tiles.shape.columns > 1) {
      if (takes_any_order_)
        tiles = in_any_order(tiles, tiles.layout.columns.size(), tiles.layout.columns.weights);
      if (tiles.run() > 1) {
        tiles = tiles.shrunk(tiles.run(), totals_of_runs(tiles, tiles.run()));
      } else if (const auto bit = tiles.lowest_lane_bit()) {
        tiles = tiles.shrunk(2, totals_of_lanes(tiles, *bit));
      } else if (tiles.shape.columns > 1) {
        tiles = converted(tiles, within_warps(tiles));
      }
    }
    return tiles;
  }

  Partial whole(const Partial& tiles) const {
    if (!takes_any_order_) return rows(Partial::of(rows(tiles).fragments(false), true));
    const Partial one_row{{1, 0}, {}, tiles.elements};
    return rows(
        in_any_order(one_row, tiles.elements.size(), Placement(tiles.shape, tiles.layout).weights));
  }

 private:
  // Combines all that each thread has of a row, and numbers the threads' results with lanes first.
  Partial in_any_order(const Partial& tiles, std::size_t count, const Weights& old) const {
    const unsigned threads = thread().machine.threads;
    Weights weights{};
    unsigned columns = 1;
    unsigned bit = 0;
    for (; 1U << bit < power_of_two_in(threads); ++bit) {
      if (old.at(bit) != 0) weights.at(bit) = std::exchange(columns, 2 * columns);
    }
    if (bit < thread_bits && old.at(bit) != 0) {
      columns *= odd_part_of(threads);
      weights = with_top_digit(weights, threads, columns);
    }
    return {
        {tiles.shape.rows, columns}, {tiles.layout.rows, {weights}}, totals_of_runs(tiles, count)};
  }

  Values total_of(std::span<const Values> run) const {
    if (run.size() == 1) return run[0];
    const std::size_t half = std::bit_ceil(run.size()) / 2;
    const Values earlier = total_of(run.first(half));
    return combined(earlier, total_of(run.subspan(half)));
  }

  std::vector<Values> totals_of_runs(const Partial& tiles, std::size_t length) const {
    std::vector<Values> totals;
    for (std::span rest(tiles.elements); !rest.empty(); rest = rest.subspan(length))
      totals.push_back(total_of(rest.first(length)));
    return totals;
  }

  std::vector<Values> totals_of_lanes(const Partial& tiles, unsigned bit) const {
    const Integer is_earlier = (thread().number & (1U << bit)).equals(0);
    std::vector<Values> totals = from_neighbour(tiles, bit);
    for (std::size_t i = 0; i < totals.size(); ++i) {
      totals[i] = commutes_ ? combined(tiles.elements[i], totals[i])
                            : pair_total(is_earlier, tiles.elements[i], totals[i]);
    }
    return totals;
  }

  bool commutes_;
  bool takes_any_order_;
};

// Neighbours are combined, their totals are scanned, and what came before each is put in front.
class RowScanner : public RowCombiner {
 public:
  RowScanner(const Thread& thread, LayoutConverter& converter, const Combiner& combiner,
             bool is_reversed)
      : RowCombiner(thread, converter, combiner), is_reversed_(is_reversed) {}

  Partial inclusive(const Partial& tiles) const { return by_runs(tiles, true); }

 private:
  // A combiner has no identity, so the first element of each row gets a value that means nothing.
  Partial exclusive(const Partial& tiles) const {
    if (tiles.shape.columns == 1) return tiles;
    if (tiles.run() > 1) return by_runs(tiles, false);
    if (const auto bit = tiles.lowest_lane_bit()) return by_lanes(tiles, *bit);
    return converted(exclusive(converted(tiles, within_warps(tiles))), tiles.layout);
  }

  // Returns `value`, after what the exclusive scan `before` has at a place unless that is the
  // first.
  Values following(const Partial& before, std::size_t place, const Values& value) const {
    if (before.shape.columns == 1) return value;
    const Spread& columns = before.layout.columns;
    Values both = combined(before.elements[place], value);
    const std::size_t column = place % columns.size();
    if (column != (is_reversed_ ? columns.size() - 1 : 0)) return both;
    const unsigned start = is_reversed_ ? before.shape.columns - 1 - columns.offsets.back() : 0;
    return chosen(columns.first(thread().number).equals(start), value, both);
  }

  Partial by_runs(Partial tiles, bool is_inclusive) const {
    const unsigned length = tiles.run();
    const auto at = [&](std::size_t run, std::size_t k) -> Values& {
      return tiles.elements[(run * length) + (is_reversed_ ? length - 1 - k : k)];
    };
    std::vector<Values> totals(tiles.elements.size() / length);
    for (std::size_t run = 0; run < totals.size(); ++run) {
      for (std::size_t k = 1; k < length; ++k) at(run, k) = combined(at(run, k - 1), at(run, k));
      totals[run] = at(run, length - 1);
    }
    const Partial before = exclusive(tiles.shrunk(length, totals));
    for (std::size_t run = 0; run < totals.size(); ++run) {
      for (std::size_t k = length; k-- > 0;) {
        at(run, k) = is_inclusive || k > 0
                         ? following(before, run, at(run, is_inclusive ? k : k - 1))
                         : before.elements[run];
      }
    }
    return tiles;
  }

  Partial by_lanes(Partial tiles, unsigned bit) const {
    const Integer is_earlier = (thread().number & (1U << bit)).equals(is_reversed_ ? 1U << bit : 0);
    const std::vector<Values> others = from_neighbour(tiles, bit);
    std::vector<Values> totals;
    for (std::size_t i = 0; i < others.size(); ++i)
      totals.push_back(pair_total(is_earlier, tiles.elements[i], others[i]));
    const Partial before = exclusive(tiles.shrunk(2, totals));
    for (std::size_t i = 0; i < others.size(); ++i)
      tiles.elements[i] = chosen(is_earlier, before.elements[i], following(before, i, others[i]));
    return tiles;
  }

  bool is_reversed_;
};

}  // namespace

Fragments reduce_fragments(const Thread& thread, LayoutConverter& converter,
                           const Combiner& combiner, const Fragments& tiles, Shape result) {
  const RowReducer reducer(thread, converter, combiner);
  const bool transposes = result.columns > 1;
  const Partial partial = Partial::of(tiles, transposes);
  return (result.elements() <= 1 ? reducer.whole(partial) : reducer.rows(partial))
      .fragments(transposes);
}

Fragments scan_fragments(const Thread& thread, LayoutConverter& converter, const Combiner& combiner,
                         const Fragments& tiles, const Attributes& attributes) {
  const RowScanner scanner(thread, converter, combiner, attributes.is_reversed);
  const bool transposes = attributes.axis == 0;
  return scanner.inclusive(Partial::of(tiles, transposes)).fragments(transposes);
}

}  // namespace iron::passes::tiles
