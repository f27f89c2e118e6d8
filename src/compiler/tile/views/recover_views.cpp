#include "compiler/tile/views/recover_views.h"

#include <algorithm>

#include "compiler/ir/rewriter.h"
#include "compiler/ir/tiles.h"
#include "compiler/ir/walk.h"
#include "compiler/tile/memory/transfers.h"
#include "compiler/tile/views/dead_lines.h"
#include "support/text.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

// A gather or a scatter, in the terms of a view.
struct Region {
  Affine index;
  Box box;
  Shape shape;

  std::uint32_t side(std::size_t axis) const { return axis == 0 ? shape.rows : shape.columns; }
};

// One axis of a window.
struct Extent {
  Integer size;
  Integer corner;
};

class ViewFinder : public Rewriter {
 public:
  ViewFinder(const Function& function, Assumer* assumer)
      : Rewriter(function),
        forms_(function),
        uses_(count_uses(function)),
        multiplies_(any_op(function.body, [](const Op& op) { return op.code == Opcode::dot; })) {
    if (assumer != nullptr) host_.emplace(*assumer, function);
  }

 protected:
  void rewrite(const Op& op) override {
    const bool adds = op.code == Opcode::scatter_atomic && uses_[op.result()] == 0 &&
                      opcode_named(op.text) == Opcode::atomic_add;
    const bool loads = op.code == Opcode::gather;
    if ((!loads && !adds && op.code != Opcode::scatter) || !source().is_parameter(op.array()))
      return copy(op);
    const Shape shape = source().shape(loads ? op.result() : op.index());
    const auto index = forms_.form(op.index());
    Region region{index.value_or(Affine()),
                  forms_.box(op.operands[loads ? 2 : op.operands.size() - 1]), shape};
    const std::string_view obstacle =
        index && shape.elements() > 1 ? prepare(op, region) : "its pointers are not affine";
    if (obstacle.empty()) return access_view(op, region);
    if (shape.rows > 1 && shape.columns > 1)
      remark(formatted("{}: not a view, since {}", name_of_access(source(), op), obstacle));
    copy(op);
  }

 private:
  bool is_from_scalars(ValueId value) const { return host_ && host_->is_from_scalars(value); }

  Polynomial part_from_scalars(const Polynomial& number) const {
    return number.terms_with([&](ValueId value) { return is_from_scalars(value); });
  }

  bool assume_within(const Polynomial& number, std::int64_t low, std::int64_t high) {
    if (const auto known = number.constant()) return low <= *known && *known <= high;
    if (!host_ || number.is_lost()) return false;
    HostValues& host = *host_;
    const Integer value =
        number.build(host.assumer(), [&](ValueId variable) { return host(variable).id(); });
    return host.assumer().assume((value.like(static_cast<std::uint64_t>(low)) <= value) &
                                 (value <= static_cast<std::uint64_t>(high)));
  }

  Integer computed(const Polynomial& number) {
    return number.build(*this, [&](ValueId variable) { return mapped(variable); });
  }

  // Lines that nothing depends on may as well be masked.
  bool remove_wrap(const Op& op, const Wrap& wrap, Region& region) {
    constexpr std::int64_t far = std::numeric_limits<std::int64_t>::max();
    std::vector<Polynomial>& ends = region.box.ends.at(wrap.axis);
    const bool is_masked = region.box.wraps.empty() && std::ranges::count(ends, wrap.end) > 0;
    if (!is_masked && op.code == Opcode::gather &&
        are_dead_lines(source(), forms_, op.result(), wrap)) {
      if (std::ranges::count(ends, wrap.end) == 0) ends.push_back(wrap.end);
    } else if (!is_masked && !assume_within(wrap.end, region.side(wrap.axis), far)) {
      return false;
    }
    return assume_within(wrap.start, 0, far);
  }

  // Returns what stops the access from going through a view, or nothing.
  std::string_view prepare(const Op& op, Region& region) {
    if (!region.box.is_all) return "its mask is not made of bounds on rows and columns";
    auto& steps = region.index.steps;
    const auto is_one = [&](std::size_t axis) {
      if (steps.at(axis) != part_from_scalars(steps.at(axis)) ||
          !assume_within(steps.at(axis), 1, 1))
        return false;
      steps.at(axis) = 1;
      return true;
    };
    if (std::ranges::count(steps, Polynomial(1)) == 0 && !is_one(1) && !is_one(0))
      return "neither of its strides is 1";
    if (!assume_within(steps[0], 0, max_view_size) || !assume_within(steps[1], 0, max_view_size))
      return "a stride is not known to be from 0 to 2^31 - 1";
    for (const auto& wraps : {region.index.wraps, region.box.wraps}) {
      if (!std::ranges::all_of(wraps,
                               [&](const Wrap& wrap) { return remove_wrap(op, wrap, region); }))
        return "its pointers may wrap round, at elements that are used";
    }
    return {};
  }

