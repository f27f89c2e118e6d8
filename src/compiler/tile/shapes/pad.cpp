#include "compiler/tile/shapes/pad.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "compiler/ir/rewriter.h"
#include "compiler/ir/shapes/combiner.h"
#include "compiler/ir/shapes/rearrange.h"
#include "compiler/ir/tiles.h"
#include "compiler/ir/walk.h"
#include "compiler/tile/layout.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

// Masks cost something too, so padding has to save this factor of each thread's work.
constexpr double min_padding_gain = 1.5;

// Fewer lanes than this side by side in a row waste much of what memory fetches.
constexpr unsigned min_lanes_across = 8;

constexpr unsigned max_small_share = 32;  // Elements for each thread.

class Padding {
 public:
  Padding(const Function& function, unsigned threads) : threads_(threads) {
    tiles_are_small_ = std::ranges::all_of(function.values, [&](const ValueInfo& value) {
      return value.type.shape.elements() <= max_small_share * power_of_two_in(threads);
    });
    std::map<Shape, SourceLine> lines;
    walk(function.body, [&](const Op& op) {
      for (const Values* values : {&op.operands, &op.results}) {
        for (const ValueId value : *values) {
          if (!function.is_tile(value)) continue;
          const Shape shape = lines.emplace(function.shape(value), op.line).first->first;
          for (const std::uint32_t side : {shape.rows, shape.columns}) {
            if (keeps(op, side)) sides_.emplace(side, side);
          }
        }
      }
    });
    std::vector<Shape> shapes;
    for (const auto& [shape, line] : lines) shapes.push_back(shape);
    std::ranges::stable_sort(shapes, std::greater(), &Shape::elements);
    for (const Shape shape : shapes) {
      const Shape padded = choose(shape);
      // Later messages would give the padded shape, which the author does not know.
      if (padded != shape)
        check_fragment_size(Layout::coalesced(padded, u32, threads), shape, threads, lines[shape]);
    }
  }

  bool is_needed() const {
    return std::ranges::any_of(sides_, [](const auto& side) { return side.first != side.second; });
  }

  Shape operator()(Shape shape) const { return {grown(shape.rows, 1), grown(shape.columns, 1)}; }

 private:
  // A rearrangement of powers of two is free only while they are that. For small tiles, that is
  // worth more than the warps that a group's odd factor leaves idle.
  bool keeps(const Op& op, std::uint32_t side) const {
    return side == 1 || op.code == Opcode::dot || op.code == Opcode::inline_ptx ||
           (op.code == Opcode::rearrange && std::has_single_bit(side) && tiles_are_small_);
  }

  std::uint32_t grown(std::uint32_t side, std::uint32_t multiple) const {
    const auto found = sides_.find(side);
    return found != sides_.end() ? found->second : (side + multiple - 1) / multiple * multiple;
  }

  double cost(Shape shape) const {
    const Layout layout = Layout::coalesced(shape, u16, threads_);
    const bool is_ragged =
        power_of_two_in(shape.columns) < std::min(min_lanes_across, std::bit_ceil(shape.columns));
    const auto size = static_cast<double>(layout.size());
    if (layout.size() > max_fragment_elements) return size * max_fragment_elements;
    return size * (4 + (1.0 / layout.columns.run(8))) * (is_ragged ? 2 : 1);
  }

  Shape choose(Shape shape) {
    const Shape plain = (*this)(shape);
    Shape best = plain;
    double least = cost(plain) / min_padding_gain;
    const auto consider = [&](std::uint32_t down, std::uint32_t across) {
      if (shape.rows == shape.columns) down = across = std::lcm(down, across);
      const Shape padded{grown(shape.rows, down), grown(shape.columns, across)};
      if (std::uint64_t{padded.rows} * padded.columns > max_tile_elements || padded == best) return;
      const double own = cost(padded);
      if (own > least || (own == least && padded.elements() >= best.elements())) return;
      best = padded;
      least = own;
    };
    const unsigned binary = power_of_two_in(threads_);
    for (unsigned across = 1; across <= 8 * binary; across *= 2) {
      const unsigned down = std::max(binary / across, 1U);
      consider(down, across);
      consider(down * odd_part_of(threads_), across);
      consider(down, across * odd_part_of(threads_));
    }
    sides_.emplace(shape.rows, best.rows);
    sides_.emplace(shape.columns, best.columns);
    return best;
  }

  unsigned threads_;
  bool tiles_are_small_ = false;
  std::map<std::uint32_t, std::uint32_t> sides_;
};

// The source has the padded types already, and `exact` is the same function with the true ones.
class Padder : public Rewriter {
 public:
  Padder(const Function& padded, const Function& exact)
      : Rewriter(padded),
        exact_(&exact),
        definitions_(find_definitions(padded)),
        read_only_(find_read_only_tensors(padded)) {}

