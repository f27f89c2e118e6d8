#include "compiler/targets/cuda/tile/address_analysis.h"

#include <bit>
#include <map>
#include <set>

#include "compiler/ir/rewriter.h"
#include "compiler/ir/tiles.h"
#include "compiler/ir/uniformity.h"
#include "compiler/ir/walk.h"
#include "compiler/scalar/integer.h"
#include "compiler/tile/memory/transfers.h"
#include "support/numbers.h"
#include "support/text.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

// A tile, or with `is_transposed` its transpose. What follows looks along the rows of that.
struct Oriented {
  ValueId value;
  bool is_transposed;

  auto operator<=>(const Oriented&) const = default;
};

// A mask's term `counter < limit`, or `limit < counter`, where the counter goes up by one a column.
struct Bound {
  Oriented counter;
  Oriented limit;
  bool is_upper;
  bool is_inclusive;
};

struct MaskTerms {
  std::vector<Oriented> of_rows;
  std::vector<Bound> bounds;
};

class Contiguity {
 public:
  explicit Contiguity(const Function& function)
      : function_(&function),
        definitions_(find_definitions(function)),
        uniformity_(function, {.lanes = max_group_size}) {
    walk(function.body, [&](const Op& op) {
      if (op.results.size() != 1 || !function.is_tile(op.result())) return;
      for (const bool is_transposed : {false, true}) {
        const auto found = step_of(op, is_transposed);
        if (!found) continue;
        steps_[{op.result(), is_transposed}] = *found;
        if (hides_wrap(op, is_transposed)) widened_counters_.insert({op.result(), is_transposed});
      }
    });
  }

  const Op* definition(ValueId value) const { return definitions_[value]; }

  unsigned columns(Oriented tile) const {
    const Shape shape = function_->shape(tile.value);
    return tile.is_transposed ? shape.rows : shape.columns;
  }

  /// Return what each column adds to the one before, if that is a constant
  std::optional<std::int64_t> step(Oriented tile) const {
    if (columns(tile) <= 1) return 0;
    const auto found = steps_.find(tile);
    return found == steps_.end() ? std::nullopt : std::optional(found->second);
  }

  /// Return the value that fills a tile, if one does
  std::optional<ValueId> fill_of(ValueId value) const {
    while (function_->is_tile(value)) {
      const Op* op = definitions_[value];
      if (op == nullptr || (op->code != Opcode::broadcast && op->code != Opcode::transpose))
        return std::nullopt;
      value = op->operands[0];
    }
    return value;
  }

  /// Whether a counter's rows could wrap round to zero. Most start at a multiple of their length.
  bool may_wrap(Oriented counter) const {
    return !is_signed_integer(function_->dtype(counter.value)) &&
           zero_bits(counter, 0) < std::bit_width(columns(counter) - 1);
  }

  std::optional<MaskTerms> terms_of(Oriented mask) const {
    MaskTerms terms;
    if (!add_terms(mask, terms)) return std::nullopt;
    // An unsigned counter may start below zero. Only an upper bound then keeps its start out.
    const auto is_safe = [&](const Bound& bound) {
      if (widened_counters_.contains(bound.counter)) return false;
      return !may_wrap(bound.counter) || std::ranges::any_of(terms.bounds, [&](const Bound& other) {
        return other.is_upper && other.counter == bound.counter;
      });
    };
    return std::ranges::all_of(terms.bounds, is_safe) ? std::optional(terms) : std::nullopt;
  }

 private:
  bool is_index(ValueId value) const {
    return is_integer(function_->dtype(value)) && size_of(function_->dtype(value)) >= 4;
  }

  // Of the first column.
  unsigned zero_bits(Oriented tile, unsigned depth) const {
    constexpr unsigned max_depth = 8;
    if (!function_->is_tile(tile.value)) return uniformity_[tile.value].zero_bits;
    const Op* op = definitions_[tile.value];
    if (op == nullptr || depth == max_depth) return 0;
    const auto of = [&](ValueId operand) {
      return zero_bits({operand, tile.is_transposed != (op->code == Opcode::transpose)}, depth + 1);
    };
    if (op->code == Opcode::tile_index) return columns(tile) > 1 ? 64 : 0;
    if (op->code == Opcode::add || op->code == Opcode::sub)
      return std::min(of(op->operands[0]), of(op->operands[1]));
    const bool keeps = op->code == Opcode::broadcast || op->code == Opcode::transpose ||
                       (op->code == Opcode::cast && is_index(op->operands[0]));
    return keeps ? of(op->operands[0]) : 0;
  }

