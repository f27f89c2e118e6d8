// A `dot` by Hopper's `wgmma`: each warpgroup multiplies 64 rows by up to 256 columns, 32 bytes
// deep.
#include <bit>

#include "compiler/targets/cuda/tile/registers.h"
#include "compiler/tile/engine.h"
#include "support/text.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

constexpr unsigned band_rows = 64;
constexpr unsigned max_columns = 256;
constexpr unsigned promoted_depth = 128;
constexpr unsigned warpgroup_bit = 7;

// An instruction that starts at a power of two starts at a panel of the right operand, or stays
// inside one.
unsigned narrower(unsigned columns) { return std::bit_floor(columns - 1); }

// Warpgroups share out the rows first, and then the columns. An odd number of them share rows only.
struct Arrangement {
  explicit Arrangement(const Product& product)
      : down(std::min(power_of_two_in(product.machine.threads) / warpgroup_threads,
                      power_of_two_in(product.shape.rows / band_rows))),
        across(power_of_two_in(product.machine.threads) / warpgroup_threads / down),
        columns(product.shape.columns / across),
        at_once(columns / 2 + spare_registers >
                        registers_at_launch(product.machine.threads + warpgroup_threads)
                    ? narrower(columns)
                    : columns) {}

  unsigned down;
  unsigned across;
  unsigned columns;
  // ptxas wants an instruction's sums to fit the registers that a thread starts with.
  unsigned at_once;
};

bool wgmma_accepts(const Product& product) {
  const Machine& machine = product.machine;
  if (!machine.is_hopper() || size_of(product.dtype) >= 4 ||
      machine.threads % warpgroup_threads != 0 ||
      product.shape.rows % (band_rows * odd_part_of(machine.threads)) != 0)
    return false;
  const Arrangement arrangement(product);
  const bool splits_at_panels =
      std::has_single_bit(arrangement.columns) && arrangement.columns >= 64;
  const unsigned sums = product.shape.elements() / machine.threads;
  return arrangement.columns <= max_columns && (arrangement.across == 1 || splits_at_panels) &&
         sums + spare_registers <= consumer_registers(machine.threads);
}

// Four lanes share a row, with `run` columns each. A warp has 16 rows.
Layout layout_of(const Product& product, unsigned columns, unsigned run, bool splits_columns) {
  const Arrangement arrangement(product);
  std::array<unsigned, thread_bits> down{0, 0, 1, 2, 4, 16, 32};
  std::array<unsigned, thread_bits> across{run, 2 * run};
  unsigned bit = warpgroup_bit;
  for (unsigned k = 1; k < arrangement.down; k *= 2) down.at(bit++) = k * band_rows;
  for (unsigned k = 1; splits_columns && k < arrangement.across; k *= 2)
    across.at(bit++) = k * arrangement.columns;
  return {Spread::covering(product.shape.rows,
                           with_top_digit(down, product.machine.threads, product.shape.rows)),
          Spread::covering(columns, across)};
}

Layout wgmma_result_layout(const Product& product) {
  return layout_of(product, product.shape.columns, 2, true);
}
std::optional<Layout> wgmma_left_layout(const Product& product) {
  return layout_of(product, product.depth, static_cast<unsigned>(4 / size_of(product.dtype)),
                   false);
}

// A staged operand as the PTX manual's "matrix descriptor" gives it.
class Descriptor {
 public:
  // `first` is the warpgroup's first row of a left operand, or column of a right one.
  Descriptor(Builder& builder, const Staged& operand, bool depth_is_consecutive, Integer first)
      : staging_(operand.staging), depth_is_consecutive_(depth_is_consecutive), base_(first) {
    const Integer start = operand.start + (depth_is_consecutive ? first * staging_.pitch()
                                                                : first / staging_.panel_columns() *
                                                                      staging_.panel_elements());
    const std::uint64_t between_panels =
        depth_is_consecutive ? 1 : in_units(staging_.panel_elements());
    const std::uint64_t between_octets = in_units(8 * staging_.pitch());
    const std::uint64_t swizzle =
        8U - static_cast<unsigned>(std::countr_zero(staging_.pitch_bytes()));
    const Integer address(builder,
                          builder.apply(Opcode::shared_address, {operand.array, start.id()}, u32));
    base_ = (address % (1 << 18) / 16).to(u64) |
            (between_panels << 16 | between_octets << 32 | swizzle << 62);
  }

