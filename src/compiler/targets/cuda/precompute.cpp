#include "compiler/targets/cuda/precompute.h"

#include <bit>
#include <map>

#include "compiler/ir/evaluate.h"
#include "compiler/ir/rewriter.h"
#include "compiler/ir/walk.h"
#include "compiler/scalar/cse.h"
#include "compiler/scalar/dce.h"
#include "compiler/scalar/integer.h"
#include "support/numbers.h"

namespace iron::passes {
namespace {

using namespace ir;
using WordKind = Precomputation::Word::Kind;

// Each launch runs the host's ops, so there are only so many.
constexpr std::size_t max_fixed_ops = 512;

// Granlund and Montgomery's: x / d is (mulhi(x, multiplier) + x) >> shift, with a sum of 33 bits.
// For a divisor of zero, that gives zero, as `div` does.
std::uint32_t shift_for(std::uint32_t divisor) {
  return static_cast<std::uint32_t>(std::bit_width(divisor - 1));
}

std::uint32_t multiplier_for(std::uint32_t divisor) {
  if (divisor == 0) return 0;
  const std::uint64_t excess = (std::uint64_t{1} << shift_for(divisor)) - divisor;
  return static_cast<std::uint32_t>((excess << 32) / divisor) + 1;
}

Integer negated_if(Integer condition, Integer value) {
  return condition.choose(value.like(0) - value, value);
}

bool is_division(const Function& function, const Op& op) {
  return (op.code == Opcode::div || op.code == Opcode::rem) &&
         is_integer(function.dtype(op.result())) && !function.is_constant(op.operands[1]);
}

// The integers that are fixed for a launch, and the host's function for those that it is asked for.
class FixedValues : public Rewriter {
 public:
  explicit FixedValues(const Function& function)
      : Rewriter(function),
        definitions_(find_definitions(function)),
        is_fixed_(function.values.size()),
        follows_division_(function.values.size()) {
    for (ValueId value = 0; value < function.values.size(); ++value) {
      is_fixed_[value] = (function.is_constant(value) || function.is_parameter(value)) &&
                         function.space(value) == Space::none && !is_float(function.dtype(value));
    }
    std::size_t count = 0;
    walk(function.body, [&](const Op& op) {
      if (count == max_fixed_ops || !gives_fixed(op)) return;
      ++count;
      is_fixed_[op.result()] = true;
      follows_division_[op.result()] =
          is_division(function, op) ||
          std::ranges::any_of(op.operands, [&](ValueId v) { return follows_division_[v]; });
    });
  }

  bool is_fixed(ValueId value) const { return is_fixed_[value]; }
  const Op* definition(ValueId value) const { return definitions_[value]; }

  // The kernel computes the others sooner than it would be worth the host's while to.
  bool is_worth_a_word(ValueId value) const {
    return follows_division_[value] && size_of(source().dtype(value)) <= sizeof(std::uint32_t);
  }

  ValueId on_host(ValueId value) {
    if (is_mapped(value)) return mapped(value);
    for (const ValueId operand : definitions_[value]->operands) on_host(operand);
    copy(*definitions_[value]);
    return mapped(value);
  }

 private:
  bool gives_fixed(const Op& op) const {
    if (op.code == Opcode::grid_size || op.code == Opcode::launched_groups ||
        op.code == Opcode::has_workspace)
      return true;
    if (!is_elementwise(op.code) ||
        !std::ranges::all_of(op.operands, [&](ValueId value) { return is_fixed_[value]; }))
      return false;
    const DType result = source().dtype(op.result());
    return !is_float(result) &&
           evaluate(op.code, source().dtype(op.operands.back()), result, {}).has_value();
  }

  std::vector<const Op*> definitions_;
  std::vector<bool> is_fixed_;
  std::vector<bool> follows_division_;
};

class Precomputer : public Rewriter {
 public:
  Precomputer(const Function& function, Precomputation& host)
      : Rewriter(function),
        fixed_(function),
        host_(&host),
        is_needed_(function.values.size()),
        is_kept_(function.values.size()) {
    walk(function.body, [&](const Op& op) {
      if (op.code == Opcode::tensor_map) keep(op.operands);
      if (op.results.size() == 1 && fixed_.is_worth_a_word(op.result())) return;
      for (const ValueId operand : op.operands) is_needed_[operand] = true;
      for (const Block& block : op.blocks) {
        for (const ValueId yielded : block.yields) is_needed_[yielded] = true;
      }
    });
  }

  Function run() override {
    Function kernel = Rewriter::run();
    host_->function = fixed_.finish();
    return kernel;
  }

