#include "compiler/targets/cpu/tile/elements.h"

#include <algorithm>

#include "compiler/ir/cpu_lanes.h"
#include "compiler/tile/shapes/source_index.h"

#include "compiler/ir/tile_atomics.h"

namespace iron::passes::cpu_tiles {

using namespace ir;

ElementRewriter::ElementRewriter(const Function& function)
    : Rewriter(function), fusion_(function), simplifier_(*this) {}

ValueId ElementRewriter::make(Opcode code, ValueId a, ValueId b) {
  return simplifier_.make(code, {a, b}, form_of(code) == Form::comparison ? boolean : dtype(a));
}

// The parts of a place within short rows differ between lanes, and vectors of u64 divide slowly.
ValueId ElementRewriter::converted(ValueId value, DType to) {
  for (const Opcode code : {Opcode::div, Opcode::rem}) {
    const Values* operands = simplifier_.match(value, code);
    if (to == u32 && operands != nullptr && dtype(value) == u64) {
      const Values wide = *operands;
      return make(code, converted(wide[0], to), converted(wide[1], to));
    }
  }
  return simplifier_.make(Opcode::cast, {value}, to);
}

ValueId ElementRewriter::offset(Place place, std::uint64_t pitch) {
  return make(Opcode::add, make(Opcode::mul, place.row, number(pitch)), place.column);
}

std::vector<const Op*> ElementRewriter::accesses_of(ValueId tile) const {
  std::vector<const Op*> accesses;
  for (const ValueId part : fusion_.sources_of(std::array{tile})) {
    const Op* op = fusion_.inlined(part);
    if (op != nullptr && has_window(op->code)) accesses.push_back(op);
  }
  return accesses;
}

std::vector<const Op*> ElementRewriter::accesses_of(const Op& op) const {
  std::vector<const Op*> accesses;
  if (has_window(op.code)) accesses.push_back(&op);
  for (const ValueId operand : op.operands)
    std::ranges::copy(accesses_of(operand), std::back_inserter(accesses));
  return accesses;
}

void ElementRewriter::for_each_place(Shape shape, const std::vector<const Op*>& accesses,
                                     const Visit& visit) {
  const bool shares_vectors = accesses.empty() && shape.rows > 1 && interleaves(shape.columns);
  if (!shares_vectors) return for_each_place(shape, number(0), number(shape.rows), accesses, visit);
  // A vector takes several of these short rows.
  for_each_place({1, shape.elements()}, {}, [&](Place place) {
    const ValueId row = make(Opcode::div, place.column, number(shape.columns));
    visit({row, make(Opcode::rem, place.column, number(shape.columns))});
  });
}

// The loop is written twice, so that all but the tiles at a view's edge go without masks.
void ElementRewriter::for_each_place(Shape shape, ValueId first, ValueId end,
                                     const std::vector<const Op*>& accesses, const Visit& visit) {
  const auto along = [&](std::uint32_t length, const std::function<void(ValueId)>& body) {
    open_block();
    body(converted(position(Opcode::thread_index), u64));
    append({.code = Opcode::each_thread,
            .blocks = {close_block()},
            .attributes = {.length = length, .is_rolled = !windows_are_plain_}});
    elements_.clear();
  };
  const auto version = [&](bool plain) {
    windows_are_plain_ = plain;
    if (shape.columns == 1) {
      along(shape.rows, [&](ValueId row) { visit({row, number(0)}); });
    } else if (shape.rows == 1) {
      along(shape.columns, [&](ValueId column) { visit({number(0), column}); });
    } else {
      for_range(first, end, number(1), {}, [&](const Values& row) {
        along(shape.columns, [&](ValueId column) { visit({row[0], column}); });
        return Values();
      });
    }
    return Values();
  };
  ValueId plain = constant(boolean, 1);
  for (const Op* access : accesses) {
    const Shape own = domain_of(source(), *access);
    ValueId is_own_plain = is_plain(*access, number(own.rows));
    if (own == shape && !target().equals(is_own_plain, 1)) is_own_plain = is_plain(*access, end);
    plain = make(Opcode::bit_and, plain, is_own_plain);
  }
  if (target().is_constant(plain)) {
    version(target().equals(plain, 1));
  } else {
    if_else(plain, [&] { return version(true); }, [&] { return version(false); });
  }
}

// A tile that starts above its view counts whole.
ValueId ElementRewriter::rows_inside(const Window& window, std::uint32_t height) {
  const ValueId row = mapped(window.row);
  const ValueId rows = mapped(window.rows);
  const ValueId below = make(Opcode::sub, rows, make(Opcode::min, row, rows));
  const ValueId all = constant(u32, height);
  const ValueId is_above = make(Opcode::lt, constant(u32, max_view_size), row);
  return converted(
      simplifier_.make(Opcode::select, {is_above, all, make(Opcode::min, below, all)}, u32), u64);
}

ValueId ElementRewriter::is_plain(const Op& access, ValueId end) {
  const Window window(mapped(std::span(access.operands).first(Window::operands)));
  const Shape shape = domain_of(source(), access);
  const auto fits = [&](ValueId start, ValueId length, ValueId size) {
    return make(Opcode::le, make(Opcode::add, converted(start, u64), length), converted(size, u64));
  };
  const ValueId rows_fit = fits(window.row, end, window.rows);
  const ValueId inside =
      make(Opcode::bit_and, rows_fit, fits(window.column, number(shape.columns), window.columns));
  if (shape.columns == 1) return inside;
  return make(Opcode::bit_and, inside, make(Opcode::eq, window.column_stride, constant(u32, 1)));
}

ValueId ElementRewriter::is_inside(const Op& access, Place place) {
  if (windows_are_plain_) return constant(boolean, 1);
  const Window window(mapped(std::span(access.operands).first(Window::operands)));
  const auto within = [&](ValueId start, ValueId step, ValueId size) {
    return make(Opcode::lt, make(Opcode::add, start, converted(step, u32)), size);
  };
  const ValueId in_rows = within(window.row, place.row, window.rows);
  return make(Opcode::bit_and, in_rows, within(window.column, place.column, window.columns));
}

// Inside the view, a sum that wraps in 32 bits equals the one from a signed start, which is linear.
ValueId ElementRewriter::index_of(const Op& access, Place place) {
  const Window window(mapped(std::span(access.operands).first(Window::operands)));
  const auto distance = [&](ValueId start, ValueId step, ValueId stride) {
    const ValueId at = make(Opcode::add, converted(converted(start, i32), u64), step);
    return make(Opcode::mul, at, converted(stride, u64));
  };
  const bool consecutive = windows_are_plain_ && domain_of(source(), access).columns > 1;
  const ValueId row =
      make(Opcode::add, window.offset, distance(window.row, place.row, window.row_stride));
  return make(
      Opcode::add, row,
      distance(window.column, place.column, consecutive ? constant(u32, 1) : window.column_stride));
}

// A processor sees a run of addresses only well into it, and each of a tile's rows is a new one.
void ElementRewriter::fetch_ahead(const Op& access, Place place) {
  constexpr std::size_t lead_bytes = 4096;
  const Shape shape = source().shape(access.result());
  const std::size_t row_bytes = shape.columns * size_of(source().dtype(access.array()));
  const std::size_t lead = (lead_bytes + row_bytes - 1) / row_bytes;
  if (shape.columns == 1 || lead >= shape.rows || !source().is_parameter(access.array())) return;
  place.row = make(Opcode::add, place.row, number(lead));
  intrinsic("prefetch", {mapped(access.array()), index_of(access, place)});
}

Values ElementRewriter::origin_of(ValueId tile, ValueId row) {
  std::vector<const Op*> accesses = accesses_of(tile);
  // A load's own window goes before any that its `other` is loaded through.
  std::ranges::partition(accesses, [&](const Op* op) { return op->result() == tile; });
  for (const Op* access : accesses) {
    const Window window(access->operands);
    if (!source().equals(window.column_stride, 1)) continue;
    return {mapped(window.array), index_of(*access, {row, number(0)}),
            converted(mapped(window.row_stride), u64)};
  }
  return {};
}

ValueId ElementRewriter::element(ValueId tile, Place place) {
  if (!source().is_tile(tile)) return mapped(tile);
  const Shape shape = source().shape(tile);
  if (shape.rows == 1) place.row = number(0);
  if (shape.columns == 1) place.column = number(0);
  const std::tuple key{tile, place.row, place.column};
  if (const auto found = elements_.find(key); found != elements_.end()) return found->second;
  if (const Op* op = fusion_.inlined(tile)) return elements_[key] = compute(*op, place);
  ValueId index = offset(place, shape.columns);
  if (simplifier_.match(index, Opcode::div) != nullptr ||
      simplifier_.match(index, Opcode::rem) != nullptr)
    index = converted(index, u32);
  return elements_[key] = get(mapped(tile), index, source().dtype(tile))[0];
}

Values ElementRewriter::get(ValueId array, ValueId index, DType dtype, std::size_t count) {
  Values values = load(array, index, count);
  for (ValueId& value : values) value = dtype == boolean ? apply(Opcode::ne, value, 0) : value;
  return values;
}

void ElementRewriter::put(ValueId array, ValueId index, Values values) {
  for (ValueId& value : values) {
    if (dtype(value) == boolean)
      value = apply(Opcode::select, {value, constant(u32, 1), constant(u32, 0)});
  }
  store(array, index, values);
}

ValueId ElementRewriter::load_where(ValueId condition, const Op& op, ValueId index, Place place) {
  const Arm access = [&] { return Values{load(mapped(op.array()), index)}; };
  if (target().equals(condition, 1)) return access().front();
  const ValueId other = element(op.operands.back(), place);
  return if_else(condition, access, [&] { return Values{other}; }).front();
}

// A vector of elements that are a few apart is quicker to pick from whole vectors than to gather.
ValueId ElementRewriter::element_through(ValueId tile, const IndexMap& map, Shape shape,
                                         Place place) {
  const DType own = source().dtype(tile);
  if (map.is_identity()) return get(mapped(tile), offset(place, shape.columns), own)[0];
  const Integer row(*this, converted(place.row, u32));
  const Integer column(*this, converted(place.column, u32));
  const Integer index = tiles::source_index(*this, map, shape.columns, row, column);
  const Digits& digits = map.steps()[0].digits;
  const bool is_strided = map.steps().size() == 1 && !digits.empty() &&
                          digits.back().length >= max_cpu_lanes &&
                          interleaves(digits.back().stride);
  return get(mapped(tile), index.id(), own, is_strided ? digits.back().stride : 1)[0];
}

ValueId ElementRewriter::compute(const Op& op, Place place) {
  switch (op.code) {
    case Opcode::tile_index: return converted(make(Opcode::add, place.row, place.column), u32);
    case Opcode::broadcast: return element(op.operands[0], place);
    case Opcode::transpose: return element(op.operands[0], {place.column, place.row});
    case Opcode::rearrange:
      return element_through(op.operands[0], IndexMap::of(source(), op),
                             source().shape(op.result()), place);
    case Opcode::tile_load: {
      if (windows_are_plain_ || source().equals(Window(op.operands).column_stride, 1))
        fetch_ahead(op, place);
      const ValueId index = index_of(op, place);
      return load_where(is_inside(op, place), op, index, place);
    }
    case Opcode::gather: {
      const ValueId index = element(op.index(), place);
      return load_where(element(op.operands[2], place), op, index, place);
    }
    default: break;
  }
  Values operands;
  for (const ValueId operand : op.operands) operands.push_back(element(operand, place));
  if (op.code == Opcode::scatter_atomic)
    return atomic_on_element(*this, op, operands[0], {operands.begin() + 1, operands.end()});
  return apply(op.code, operands, source().dtype(op.result()));
}

void ElementRewriter::perform(const Op& op, Place place) {
  const ValueId value = element(op.operands[op.operands.size() - 2], place);
  const ValueId index = has_window(op.code) ? index_of(op, place) : element(op.index(), place);
  ValueId wanted = element(op.operands.back(), place);
  if (has_window(op.code)) wanted = make(Opcode::bit_and, wanted, is_inside(op, place));
  const auto access = [&] {
    if (op.code != Opcode::tile_atomic_add) return store(mapped(op.array()), index, {value});
    apply(Opcode::atomic_add, {mapped(op.array()), index, value});
  };
  target().equals(wanted, 1) ? access() : when(wanted, access);
}

}  // namespace iron::passes::cpu_tiles