  // A u32 that starts below zero jumps within its row, once it is widened.
  bool hides_wrap(const Op& op, bool is_transposed) const {
    return std::ranges::any_of(op.operands, [&](ValueId operand) {
      const Oriented own{operand, is_transposed != (op.code == Opcode::transpose)};
      const bool widens = op.code == Opcode::cast && size_of(function_->dtype(operand)) <
                                                         size_of(function_->dtype(op.result()));
      return widened_counters_.contains(own) || (widens && step(own) != 0 && may_wrap(own));
    });
  }

  std::optional<std::int64_t> scaled_step(const Op& op, bool is_transposed) const {
    constexpr std::int64_t largest = 1 << 20;
    for (std::size_t side = op.code == Opcode::shl ? 1 : 0; side < 2; ++side) {
      const auto fill = fill_of(op.operands[side]);
      const auto own = step({op.operands[1 - side], is_transposed});
      if (!fill || !own || !function_->is_constant(*fill)) continue;
      std::int64_t factor = sign_extend(function_->dtype(*fill), function_->bits(*fill));
      if (op.code == Opcode::shl) factor = factor >= 0 && factor < 20 ? 1 << factor : largest;
      if (factor > -largest && factor < largest && std::abs(*own) < largest) return *own * factor;
    }
    return std::nullopt;
  }

  std::optional<std::int64_t> step_of(const Op& op, bool is_transposed) const {
    if (op.code == Opcode::tile_index) return 1;
    if (op.code == Opcode::broadcast) return step({op.operands[0], is_transposed});
    if (op.code == Opcode::transpose) return step({op.operands[0], !is_transposed});
    if (!is_elementwise(op.code)) return std::nullopt;
    if (std::ranges::all_of(op.operands,
                            [&](ValueId value) { return step({value, is_transposed}) == 0; }))
      return 0;
    const auto a = step({op.operands.front(), is_transposed});
    const auto b = step({op.operands.back(), is_transposed});
    if (!a || !b || !is_index(op.result()) || !is_index(op.operands.back())) return std::nullopt;
    switch (op.code) {
      case Opcode::cast:
      case Opcode::bit_cast: return a;
      case Opcode::add: return *a + *b;
      case Opcode::sub: return *a - *b;
      case Opcode::neg: return -*a;
      case Opcode::mul:
      case Opcode::shl: return scaled_step(op, is_transposed);
      case Opcode::select:
        return a == 0 && b == step({op.operands[1], is_transposed}) ? b : std::nullopt;
      default: return std::nullopt;
    }
  }

  bool add_terms(Oriented mask, MaskTerms& terms) const {
    constexpr std::size_t max_terms = 32;
    if (terms.of_rows.size() + terms.bounds.size() == max_terms) return false;
    if (step(mask) == 0) {
      terms.of_rows.push_back(mask);
      return true;
    }
    const Op* op = definitions_[mask.value];
    if (op == nullptr || op->operands.empty()) return false;
    const Oriented a{op->operands.front(), mask.is_transposed != (op->code == Opcode::transpose)};
    const Oriented b{op->operands.back(), mask.is_transposed};
    if (op->code == Opcode::broadcast || op->code == Opcode::transpose) return add_terms(a, terms);
    if (op->code == Opcode::bit_and) return add_terms(a, terms) && add_terms(b, terms);
    if (op->code != Opcode::lt && op->code != Opcode::le) return false;
    const bool is_upper = step(a) == 1 && step(b) == 0;
    if (!is_upper && (step(a) != 0 || step(b) != 1)) return false;
    terms.bounds.push_back({is_upper ? a : b, is_upper ? b : a, is_upper, op->code == Opcode::le});
    return true;
  }

  const Function* function_;
  std::vector<const Op*> definitions_;
  Uniformity uniformity_;
  std::map<Oriented, std::int64_t> steps_;
  std::set<Oriented> widened_counters_;  // And all that is computed from them.
};

class RowFinder : public Rewriter {
 public:
  explicit RowFinder(const Function& function) : Rewriter(function), contiguity_(function) {}

 protected:
  void rewrite(const Op& op) override {
    if (op.code != Opcode::gather && op.code != Opcode::scatter) return copy(op);
    const bool loads = op.code == Opcode::gather;
    if (source().shape(loads ? op.result() : op.index()).elements() == 1) return copy(op);
    std::string_view obstacle = "its indices are not known to go up by one along an axis";
    for (const bool is_transposed : {false, true}) {
      if (contiguity_.step({op.index(), is_transposed}) != 1) continue;
      const auto terms = contiguity_.terms_of({op.operands[loads ? 2 : 3], is_transposed});
      if (!terms) {
        obstacle = "its mask is not made of bounds on those indices and tests of whole rows";
      } else if (loads && !contiguity_.fill_of(op.operands[3])) {
        obstacle = "`other` is a tile";
      } else {
        return access_rows(op, *terms, is_transposed);
      }
    }
    remark(
        formatted("{}: one element at a time, since {}", name_of_access(source(), op), obstacle));
    copy(op);
  }