  ValueId at(unsigned side, unsigned depth) const {
    const auto [row, column] =
        depth_is_consecutive_ ? std::pair(side, depth) : std::pair(depth, side);
    const unsigned panel = staging_.panel_columns();
    return (base_ + in_units((column / panel * staging_.panel_elements()) +
                             (row * staging_.pitch()) + (column % panel)))
        .id();
  }

 private:
  // Every field counts 16 bytes.
  std::uint64_t in_units(unsigned elements) const {
    return elements * size_of(staging_.dtype()) / 16;
  }

  SharedLayout staging_;
  bool depth_is_consecutive_;
  Integer base_;
};

// The sums that one instruction adds to: 64 rows of some of a warpgroup's columns.
struct Patch {
  std::size_t band;
  unsigned first_column;
  unsigned columns;

  // Returns where each is in a fragment: by blocks of 8 columns, and then rows.
  std::vector<std::size_t> places(const Layout& layout) const {
    std::vector<std::size_t> order;
    for (std::size_t column = first_column / 4; column < (first_column + columns) / 4;
         column += 2) {
      for (const std::size_t row : {2 * band, (2 * band) + 1}) {
        order.push_back((row * layout.columns.size()) + column);
        order.push_back(order.back() + 1);
      }
    }
    return order;
  }
};

std::vector<Patch> patches_of(const Product& product, unsigned columns) {
  const Layout layout = wgmma_result_layout(product);
  const auto all = static_cast<unsigned>(4 * layout.columns.size());
  std::vector<Patch> patches;
  for (std::size_t band = 0; 2 * band < layout.rows.size(); ++band) {
    for (unsigned first = 0; first < all; first += columns)
      patches.push_back({band, first, std::min(columns, all - first)});
  }
  return patches;
}

class Multiplier {
 public:
  Multiplier(const Thread& thread, const Product& product, const LeftOperand& left,
             const Staged& right, Fragment& sum)
      : builder_(thread.builder),
        product_(&product),
        held_(std::get_if<Fragment>(&left)),
        sum_(&sum),
        right_(*builder_, right, right.is_transposed, sum.layout.columns.first(leader_of(thread))),
        attributes_{.left_dtype = product.dtype,
                    .right_dtype = product.right_dtype,
                    .transposes_right = !right.is_transposed} {
    if (held_ != nullptr) return;
    const auto& staged = std::get<Staged>(left);
    attributes_.transposes_left = staged.is_transposed;
    left_.emplace(*builder_, staged, !staged.is_transposed,
                  sum.layout.rows.first(leader_of(thread)));
  }

  // Every patch's left operand is ready before the first starts.
  void add_in_place() {
    const std::vector<Patch> patches = patches_of(*product_, Arrangement(*product_).at_once);
    std::vector<Op> ops;
    for (const Patch& patch : patches) {
      Values sums;
      for (const std::size_t place : patch.places(sum_->layout))
        sums.push_back(sum_->values[place]);
      ops.push_back(instruction(patch, sums, 0, product_->depth));
    }
    for (const Op& op : ops) builder_->append(op);
    for (std::size_t k = 0; k < ops.size(); ++k) {
      const Values sums =
          product_->runs_on ? ops[k].results : await_sums(*builder_, ops[k].results, 0);
      auto next = sums.begin();
      for (const std::size_t place : patches[k].places(sum_->layout)) sum_->values[place] = *next++;
    }
  }

  void add_promoted() {
    const std::size_t room =
        consumer_registers(product_->machine.threads) - spare_registers - sum_->values.size();
    unsigned columns = Arrangement(*product_).at_once;
    while (columns / 2 > room && columns > 8) columns = narrower(columns);
    for (unsigned depth = 0; depth < product_->depth; depth += promoted_depth) {
      for (const Patch& patch : patches_of(*product_, columns))
        promote(patch, depth, std::min(depth + promoted_depth, product_->depth));
    }
  }

