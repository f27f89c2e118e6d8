#include "runtime/suggest/hopper_matmul.h"

#include <algorithm>
#include <numeric>

#include "compiler/targets/cuda/tile/registers.h"
#include "compiler/targets/cuda/tile/sharing.h"
#include "compiler/targets/cuda/tile/split_k.h"

namespace iron::device::suggest {
namespace {

// These are in cycles. They are a least-squares fit to about 2,000 timings, most on an H200, of the
// tiles that come near the best on 260 shapes from seeds 11 and 12 of
// `benchmarks/versus_shapes.py`. A line is 128 bytes of one row of an operand.
constexpr double to_receive_a_line = 0.85;
constexpr double to_read_a_line = 1.2;    // From shared memory, by a `wgmma`
constexpr double to_fill_a_line = 2.1;    // More, for one past the matrix's edge
constexpr double to_serve_a_line = 1.55;  // From L2, while every processor asks
constexpr double copy_latency = 1300;
constexpr double to_start_a_tile = 1300;
constexpr double to_store_a_sum = 0.04;
constexpr double to_split = 5800;
constexpr double to_merge_a_sum = 0.16;
constexpr double to_move_a_byte = 0.06;  // To or from DRAM, while every processor does

// Work that goes on side by side is hidden less well the nearer it is to the longest.
double together(std::initializer_list<double> times) {
  double cubes = 0;
  for (const double time : times) cubes += time * time * time;
  return std::cbrt(cubes);
}

class HopperProduct {
 public:
  HopperProduct(const Hardware& hardware, const ProductShape& shape, const TileSuggestion& tile)
      : hardware_(hardware),
        shape_(shape),
        tile_(tile),
        down_(std::ceil(shape.m / tile.rows)),
        across_(std::ceil(shape.n / tile.columns)),
        groups_(shape.batch * down_ * across_),
        steps_(std::ceil(shape.k / tile.depth)),
        sums_(static_cast<double>(tile.rows) * tile.columns) {}

  double cycles() const {
    const double full_waves = std::floor(groups_ / hardware_.processors);
    const double tail = groups_ - (full_waves * hardware_.processors);
    const double round_the_loop = to_start_a_tile + (to_store_a_sum * sums_);
    double total = full_waves * ((steps_ * step(1)) + round_the_loop);
    if (tail > 0) {
      const double parts = count_parts(full_waves, tail);
      total += (std::ceil(steps_ / parts) * step(tail * parts / hardware_.processors)) +
               round_the_loop + merging(parts);
    }
    const double bytes =
        ((shape_.m + shape_.n) * shape_.k * hardware_.element_bytes) + (2 * shape_.m * shape_.n);
    return together({total, shape_.batch * bytes / hardware_.processors * to_move_a_byte});
  }

 private:
  double step_bytes() const {
    return (tile_.rows + tile_.columns) * tile_.depth * hardware_.element_bytes;
  }

  // Each 64 rows read the whole right operand again.
  double multiplying() const {
    const double lines = tile_.depth * hardware_.element_bytes / 128;
    const double read = (tile_.rows + (sums_ / 64)) * lines;
    return std::max(sums_ * tile_.depth / hardware_.multiplies, to_read_a_line * read);
  }

  double merging(double parts) const {
    using namespace passes::tiles;
    const auto stage = [&](double count) {
      return to_split + ((count - 1) * to_merge_a_sum * sums_);
    };
    if (parts > max_parts_without_teams)
      return stage(team_size) + stage(std::ceil(parts / team_size));
    return parts > 1 ? stage(parts) : 0;
  }

  // TMA copies a tile in boxes whose rows divide its own, and L2 serves a short row no sooner.
  double requests_for_a_line() const {
    if (shape_.layout == RightLayout::along_k) return 1;
    const auto row_bytes = static_cast<unsigned>(tile_.columns * hardware_.element_bytes);
    return 128.0 / std::gcd(row_bytes, 128U);
  }

  bool has_pairs() const {
    return groups_ > hardware_.processors ||
           groups_ * steps_ * step_bytes() >
               hardware_.processors * passes::tiles::max_unpaired_bytes;
  }

  double count_parts(double full_waves, double tail) const {
    using namespace passes::tiles;
    const auto sums = static_cast<std::size_t>(sums_);
    if (!has_room_to_merge(tile_.threads, sums)) return 1;
    const auto whole = [](double number) {
      return static_cast<std::size_t>(std::min(number, 1e9));
    };
    return parts_for(
        {whole(sums_ * tile_.depth * hardware_.element_bytes / 2), whole(step_bytes()), sums},
        whole(steps_), whole(full_waves), whole(hardware_.processors / tail));
  }

  // `busy` is the share of the processors that work.
  double step(double busy) const {
    const double rows = tile_.rows;
    const double columns = std::max(tile_.columns, 32U);
    const double lines = tile_.depth * hardware_.element_bytes / 128;
    // A wave takes as long as its slowest group, and each of a few waves may have one at an edge.
    const double waves = hardware_.waves(groups_);
    const double outside = (((down_ * rows) - shape_.m) / std::min(down_, waves)) +
                           (((across_ * tile_.columns) - shape_.n) / std::min(across_, waves));
    const double asked = columns * requests_for_a_line();
    const double shared =
        std::max(std::fmod(down_, 2) == 0 ? asked : 0, std::fmod(across_, 2) == 0 ? rows : 0);
    const double by_partner = has_pairs() ? shared / 2 : 0;
    const double stages = std::min(std::floor(hardware_.shared_bytes / step_bytes()), 6.0);
    // Three warpgroups have few registers to spare.
    return together({multiplying() * (tile_.threads == 384 ? 1.02 : 1),
                     ((to_receive_a_line * (rows + columns)) + (to_fill_a_line * outside)) * lines,
                     to_serve_a_line * busy * (rows + asked - by_partner) * lines,
                     copy_latency / std::max(stages - 1, 1.0)});
  }

  Hardware hardware_;
  ProductShape shape_;
  TileSuggestion tile_;
  double down_;
  double across_;
  double groups_;
  double steps_;
  double sums_;
};

// Return how many lines of 128 bytes deep a tile usually is, from the sum of its sides.
double usual_lines_of(unsigned sides) {
  if (sides <= 96) return 4;
  return sides <= 192 ? 2 : 1;
}

// The fit is of the usual group for each height, and of the usual depth for each size.
bool is_in_the_fit(const Hardware& hardware, const ProductShape& shape,
                   const TileSuggestion& tile) {
  const double lines = tile.depth * hardware.element_bytes / 128;
  const double usual_lines = usual_lines_of(tile.rows + tile.columns);
  return tile.threads == (tile.rows == 256 ? 256 : 2 * tile.rows) &&
         (tile.threads < 384 || tile.columns <= 192) &&
         (lines == usual_lines || shape.k < usual_lines / lines * tile.depth);
}

}  // namespace

double hopper_matmul_cycles(const Hardware& hardware, const ProductShape& shape,
                            const TileSuggestion& tile) {
  const HopperProduct product(hardware, shape, tile);
  // Of tiles that tie, two warpgroups with one `wgmma` each and whole lines to store measure best.
  const double tie_break = (tile.rows == 128 ? 0 : 0.01) + (tile.columns % 64 == 0 ? 0 : 0.025);
  return product.cycles() * (is_in_the_fit(hardware, shape, tile) ? 1 + tie_break : 1.25);
}

}  // namespace iron::device::suggest
