#include "compiler/scalar/launch_checks.h"

#include <set>
#include <tuple>

#include "compiler/ir/evaluate.h"
#include "compiler/ir/parity.h"
#include "compiler/ir/rewriter.h"
#include "compiler/ir/tiles.h"
#include "compiler/ir/traps.h"
#include "compiler/ir/walk.h"
#include "compiler/scalar/cse.h"
#include "compiler/scalar/dce.h"
#include "compiler/scalar/fold.h"
#include "compiler/scalar/mask_loads.h"
#include "compiler/scalar/small_numbers.h"
#include "compiler/scalar/ssa.h"
#include "compiler/scalar/structurize.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron::passes {
namespace {

using namespace ir;
using Kind = LaunchCheck::Kind;

class Collector : public Rewriter {
 public:
  explicit Collector(const Function& function)
      : Rewriter(function), definitions_(find_definitions(function)) {}

  LaunchChecks collect() {
    const ValueId always = constant(boolean, 1);
    walk(source().body, [&](const Op& op) {
      if (op.code != Opcode::require) return;
      if (!compute(op.operands[0])) {
        if (is_full()) {
          throw error_at(
              op.line,
              "the conditions of require take more than {} values in all: use IRON_ASSERT for the rest",
              most_values);
        }
        throw error_at(
            op.line,
            "require takes a short condition on scalars, constants, group_size and group_count: use IRON_ASSERT for anything else");
      }
      checks_.push_back({Kind::condition, always, mapped(op.operands[0]), op.line, op.text});
    });
    if (has_dtype(source(), is_packed)) require_even_strides();
    threads_are_known_ = true;
    visit(source().body, always);
    return {finish(), std::move(checks_)};
  }

 private:
  // Leaves room for the few ops that are added around each computed value.
  static constexpr std::size_t most_values = LaunchChecks::max_values - 32;

  bool is_full() const { return target().values.size() > most_values; }

  void require_even_strides() {
    const Parity parity(source());
    std::set<ValueId> strides;
    walk(source().body, [&](const Op& op) {
      const std::optional<ValueId> stride = parity.required_even(op);
      if (!stride || !strides.insert(*stride).second) return;
      if (!compute(*stride))
        throw error_at(op.line, "the checks of this kernel's launch take more than {} values",
                       most_values);
      const ValueId is_even = apply(Opcode::eq, apply(Opcode::bit_and, mapped(*stride), 1), 0);
      checks_.push_back(
          {Kind::condition, constant(boolean, 1), is_even, op.line,
           "each row of a view of 4-bit elements starts on a whole byte, so its row stride must be even"});
    });
  }

  bool host_can_compute(const Op& op) const {
    if (form_of(op.code) == Form::position) {
      return threads_are_known_ || op.code == Opcode::group_size || op.code == Opcode::group_count;
    }
    // The C launchers compute no f64.
    return is_elementwise(op.code) && !source().is_tile(op.result()) &&
           source().dtype(op.result()) != f64 && source().dtype(op.operands.back()) != f64 &&
           evaluate(op.code, source().dtype(op.operands.back()), source().dtype(op.result()), {})
               .has_value();
  }

  bool compute(ValueId value, std::size_t depth = 0) {
    if (is_full() || depth == LaunchChecks::max_values) return false;
    if (is_mapped(value)) return true;
    const Op* op = definitions_[value];
    if (op == nullptr || !host_can_compute(*op)) return false;
    if (!std::ranges::all_of(op->operands, [&](ValueId v) { return compute(v, depth + 1); }) ||
        is_full())
      return false;
    copy(*op);
    return true;
  }