 private:
  static Integer leader_of(const Thread& thread) { return thread.warp / 4 * warpgroup_threads; }

  Op instruction(const Patch& patch, const Values& sums, unsigned first_depth,
                 unsigned end_depth) const {
    const auto in_word = static_cast<unsigned>(4 / size_of(product_->dtype));
    Op op{.code = Opcode::wgmma,
          .operands = sums,
          .results = builder_->new_values_like(sums),
          .attributes = attributes_};
    for (unsigned k = first_depth; k < end_depth; k += 8 * in_word) {
      if (left_) op.operands.push_back(left_->at(sum_->layout.rows.offsets[2 * patch.band], k));
      for (std::size_t part = 0; !left_ && part < 4; ++part)
        op.operands.push_back(word_at(*builder_, *held_, (2 * patch.band) + (part % 2),
                                      (k / 4) + (part / 2 * in_word)));
      op.operands.push_back(right_.at(patch.first_column, k));
    }
    return op;
  }

  void promote(const Patch& patch, unsigned first_depth, unsigned end_depth) {
    const std::vector<std::size_t> places = patch.places(sum_->layout);
    Op op = instruction(patch, Values(places.size(), builder_->constant(f32, 0)), first_depth,
                        end_depth);
    // Else ptxas starts it while the patch before is being scaled, and spills to hold both.
    op.attributes.is_ordered =
        !product_->scales.empty() && (patch.band > 0 || patch.first_column > 0);
    builder_->append(op);
    const Values parts = await_sums(*builder_, op.results, 0);
    const std::size_t width = sum_->layout.columns.size();
    const auto scales_at = [&](std::size_t place) {
      Values scales;
      for (const Fragment& scale : product_->scales)
        scales.push_back(scale.at(place / width, place % width));
      // With fast maths they are multiplied together first, which `cse` then does once for a row.
      while (builder_->target().fast_math && scales.size() > 1) {
        scales.front() = builder_->apply(Opcode::mul, {scales.front(), scales.back()});
        scales.pop_back();
      }
      return scales;
    };
    for (std::size_t k = 0; k < places.size(); ++k) {
      ValueId part = parts[k];
      for (const ValueId scale : scales_at(places[k]))
        part = builder_->apply(Opcode::mul, {part, scale});
      ValueId& own = sum_->values[places[k]];
      own = builder_->target().equals(own, 0) ? part : builder_->apply(Opcode::add, {own, part});
    }
    if (product_->scales.empty()) return;
    // A second wait keeps NVVM from putting that arithmetic off.
    Values scaled;
    for (const std::size_t place : places) scaled.push_back(sum_->values[place]);
    scaled = await_sums(*builder_, scaled, 0);
    for (std::size_t k = 0; k < places.size(); ++k) sum_->values[places[k]] = scaled[k];
  }

  Builder* builder_;
  const Product* product_;
  const Fragment* held_;
  Fragment* sum_;
  Descriptor right_;
  Attributes attributes_;
  std::optional<Descriptor> left_;
};

void wgmma_multiply(const Thread& thread, const Product& product, const LeftOperand& left,
                    const Staged& right, Fragment& sum) {
  Multiplier multiplier(thread, product, left, right, sum);
  product.is_promoted() ? multiplier.add_promoted() : multiplier.add_in_place();
}

}  // namespace

Values await_sums(Builder& builder, const Values& sums, std::uint64_t still_running) {
  Values ready = builder.new_values_like(sums);
  builder.append({.code = Opcode::wgmma_wait,
                  .operands = sums,
                  .results = ready,
                  .attributes = {.pending = static_cast<std::uint8_t>(still_running)}});
  return ready;
}

std::size_t batches_of(const Product& product) {
  return patches_of(product, Arrangement(product).at_once).size();
}

bool can_run_on(const Product& product) { return wgmma_accepts(product) && !product.is_promoted(); }

const Engine wgmma_engine{wgmma_accepts, wgmma_result_layout, wgmma_left_layout, wgmma_multiply};

}  // namespace iron::passes::tiles