  // A size that the host knows lets TMA take the tiles at the edge too. The tile's place is what
  // is left of the bound. A view masks a negative one, as only a lower bound would.
  std::optional<Extent> fixed_extent(const Region& region, std::size_t axis, Polynomial& offset) {
    const std::vector<Polynomial>& firsts = region.box.firsts.at(axis);
    const std::vector<Polynomial>& ends = region.box.ends.at(axis);
    if (ends.size() != 1 || firsts.size() > 1) return std::nullopt;
    Polynomial corner = part_from_scalars(ends[0]) - ends[0];
    if (corner != 0) corner = corner - std::min<std::int64_t>(ends[0].constant_term(), 0);
    if (!firsts.empty()) corner = 0 - firsts[0];
    const Polynomial size = ends[0] + corner;
    const Polynomial origin = offset - (corner * region.index.steps.at(axis));
    const std::int64_t most = max_view_size;
    if (origin.is_lost() || size != part_from_scalars(size) ||
        !assume_within(corner, firsts.empty() ? 0 : -most, most) || !assume_within(size, 0, most))
      return std::nullopt;
    offset = origin;
    return Extent{computed(size), computed(corner)};
  }

  // Otherwise the view is the part of the tile that the mask leaves.
  Extent own_extent(const Region& region, std::size_t axis) {
    const Integer side = computed(region.side(axis));
    Integer first = side.like(0);
    Integer end = side;
    for (const Polynomial& bound : region.box.firsts.at(axis))
      first = max(first, min(computed(bound), side));
    for (const Polynomial& bound : region.box.ends.at(axis))
      end = min(end, max(computed(bound), first));
    return {end - first, first.like(0) - first};
  }

  // TMA can then take it too, if the view is as tall as the tile and ends where the mask does.
  Extent own_rows(const Region& region, std::size_t axis) {
    const Extent own = own_extent(region, axis);
    if (!multiplies_ || !region.box.firsts.at(axis).empty()) return own;
    const Integer side = computed(region.side(axis));
    return {side, side - own.size};
  }

  Values window_of(const Op& op, const Region& region, bool is_transposed) {
    Polynomial origin = region.index.base;
    Integer offset = computed(0);
    std::vector<Extent> extents;
    std::vector<Integer> strides;
    for (const std::size_t axis : {is_transposed ? 1U : 0U, is_transposed ? 0U : 1U}) {
      const Polynomial& step = region.index.steps.at(axis);
      const auto known = step.constant();
      strides.push_back(known ? number(*this, static_cast<std::uint64_t>(*known))
                              : computed(step).to(u32));
      const auto fixed = fixed_extent(region, axis, origin);
      const auto own = extents.empty() ? &ViewFinder::own_rows : &ViewFinder::own_extent;
      extents.push_back(fixed ? *fixed : (this->*own)(region, axis));
      if (!fixed) offset = offset - (extents.back().corner * computed(step));
    }
    Integer row = extents[0].corner.to(u32);
    for (const ValueId condition : region.box.conditions)
      row = Integer(*this, mapped(condition)).choose(row, row.like(past_any_view));
    return {mapped(op.array()),
            (offset + computed(origin)).to(u64).id(),
            extents[0].size.to(u32).id(),
            extents[1].size.to(u32).id(),
            strides[0].id(),
            strides[1].id(),
            row.id(),
            extents[1].corner.to(u32).id()};
  }

  // A tensor descriptor chooses its padding by a scalar.
  ValueId settled(ValueId value) {
    if (!host_) return value;
    HostValues& host = *host_;
    const Op* op = host.definition(value);
    if (op == nullptr || op->code != Opcode::select || !is_from_scalars(op->operands[0]))
      return value;
    return host.assumer().assume(!host(op->operands[0])) ? op->operands[2] : value;
  }

  void access_view(const Op& op, const Region& region) {
    const bool is_transposed = region.index.steps[1] != 1;
    const auto oriented = [&](ValueId tile) {
      return is_transposed ? transpose(*this, tile) : tile;
    };
    Values operands = window_of(op, region, is_transposed);
    if (op.code != Opcode::gather) {
      operands.push_back(oriented(broadcast(*this, mapped(op.operands[2]), region.shape)));
      operands.push_back(constant(boolean, 1));
      return effect(op.code == Opcode::scatter ? Opcode::tile_store : Opcode::tile_atomic_add,
                    operands);
    }
    const ValueId other = mapped(settled(op.operands[3]));
    const bool fills_alike = !target().is_tile(other);
    operands.push_back(fills_alike ? other : constant_like(other, 0));
    const ValueId tile =
        oriented(make_tile(Opcode::tile_load, operands, dtype(other),
                           is_transposed ? region.shape.transposed() : region.shape));
    bind(op.result(),
         fills_alike ? tile : apply(Opcode::select, {mapped(op.operands[2]), tile, other}));
  }

  AffineForms forms_;
  std::vector<unsigned> uses_;
  bool multiplies_;
  std::optional<HostValues> host_;
};

}  // namespace

Function recover_views(const Function& function, Assumer* assumer) {
  return ViewFinder(function, assumer).run();
}

}  // namespace iron::passes::tiles
