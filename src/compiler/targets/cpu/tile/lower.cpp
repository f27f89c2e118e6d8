#include "compiler/targets/cpu/tile/lower.h"

#include <algorithm>

#include "compiler/ir/walk.h"
#include "compiler/targets/cpu/tile/pack_operands.h"
#include "compiler/targets/cpu/tile/products.h"
#include "support/text.h"

namespace iron::passes::cpu_tiles {
namespace {

using namespace ir;

class Lowerer : public ProductRewriter {
 public:
  explicit Lowerer(const Function& function) : ProductRewriter(function) {}

 protected:
  void rewrite_ops(std::span<const Op> ops) override {
    ProductRewriter::rewrite_ops(ops);
    const auto may_use_amx = [&](const Op& op) {
      return op.code == Opcode::dot && is_in_words(source().dtype(op.operands[0]));
    };
    if (ops.data() == source().body.ops.data() && any_op(source().body, may_use_amx))
      intrinsic("release_amx", {});
  }

  void rewrite(const Op& op) override {
    if (!op.blocks.empty() && op.code != Opcode::each_thread) return rewrite_structure(op);
    if (!works_on_tiles(source(), op)) return copy(op);
    if (op.results.empty()) return write_out(op);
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
  void write_out(const Op& op) {
    const Shape shape = domain_of(source(), op);
    const Visit visit = [&](Place place) { perform(op, place); };
    if (!has_window(op.code) || shape.rows == 1 || shape.columns == 1)
      return for_each_place(shape, accesses_of(op), visit);
    for_each_place(shape, number(0), rows_inside(Window(op.operands), shape.rows), accesses_of(op),
                   visit);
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