 private:
  using Known = std::map<Oriented, ValueId>;

  ValueId oriented(ValueId value, bool is_transposed) {
    return is_transposed && target().is_tile(value) ? transpose(*this, value) : value;
  }

  // Returns one element from each row of a tile whose step is known.
  ValueId at(Oriented tile, ValueId column, Known& known) {
    if (contiguity_.columns(tile) <= 1) return oriented(mapped(tile.value), tile.is_transposed);
    if (known.contains(tile)) return known[tile];
    const Op& op = *contiguity_.definition(tile.value);
    if (op.code == Opcode::tile_index) return column;
    Values operands;
    for (const ValueId operand : op.operands)
      operands.push_back(
          at({operand, tile.is_transposed != (op.code == Opcode::transpose)}, column, known));
    return known[tile] = is_elementwise(op.code)
                             ? apply(op.code, operands, source().dtype(tile.value))
                             : operands[0];
  }

  Integer at(Oriented tile, Integer column) {
    Known known;
    return {*this, at(tile, column.to(u32).id(), known)};
  }

  // Returns a number that is small enough to subtract. A counter that is about to wrap is negative.
  Integer widened(Integer value, unsigned wraps_within) {
    constexpr std::uint64_t far = std::uint64_t{1} << 61;
    const DType own = dtype(value.id());
    if (own == u32) return (value + wraps_within).to(i64) - wraps_within;
    if (own == u64) return min(value + wraps_within, value.like(far)).to(i64) - wraps_within;
    const Integer wide = value.to(i64);
    return own == i64 ? max(min(wide, wide.like(far)), wide.like(0 - far)) : wide;
  }

  // Returns how far a 32-bit limit lies above a counter, from 0 to `most`.
  static Integer distance(Integer counter, Integer limit, unsigned most) {
    const Integer gap = (max(limit, counter) - counter).to(u32);
    return min(gap, gap.like(most)).to(i32);
  }

  void access_rows(const Op& op, const MaskTerms& terms, bool is_transposed) {
    const unsigned columns = contiguity_.columns({op.index(), is_transposed});
    const Integer zero = number(*this, 0).to(i32);
    const auto as_column = [&](Integer wide) {
      return max(min(wide, wide.like(columns)), wide.like(0)).to(i32);
    };
    Integer first = zero;
    Integer end = zero.like(columns);
    for (const Bound& bound : terms.bounds) {
      const bool may_wrap = contiguity_.may_wrap(bound.counter);
      const Integer counter = widened(at(bound.counter, zero), may_wrap ? columns : 0);
      const bool counts_limit = bound.is_upper == bound.is_inclusive;
      const Integer limit = at(bound.limit, zero);
      const Integer reach = may_wrap || counts_limit || size_of(dtype(limit.id())) != 4
                                ? as_column(widened(limit, 0) - counter + (counts_limit ? 1 : 0))
                                : distance(at(bound.counter, zero), limit, columns);
      if (bound.is_upper) end = min(end, reach);
      if (!bound.is_upper) first = max(first, reach);
      if (may_wrap) first = max(first, as_column(counter.like(0) - counter));
    }
    for (const Oriented& term : terms.of_rows) end = at(term, zero).choose(end, zero);
    // An index may wrap where it is masked, so a row is found from the first column that is not.
    const Integer starts = at({op.index(), is_transposed}, first).to(u64) - first.to(u64);

    const bool loads = op.code == Opcode::gather;
    const Shape whole = source().shape(loads ? op.result() : op.index());
    const Shape shape = is_transposed ? whole.transposed() : whole;
    Values operands{mapped(op.array()), starts.id(), first.id(), end.id()};
    if (!loads) {
      operands.push_back(broadcast(*this, oriented(mapped(op.operands[2]), is_transposed), shape));
      return effect(Opcode::scatter_rows, operands);
    }
    operands.push_back(mapped(contiguity_.fill_of(op.operands[3]).value_or(op.operands[3])));
    bind(op.result(),
         oriented(make_tile(Opcode::gather_rows, operands, source().dtype(op.result()), shape),
                  is_transposed));
  }

  Contiguity contiguity_;
};

}  // namespace

Function analyse_addresses(const Function& function) {
  const auto is_indexed = [](const Op& op) {
    return op.code == Opcode::gather || op.code == Opcode::scatter;
  };
  return any_op(function.body, is_indexed) ? RowFinder(function).run() : function;
}

}  // namespace iron::passes::tiles
