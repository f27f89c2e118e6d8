#include "compiler/targets/cpu/tile/products.h"

#include <algorithm>

#include "compiler/targets/cpu/tile/pack_operands.h"
#include "support/text.h"

namespace iron::passes::cpu_tiles {

using namespace ir;

namespace {

// The rows of the left operand that one call of the prelude multiplies. Those of bf16 or bytes are
// as many as AMX takes, and may be fewer by any multiple of a small block's.
constexpr std::uint32_t strip_rows = 6;
constexpr std::uint32_t narrow_strip_rows = 32;
constexpr std::uint32_t narrow_block_rows = 4;

// From one panel to the next, in elements, or in words of narrow ones. The spare row spreads the
// panels over a cache's sets.
std::uint32_t panel_pitch(Shape shape, DType dtype) {
  const auto per_word = static_cast<std::uint32_t>(is_in_words(dtype) ? 4 / size_of(dtype) : 1);
  return ((shape.rows / per_word) + 1) * panel_width;
}

std::string multiplier_for(DType right, Shape sums, std::uint32_t depth, bool adds) {
  const std::string sizes = formatted("{}, {}, {}", sums.columns, depth, adds);
  if (right == bf16) return formatted("multiply_bf16_strip<{}>", sizes);
  if (is_in_words(right)) return formatted("multiply_byte_strip<{}, {}>", sizes, to_string(right));
  return formatted("multiply_{}strip<{}, {}>", right == DType::f64 ? "f64_" : "", sums.rows, sizes);
}

}  // namespace

ProductRewriter::ProductRewriter(const Function& function)
    : CombiningRewriter(function), live_rows_(function) {}

// Adds a loop over strips of a tile's first rows. Each is computed into a small array just before
// `use` reads it, and so never leaves the nearest cache.
void ProductRewriter::for_each_strip(ValueId tile, std::uint32_t height, ValueId rows,
                                     const Values& busy, const UseStrip& use) {
  const Shape shape = source().shape(tile);
  const bool computes = fusion().inlined(tile) != nullptr;
  const std::size_t length = std::size_t{height} * shape.columns;
  const ValueId array = computes ? memory().take(source().dtype(tile), length, busy) : mapped(tile);
  for_range(number(0), rows, number(height), {}, [&](const Values& counter) {
    const ValueId first = counter[0];
    ValueId end = make(Opcode::add, first, number(height));
    if (shape.rows % height != 0 || !target().equals(rows, shape.rows))
      end = make(Opcode::min, end, rows);
    if (computes) {
      for_each_place(shape, first, end, accesses_of(tile), [&](Place place) {
        const ValueId value = element(tile, place);
        place.row = make(Opcode::sub, place.row, first);
        put(array, offset(place, shape.columns), {value});
      });
    }
    use({first, end, array, computes ? number(0) : first});
    return Values();
  });
}

void ProductRewriter::transpose_into(ValueId array, ValueId tile, Values busy,
                                     std::uint32_t panel_step, std::uint32_t row_step) {
  const Shape shape = source().shape(tile);
  busy.push_back(array);
  for_each_strip(tile, panel_width, number(shape.rows), busy, [&](const Strip& strip) {
    const ValueId panel = make(Opcode::div, strip.first, number(panel_width));
    intrinsic(formatted("transpose_rows<{}, {}>", shape.columns, row_step),
              {array, make(Opcode::mul, panel, number(panel_step)), strip.array, strip.array_row,
               make(Opcode::sub, strip.end, strip.first)});
  });
}

void ProductRewriter::pack(const Op& op) {
  const Shape shape = source().shape(op.result());
  const DType dtype = source().dtype(op.result());
  const std::uint32_t panel_step = panel_pitch(shape, dtype);
  const ValueId array =
      memory().take(is_in_words(dtype) ? u32 : dtype,
                    std::size_t{panel_step} * (shape.columns / panel_width), busy_during(op));
  bind(op.result(), array);
  const Op* inner = fusion().inlined(op.operands[0]);
  const bool transposes = inner != nullptr && reorders(source(), *inner);
  if (is_in_words(dtype)) return pack_words(op, array, transposes ? inner : nullptr);
  if (transposes)
    return transpose_into(array, inner->operands[0], busy_during(op), panel_step, panel_width);
  for_each_place(shape, accesses_of(op), [&](Place place) {
    const ValueId value = compute(op, place);
    const ValueId panel = make(Opcode::div, place.column, number(panel_width));
    const ValueId column = make(Opcode::rem, place.column, number(panel_width));
    put(array, offset({panel, offset({place.row, column}, panel_width)}, panel_step), {value});
  });
}

void ProductRewriter::pack_words(const Op& op, ValueId panels, const Op* transposition) {
  const Shape shape = source().shape(op.result());
  const DType dtype = source().dtype(op.result());
  const std::string sides = formatted("{}, {}", shape.columns, shape.rows);
  const ValueId tile = (transposition != nullptr ? *transposition : op).operands[0];
  const ValueId rows = number(source().shape(tile).rows);
  const std::string name =
      formatted("pack_{}<{}>", transposition != nullptr ? "columns" : "rows", sides);
  const Arm from_strips = [&] {
    const ValueId stride = number(source().shape(tile).columns);
    for_each_strip(tile, panel_width, rows, busy_during(op), [&](const Strip& strip) {
      intrinsic(name, {panels, strip.first, strip.array, make(Opcode::mul, strip.array_row, stride),
                       stride});
    });
    return Values();
  };
  const Arm from_tensor = [&] {
    return for_range(number(0), rows, number(panel_width), {}, [&](const Values& first) {
      Values arguments{panels, first[0]};
      std::ranges::copy(origin_of(tile, first[0]), std::back_inserter(arguments));
      intrinsic(name, arguments);
      return Values();
    });
  };
  const Op* load = fusion().inlined(tile);
  if (load != nullptr && load->code == Opcode::tile_load &&
      source().equals(Window(load->operands).column_stride, 1)) {
    if_else(is_plain(*load, rows), from_tensor, from_strips);
  } else {
    from_strips();
  }
  intrinsic(dtype == bf16 ? formatted("finish_bf16_panels<{}>", sides)
                          : formatted("finish_byte_panels<{}, {}>", sides, to_string(dtype)),
            {panels});
}

ValueId ProductRewriter::rows_to_multiply(const Op& op, std::uint32_t multiple) {
  const std::uint32_t all = source().shape(op.result()).rows;
  const auto is_known = [&](ValueId id) { return source().is_constant(id) || is_mapped(id); };
  const std::optional<Window> window = live_rows_.window_of(op.result());
  if (!window || !is_known(window->row) || !is_known(window->rows)) return number(all);
  const ValueId padded = make(Opcode::add, rows_inside(*window, all), number(multiple - 1));
  const ValueId blocks = make(Opcode::div, padded, number(multiple));
  return make(Opcode::min, make(Opcode::mul, blocks, number(multiple)), number(all));
}

void ProductRewriter::multiply(const Op& op) {
  Values busy = arrays_of(fusion().sources_of(Span(op.operands).first(2)), busy_past(op));
  const ValueId sum = home_of(op.result(), busy, Span(op.operands).last(1));
  const Op* start = fusion().inlined(op.operands[2]);
  const bool adds = start == nullptr || start->code != Opcode::broadcast ||
                    !source().equals(start->operands[0], 0);
  if (adds) fill(sum, op.operands[2]);

  const DType dtype = source().dtype(op.operands[1]);
  const bool is_narrow = is_in_words(dtype);
  const std::string name =
      multiplier_for(dtype, source().shape(op.result()), source().shape(op.operands[1]).rows, adds);
  const std::uint32_t height = is_narrow ? narrow_strip_rows : strip_rows;
  const ValueId lead = number(is_narrow ? height : 2 * height);
  const ValueId rows = rows_to_multiply(op, is_narrow ? narrow_block_rows : height);
  busy.push_back(sum);
  for_each_strip(op.operands[0], height, rows, busy, [&](const Strip& strip) {
    Values arguments{sum, strip.first, strip.array, strip.array_row, mapped(op.operands[1])};
    if (is_narrow) arguments.push_back(make(Opcode::sub, strip.end, strip.first));
    const ValueId upcoming = make(Opcode::add, strip.first, lead);
    std::ranges::copy(origin_of(op.operands[0], upcoming), std::back_inserter(arguments));
    intrinsic(name, arguments);
  });
  bind(op.result(), sum);
}

}  // namespace iron::passes::cpu_tiles
