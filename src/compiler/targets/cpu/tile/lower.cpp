#include "compiler/targets/cpu/tile/lower.h"

#include <algorithm>

#include "compiler/targets/cpu/tile/combine.h"
#include "compiler/targets/cpu/tile/pack_operands.h"
#include "support/text.h"

namespace iron::passes::cpu_tiles {
namespace {

using namespace ir;

class Lowerer : public CombiningRewriter {
 public:
  explicit Lowerer(const Function& function) : CombiningRewriter(function) {}

 protected:
  void rewrite(const Op& op) override {
    if (!op.blocks.empty() && op.code != Opcode::each_thread) return rewrite_structure(op);
    if (!works_on_tiles(source(), op)) return copy(op);
    if (op.results.empty()) {
      return for_each_place(domain_of(source(), op), accesses_of(op),
                            [&](Place place) { perform(op, place); });
    }
    if (source().is_tile(op.result()) && !fusion().is_stored(op.result())) return;
    if (op.code == Opcode::dot) return multiply(op);
    if (has_combiner(op.code)) return combine(op);
    if (reduces_tile(op.code)) return reduce(op);
    if (packs_panels(op)) return pack(op);
    if (interleaved_by(source(), op) > 1) return interleave(op);
    const Shape shape = source().shape(op.result());
    if (reorders(source(), op)) {
      bind(op.result(), home_of(op.result(), busy_during(op)));
      return transpose_into(mapped(op.result()), op.operands[0], busy_during(op), panel_width,
                            shape.columns);
    }
    // Each element is read before it is written, so the result can take an operand's place.
    const Values busy = op.code == Opcode::rearrange ? busy_during(op) : busy_past(op);
    const ValueId array = home_of(op.result(), busy, op.operands);
    for_each_place(shape, accesses_of(op), [&](Place place) {
      const ValueId value = compute(op, place);
      put(array, offset(place, shape.columns), {value});
    });
    bind(op.result(), array);
  }

 private:
  /// A tile's rows from `first` up to `end`, which lie in `array` from its row `array_row` on
  struct Strip {
    ValueId first;
    ValueId end;
    ValueId array;
    ValueId array_row;
  };
  using UseStrip = std::function<void(const Strip&)>;

