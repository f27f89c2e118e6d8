#include "compiler/targets/cpu/guard_accesses.h"

#include "compiler/ir/rewriter.h"
#include "compiler/ir/tiles.h"
#include "compiler/ir/traps.h"
#include "compiler/scalar/integer.h"
#include "support/text.h"

namespace iron::passes {
namespace {

using namespace ir;

struct Reach {
  Integer has_any;
  Integer is_within;
};

// No stride is negative, so the two corners of what is accessed stand for all of it.
Reach reach_of_view(const Function& function, const Op& op,
                    const std::function<Integer(ValueId)>& of) {
  const Window window(op.operands);
  const Shape shape =
      function.shape(op.results.empty() ? op.operands[Window::operands] : op.result());
  Integer first = of(window.offset).to(i64) + of(window.array + 1).to(i64);
  Integer last = first;
  const auto cover = [&](ValueId corner, ValueId size, ValueId stride, unsigned side) {
    const Integer start = of(corner).to(i32).to(i64);
    const Integer low = max(start, start.like(0));
    const Integer high = min(start + side, of(size).to(i64)) - 1;
    first = first + (low * of(stride).to(i64));
    last = last + (high * of(stride).to(i64));
    return low <= high;
  };
  const Integer has_rows = cover(window.row, window.rows, window.row_stride, shape.rows);
  const Integer has_columns =
      cover(window.column, window.columns, window.column_stride, shape.columns);
  return {has_rows & has_columns,
          (first.like(0) <= first) & (max(first, last) < of(window.array + 2).to(i64))};
}

class AccessGuard : public Rewriter {
 public:
  AccessGuard(const Function& function, Assumer* assumer) : Rewriter(function) {
    if (assumer != nullptr) host_.emplace(*assumer, function);
  }

 protected:
  void rewrite(const Op& op) override {
    if ((reads_memory(op.code) || writes_memory(op.code)) && has_limits(op.array()) &&
        !assume_within(op)) {
      trap_if(*this, leaves(op).id(),
              formatted("this {} is outside the storage of '{}': the device sim says where",
                        writes_memory(op.code) ? "store" : "load",
                        source().parameters[op.array()].name),
              {.is_implicit = true});
    }
    copy(op);
  }

 private:
  bool has_limits(ValueId tensor) const {
    return source().is_parameter(tensor + 2) && source().dtype(tensor + 1) == u64 &&
           source().space(tensor + 1) == Space::none;
  }

  // A test in the kernel would keep the access from being fused with its neighbours.
  bool assume_within(const Op& op) {
    if (!host_ || !has_window(op.code)) return false;
    HostValues& host = *host_;
    return host.assumer().assume(reach_of_view(source(), op, std::ref(host)).is_within);
  }

  Integer of(ValueId value) { return {*this, mapped(value)}; }

  Integer leaves(const Op& op) {
    if (has_window(op.code)) {
      const Reach reach = reach_of_view(source(), op, [&](ValueId value) { return of(value); });
      return reach.has_any & !reach.is_within;
    }
    const Integer outside = of(op.array() + 2) <= of(op.index()).to(u64) + of(op.array() + 1);
    if (accesses_memory(op.code)) return outside;
    const Integer mask = of(op.code == Opcode::gather ? op.operands[2] : op.operands.back());
    const Integer strays = (outside & mask).to(u32);
    if (!target().is_tile(strays.id())) return !strays.equals(0);
    return !Integer(*this, make_tile(Opcode::tile_max, {strays.id()}, u32, {})).equals(0);
  }

  std::optional<HostValues> host_;
};

}  // namespace

Function guard_accesses(const Function& function, Assumer* assumer) {
  return AccessGuard(function, assumer).run();
}

}  // namespace iron::passes