  void visit(const Block& block, ValueId reached) {
    for (const Op& op : block.ops) {
      if (stopped_) return;
      if (op.code == Opcode::if_else && compute(op.operands[0])) {
        const ValueId taken = mapped(op.operands[0]);
        const ValueId otherwise =
            apply(Opcode::bit_and, {reached, apply(Opcode::bit_not, {taken})});
        visit(op.blocks[0], apply(Opcode::bit_and, {reached, taken}));
        visit(op.blocks[1], otherwise);
      } else if (op.code == Opcode::for_range) {
        visit_range(op, reached);
      } else if (has_window(op.code) && source().is_parameter(op.array())) {
        visit_view(op, reached);
      } else if (accesses_memory(op.code) && source().is_parameter(op.array()) &&
                 compute(op.index())) {
        checks_.push_back(
            {Kind::access, reached, mapped(op.index()), op.line, {}, op.array(), op.width()});
      }
      // A thread that fails an assertion goes no further, and that is the better report.
      stopped_ = stopped_ || any_op(op, is_author_trap);
    }
  }

  // A view's last element stands for all of it.
  void visit_view(const Op& op, ValueId reached) {
    const auto matrix = std::span(op.operands).subspan(1, 5);
    if (!std::ranges::all_of(matrix, [&](ValueId v) { return compute(v); })) return;
    if (!views_.emplace(op.array(), reached, mapped(matrix)).second) return;
    const Window window(op.operands);
    ValueId last = mapped(window.offset);
    ValueId all_bits = constant(u32, 0);
    ValueId holds_any = reached;
    for (const auto& [size, stride] :
         {std::pair(mapped(window.rows), mapped(window.row_stride)),
          std::pair(mapped(window.columns), mapped(window.column_stride))}) {
      const ValueId steps = cast(apply(Opcode::sub, size, 1), u64);
      last = apply(Opcode::add, {last, apply(Opcode::mul, {steps, cast(stride, u64)})});
      all_bits = apply(Opcode::bit_or, {all_bits, apply(Opcode::bit_or, {size, stride})});
      holds_any = apply(Opcode::bit_and, {holds_any, apply(Opcode::ne, size, 0)});
    }
    checks_.push_back({Kind::condition, reached, apply(Opcode::le, all_bits, max_view_size),
                       op.line,
                       formatted("a view's sizes and strides are from 0 to {}", max_view_size)});
    checks_.push_back({Kind::access, holds_any, last, op.line, {}, op.array(), 1});
  }

  void visit_range(const Op& op, ValueId reached) {
    if (!compute(op.operands[2])) return;
    const ValueId step = mapped(op.operands[2]);
    checks_.push_back({Kind::condition, reached, apply(Opcode::lt, {constant_like(step, 0), step}),
                       op.line, "the step of this range is 0"});
    if (!compute(op.operands[0]) || !compute(op.operands[1])) return;
    const ValueId begin = mapped(op.operands[0]);
    const ValueId end = mapped(op.operands[1]);
    const DType counting = unsigned_dtype(dtype(begin));
    const ValueId below_end = apply(Opcode::sub, end, 1);
    const ValueId span = cast(apply(Opcode::sub, {below_end, begin}), counting);
    const ValueId shortfall = cast(apply(Opcode::rem, {span, cast(step, counting)}), dtype(begin));
    bind(op.blocks[0].arguments[0], apply(Opcode::sub, {below_end, shortfall}));
    visit(op.blocks[0], apply(Opcode::bit_and, {reached, apply(Opcode::lt, {begin, end})}));
  }

  std::vector<const Op*> definitions_;
  std::vector<LaunchCheck> checks_;
  std::set<std::tuple<ValueId, ValueId, Values>> views_;
  bool threads_are_known_ = false;
  bool stopped_ = false;
};

class RequirementDropper : public Rewriter {
 public:
  using Rewriter::Rewriter;

 protected:
  void rewrite(const Op& op) override {
    if (op.code != Opcode::require) copy(op);
  }
};

}  // namespace

LaunchChecks find_launch_checks(const Function& traced) {
  if (traced.language == Language::triton) return {Rewriter(traced).finish(), {}};
  Function simplified = promote_variables(structurize(traced));
  if (may_select_loads(simplified)) simplified = mask_selected_loads(remove_dead_code(simplified));
  simplified = remove_dead_code(merge_common_expressions(fold_constants(simplified)));
  return Collector(simplified).collect();
}

Function drop_requirements(const Function& function) { return RequirementDropper(function).run(); }

}  // namespace iron::passes