  // Adds a loop over strips of a tile's rows. Each is computed into a small array just before
  // `use` reads it, and so never leaves the nearest cache.
  void for_each_strip(ValueId tile, std::uint32_t height, const Values& busy, const UseStrip& use) {
    const Shape shape = source().shape(tile);
    const bool computes = fusion().inlined(tile) != nullptr;
    const std::size_t length = std::size_t{height} * shape.columns;
    const ValueId array =
        computes ? memory().take(source().dtype(tile), length, busy) : mapped(tile);
    for_range(number(0), number(shape.rows), number(height), {}, [&](const Values& counter) {
      const ValueId first = counter[0];
      ValueId end = make(Opcode::add, first, number(height));
      if (shape.rows % height != 0) end = make(Opcode::min, end, number(shape.rows));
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

  // In `array`, each `panel_width` columns start `panel_step` apart, and rows `row_step` apart.
  void transpose_into(ValueId array, ValueId tile, Values busy, std::uint32_t panel_step,
                      std::uint32_t row_step) {
    busy.push_back(array);
    for_each_strip(tile, panel_width, busy, [&](const Strip& strip) {
      const ValueId panel = make(Opcode::div, strip.first, number(panel_width));
      intrinsic(formatted("transpose_rows<{}, {}>", source().shape(tile).columns, row_step),
                {array, make(Opcode::mul, panel, number(panel_step)), strip.array, strip.array_row,
                 make(Opcode::sub, strip.end, strip.first)});
    });
  }

  // Each lane takes all the values of the map's last digit, so that lanes step through the one
  // before.
  void interleave(const Op& op) {
    const Shape shape = source().shape(op.result());
    StridedMap outer = IndexMap::of(source(), op).steps()[0];
    const Digit last = outer.digits.back();
    outer.digits.pop_back();
    const Shape groups = shape.columns % last.size == 0
                             ? Shape{shape.rows, shape.columns / last.size}
                             : Shape{1, shape.elements() / last.size};
    const ValueId array = home_of(op.result(), busy_during(op));
    for_each_place(groups, {}, [&](Place place) {
      Values values;
      for (std::uint32_t k = 0; k < last.size; ++k) {
        const StridedMap one{outer.digits, IndexMap(StridedMap{{last}, outer.offset}).wrapped(k)};
        const bool repeats = k > 0 && last.stride == 0;
        values.push_back(repeats ? values[0] : element_through(op.operands[0], one, groups, place));
      }
      put(array, make(Opcode::mul, offset(place, groups.columns), number(last.size)), values);
    });
    bind(op.result(), array);
  }

  void pack(const Op& op) {
    const Shape shape = source().shape(op.result());
    const std::uint32_t panel_step = panel_pitch(shape);
    const ValueId array =
        memory().take(source().dtype(op.result()),
                      std::size_t{panel_step} * (shape.columns / panel_width), busy_during(op));
    bind(op.result(), array);
    const Op* inner = fusion().inlined(op.operands[0]);
    if (inner != nullptr && reorders(source(), *inner))
      return transpose_into(array, inner->operands[0], busy_during(op), panel_step, panel_width);
    for_each_place(shape, accesses_of(op), [&](Place place) {
      const ValueId value = compute(op, place);
      const ValueId panel = make(Opcode::div, place.column, number(panel_width));
      const ValueId column = make(Opcode::rem, place.column, number(panel_width));
      put(array, offset({panel, offset({place.row, column}, panel_width)}, panel_step), {value});
    });
  }

  void multiply(const Op& op) {
    Values busy = arrays_of(fusion().sources_of(Span(op.operands).first(2)), busy_past(op));
    const ValueId sum = home_of(op.result(), busy, Span(op.operands).last(1));
    const Op* start = fusion().inlined(op.operands[2]);
    const bool adds = start == nullptr || start->code != Opcode::broadcast ||
                      !source().equals(start->operands[0], 0);
    if (adds) fill(sum, op.operands[2]);
    const Shape right = source().shape(op.operands[1]);
    const std::string name = formatted("multiply_{}strip<{}, {}, {}, {}, {}>",
                                       source().dtype(op.result()) == DType::f64 ? "f64_" : "",
                                       source().shape(op.result()).rows, right.columns, right.rows,
                                       panel_pitch(right), adds);
    busy.push_back(sum);
    for_each_strip(op.operands[0], strip_rows, busy, [&](const Strip& strip) {
      Values arguments{sum, strip.first, strip.array, strip.array_row, mapped(op.operands[1])};
      const ValueId upcoming = make(Opcode::add, strip.first, number(std::size_t{2} * strip_rows));
      std::ranges::copy(origin_of(op.operands[0], upcoming), std::back_inserter(arguments));
      intrinsic(name, arguments);
    });
    bind(op.result(), sum);
  }

  void reduce(const Op& op) {
    const Shape whole = source().shape(op.operands[0]);
    const std::uint32_t count = std::max(source().shape(op.result()).elements(), 1U);
    const DType dtype = source().dtype(op.result());
    const ValueId totals = memory().take(dtype, count, busy_during(op));
    const Opcode combiner = combiner_of(op.code);
    const char* name = source().shape(op.result()).columns > 1 ? "reduce_columns" : "reduce_rows";
    intrinsic(formatted("{}<combine_{}, {}, {}>", name, info(combiner).name, count,
                        whole.elements() / count),
              {totals, mapped(op.operands[0]), constant(dtype, identity_of(combiner, dtype))});
    bind(op.result(), source().is_tile(op.result()) ? totals : load(totals, number(0)));
  }
};

}  // namespace

Function lower_to_loops(const Function& function) { return Lowerer(function).run(); }

}  // namespace iron::passes::cpu_tiles