 protected:
  void rewrite(const Op& op) override {
    const bool is_full = host_->words.size() + words_for_an_op > Precomputation::max_words;
    if (op.results.size() != 1 || is_kept_[op.result()] || is_full) return copy(op);
    const ValueId result = op.result();
    if (fixed_.is_worth_a_word(result)) {
      if (!is_needed_[result]) return copy(op);
      return bind(result, word(WordKind::value, result).to(source().dtype(result)).id());
    }
    if (!is_division(source(), op) || size_of(source().dtype(result)) != sizeof(std::uint32_t) ||
        !has_reciprocal(op.operands[1]))
      return copy(op);
    const Integer dividend(*this, mapped(op.operands[0]));
    const Integer divisor(*this, mapped(op.operands[1]));
    const Integer quotient = divide(dividend, divisor, op.operands[1]);
    bind(result, (op.code == Opcode::div ? quotient : dividend - (quotient * divisor)).id());
  }

 private:
  // A multiplier and a shift, for each of the two arms of a `select`
  static constexpr std::size_t words_for_an_op = 4;

  // The host reads a map's sizes as formulas of the scalars, and the GPU never computes them.
  void keep(Values values) {
    while (!values.empty()) {
      const ValueId value = values.back();
      values.pop_back();
      const Op* op = fixed_.definition(value);
      if (op == nullptr || is_kept_[value]) continue;
      is_kept_[value] = true;
      values.insert(values.end(), op->operands.begin(), op->operands.end());
    }
  }

  Integer word(WordKind kind, ValueId value) {
    const auto place = static_cast<std::uint32_t>(host_->words.size());
    const auto [entry, is_new] = places_.try_emplace({kind, value}, place);
    if (is_new) host_->words.push_back({kind, fixed_.on_host(value)});
    return {*this, apply(Opcode::precomputed, {}, u32, {.first = entry->second})};
  }

  bool has_reciprocal(ValueId divisor) const {
    const Op* op = fixed_.definition(divisor);
    return fixed_.is_fixed(divisor) ||
           (op != nullptr && op->code == Opcode::select && fixed_.is_fixed(op->operands[1]) &&
            fixed_.is_fixed(op->operands[2]));
  }

  Integer part_of_reciprocal(WordKind kind, ValueId divisor) {
    if (fixed_.is_fixed(divisor)) return word(kind, divisor);
    const Values& operands = fixed_.definition(divisor)->operands;
    const Integer first = word(kind, operands[1]);
    return Integer(*this, mapped(operands[0])).choose(first, word(kind, operands[2]));
  }

  Integer divide(Integer dividend, Integer divisor, ValueId source_divisor) {
    const DType own = dtype(dividend.id());
    const Integer size = own == i32 ? negated_if(dividend < 0, dividend.to(u32)) : dividend;
    const Integer multiplier = part_of_reciprocal(WordKind::multiplier, source_divisor);
    const Integer shift = part_of_reciprocal(WordKind::shift, source_divisor);
    const Integer high(*this, apply(Opcode::mulhi, {size.id(), multiplier.id()}));
    const Integer quotient = ((high.to(u64) + size.to(u64)) >> shift.to(u64)).to(u32);
    return own == i32 ? negated_if((dividend ^ divisor) < 0, quotient).to(i32) : quotient;
  }

  FixedValues fixed_;
  Precomputation* host_;
  std::vector<bool> is_needed_;  // By an op that stays in the kernel
  std::vector<bool> is_kept_;
  std::map<std::pair<WordKind, ValueId>, std::uint32_t> places_;
};

}  // namespace

Precomputation::Words Precomputation::run(const Launch& launch) const {
  thread_local std::vector<Bits> values;
  values.resize(function.values.size());
  std::ranges::copy(launch.parameters, values.begin());
  evaluate_body(function, values, [&](const Op& position) -> Bits {
    if (position.code == Opcode::grid_size) return launch.threads[position.attributes.axis];
    if (position.code == Opcode::launched_groups) return launch.real_groups;
    return launch.has_workspace ? 1 : 0;
  });
  Words results{};
  std::ranges::transform(words, results.begin(), [&](const Word& word) {
    const auto bits = static_cast<std::uint32_t>(values[word.value]);
    if (word.kind == WordKind::value) return bits;
    const bool is_negative = function.dtype(word.value) == i32 && std::bit_cast<int>(bits) < 0;
    const std::uint32_t size = is_negative ? 0 - bits : bits;
    return word.kind == WordKind::shift ? shift_for(size) : multiplier_for(size);
  });
  return results;
}

Function precompute_divisions(const Function& function, Precomputation& host) {
  if (!any_op(function.body, [&](const Op& op) { return is_division(function, op); }))
    return function;
  return remove_dead_code(merge_common_expressions(Precomputer(function, host).run()));
}

}  // namespace iron::passes