 protected:
  void rewrite(const Op& op) override {
    const auto has_grown = [&](ValueId value) {
      return source().shape(value) != exact_->shape(value);
    };
    if (!op.blocks.empty() || (std::ranges::none_of(op.operands, has_grown) &&
                               std::ranges::none_of(op.results, has_grown)))
      return copy(op);
    if (op.code == Opcode::rearrange) return rewrite_rearrangement(op);
    Op masked{.code = op.code,
              .operands = mapped(op.operands),
              .attributes = op.attributes,
              .text = op.text};
    for (const ValueId result : op.results)
      masked.results.push_back(new_value(source().type(result)));
    bind(op.results, masked.results);
    if (has_window(op.code)) {
      cut_view(op, masked.operands);
    } else if (form_of(op.code) == Form::tile_load || form_of(op.code) == Form::tile_store) {
      ValueId& mask = op.code == Opcode::gather ? masked.operands[2] : masked.operands.back();
      mask = apply(Opcode::bit_and,
                   {mask, is_real(op.results.empty() ? op.index() : op.result(), {})});
    } else if (reduces_tile(op.code) || op.attributes.is_reversed) {
      mask_combination(op, masked);
    }
    append(std::move(masked));
  }

 private:
  // Returns whether each element of a tile is no padding, along the sides that `kept` lacks.
  ValueId is_real(ValueId tile, Shape kept) {
    const Shape padded = source().shape(tile);
    const Shape exact = exact_->shape(tile);
    std::optional<Integer> real;
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const std::uint32_t side = exact.sides()[axis];
      if (side == padded.sides()[axis] || (axis == 0 ? kept.rows : kept.columns) > 1) continue;
      const Integer within = Integer(*this, axis_indices(*this, padded, axis)) < side;
      real = real ? *real & within : within;
    }
    return real ? real->id() : constant(boolean, 1);
  }

  // The view is made to end where the tile does. Reading on is harmless if nothing is written, and
  // leaves the accesses wide.
  void cut_view(const Op& op, Values& operands) {
    if (op.code == Opcode::tile_load && read_only_[op.array()]) return;
    const ValueId tile = op.code == Opcode::tile_load ? op.result() : op.operands[Window::operands];
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const std::uint32_t side = exact_->shape(tile).sides()[axis];
      if (side == source().shape(tile).sides()[axis]) continue;
      const Integer corner(*this, operands[Window::first_corner + axis]);
      const Integer end(*this, apply(Opcode::max, (corner.to(i32).to(i64) + side).id(), 0));
      ValueId& size = operands[Window::first_size + axis];
      size = min(Integer(*this, size).to(i64), end).to(u32).id();
    }
  }

  void mask_combination(const Op& op, Op& masked) {
    Shape kept = source().shape(op.result());
    if (op.code == Opcode::tile_scan) (op.attributes.axis == 0 ? kept.rows : kept.columns) = 1;
    const ValueId real = is_real(op.operands[0], kept);
    if (!target().is_tile(real)) return;
    if (has_combiner(op.code)) return add_flags(op, masked, real);
    const DType own = source().dtype(op.result());
    const ValueId identity = constant(own, identity_of(combiner_of(op.code), own));
    masked.operands[0] = apply(Opcode::select, {real, masked.operands[0], identity});
  }

  // The author's combiner has no identity, so one more tile says which elements count.
  void add_flags(const Op& op, Op& masked, ValueId real) {
    masked.attributes.commutes = Combiner(source(), definitions_, op, *this, {}).commutes();
    const std::size_t count = op.results.size();
    const auto input = [&](DType dtype, std::size_t tile, bool is_later) {
      return combiner_input(*this, dtype, tile, is_later, {1, 1});
    };
    const ValueId has_earlier = input(boolean, count, false);
    const ValueId has_later = input(boolean, count, true);
    for (std::size_t k = 0; k < count; ++k) {
      ValueId& both = masked.operands[count + k];
      const ValueId earlier = input(dtype(both), k, false);
      const ValueId later = input(dtype(both), k, true);
      both = apply(Opcode::select,
                   {has_earlier, apply(Opcode::select, {has_later, both, earlier}), later});
    }
    masked.operands.push_back(apply(Opcode::bit_or, {has_earlier, has_later}));
    masked.operands.insert(masked.operands.begin() + std::ssize(op.results),
                           broadcast(*this, real, source().shape(op.operands[0])));
    masked.results.push_back(new_value({boolean, Space::none, source().shape(op.result())}));
  }

  void rewrite_rearrangement(const Op& op) {
    const Shape shape = source().shape(op.result());
    const auto [rows, columns] = exact_->shape(op.result());
    const Shape from = exact_->shape(op.operands[0]);
    const IndexMap to_exact =
        StridedMap{{{shape.rows, columns, 0, rows}, {shape.columns, 1, 0, columns}}};
    const StridedMap to_padded{
        {{from.rows, source().shape(op.operands[0]).columns}, {from.columns, 1}}};
    const IndexMap map = to_exact.then(IndexMap::of(*exact_, op).then(to_padded));
    bind(op.result(), rearrange(*this, mapped(op.operands[0]), map, shape));
  }

  const Function* exact_;
  std::vector<const Op*> definitions_;
  std::vector<bool> read_only_;
};

}  // namespace

Function pad_tiles(const Function& function, const Machine& machine) {
  const Padding padding(function, machine.threads);
  Function padded = function;
  if (!padding.is_needed()) return padded;
  for (ValueInfo& value : padded.values) value.type.shape = padding(value.type.shape);
  return Padder(padded, function).run();
}

}  // namespace iron::passes::tiles
