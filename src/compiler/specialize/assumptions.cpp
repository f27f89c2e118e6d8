#include "compiler/specialize/assumptions.h"

#include <algorithm>

#include "compiler/ir/walk.h"
#include "compiler/scalar/cse.h"
#include "compiler/scalar/dce.h"

namespace iron::passes {
namespace {

using namespace ir;

// Each launch runs these ops, so a kernel that would need more assumes no more.
constexpr std::size_t max_host_ops = 1 << 14;
constexpr unsigned max_translated_depth = 64;

std::vector<Type> types_on_host(const Function& kernel) {
  std::vector<Type> types;
  for (ValueId value = 0; kernel.is_parameter(value); ++value)
    types.push_back({kernel.space(value) == Space::none ? kernel.dtype(value) : u64});
  return types;
}

Signature signature_on_host(const Function& kernel) {
  Signature signature;
  signature.name = kernel.name;
  signature.line = kernel.line;
  signature.parameters = kernel.parameters;
  return signature;
}

// Returns whether all the requirements among the ops are certain.
bool extend_ranges(const Function& function, std::span<const Op> ops, const LaunchValues& launch,
                   std::vector<Range>& ranges) {
  for (auto value = static_cast<ValueId>(ranges.size()); value < function.values.size(); ++value) {
    const bool is_leaf = function.is_parameter(value) || function.is_constant(value);
    ranges.push_back(is_leaf ? range_of_leaf(function, value, launch) : Range());
  }
  return std::ranges::all_of(ops, [&](const Op& op) {
    if (op.code == Opcode::require) return ranges[op.operands[0]].is_true();
    ranges[op.result()] = range_of(function, op, ranges, launch);
    return true;
  });
}

bool is_on_plain_integers(const Function& function, const Op& op) {
  const auto is_counted = [&](ValueId value) {
    return !function.is_tile(value) && !is_float(function.dtype(value));
  };
  return is_elementwise(op.code) && is_counted(op.result()) &&
         std::ranges::all_of(op.operands, is_counted);
}

}  // namespace

ExampleLaunch usual_launch(const Function& kernel) {
  constexpr std::uint64_t round_size = 1024;
  return {4 * round_size, std::vector(kernel.parameters.size(), round_size)};
}

bool Assumptions::hold_for(const LaunchValues& launch) const {
  thread_local std::vector<Range> ranges;
  ranges.clear();
  return extend_ranges(function, function.body.ops, launch, ranges);
}

Assumer::Assumer(const Function& kernel, ExampleLaunch example)
    : Builder(signature_on_host(kernel), types_on_host(kernel)), example_(std::move(example)) {}

Range Assumer::range(Integer value) {
  const std::span ops(current_block().ops);
  extend_ranges(target(), ops.subspan(std::exchange(evaluated_ops_, ops.size())),
                {example_.groups, example_.parameters}, ranges_);
  return ranges_[value.id()];
}

bool Assumer::assume(Integer condition) {
  if (!range(condition).is_true() || evaluated_ops_ > max_host_ops) return false;
  effect(Opcode::require, {condition.id()});
  return true;
}

std::optional<bool> Assumer::prefer(Integer condition) {
  return example_.is_only_variant ? range(condition).is_true() : decide(condition);
}

// It is not folded, which could take two unknown values for one.
Assumptions Assumer::conclude() {
  Function merged = merge_common_expressions(finish());
  std::vector<bool> varies(merged.values.size());
  std::fill_n(varies.begin(), merged.parameters.size(), true);
  std::erase_if(merged.body.ops, [&](const Op& op) {
    if (op.code == Opcode::require) {
      const bool is_new = varies[op.operands[0]];
      varies[op.operands[0]] = false;
      return !is_new;
    }
    varies[op.result()] = op.operands.empty() ||
                          std::ranges::any_of(op.operands, [&](ValueId v) { return varies[v]; });
    return false;
  });
  return {remove_dead_code(merged)};
}

HostValues::HostValues(Assumer& assumer, const Function& source)
    : assumer_(&assumer),
      source_(&source),
      definitions_(find_definitions(source)),
      is_from_scalars_(source.values.size()) {
  for (ValueId value = 0; value < source.values.size(); ++value)
    is_from_scalars_[value] = source.is_parameter(value) || source.is_constant(value);
  walk(source.body, [&](const Op& op) {
    if (op.code == Opcode::for_range) loops_[op.blocks[0].arguments[0]] = &op;
    if (!is_on_plain_integers(source, op)) return;
    is_from_scalars_[op.result()] =
        std::ranges::all_of(op.operands, [&](ValueId value) { return is_from_scalars(value); });
  });
}

const Op* HostValues::loop_counted_by(ValueId value) const {
  const auto found = loops_.find(value);
  return found == loops_.end() ? nullptr : found->second;
}

Integer HostValues::translate(ValueId value, unsigned depth) {
  if (source_->is_parameter(value)) return {*assumer_, value};
  if (source_->is_constant(value))
    return {*assumer_, assumer_->constant(source_->dtype(value), source_->bits(value))};
  if (!translated_.contains(value)) {
    const Integer found = compute(value, depth + 1);
    translated_[value] = found.id();
  }
  return {*assumer_, translated_[value]};
}

Integer HostValues::compute(ValueId value, unsigned depth) {
  const DType dtype = source_->dtype(value);
  if (depth > max_translated_depth) return assumer_->unknown(dtype);
  if (const Op* loop = loop_counted_by(value)) {
    const Integer begin = translate(loop->operands[0], depth);
    const Integer end = translate(loop->operands[1], depth);
    return assumer_->unknown(boolean).choose(begin, max(max(end, end.like(1)) - 1, begin));
  }
  const Op* op = definitions_[value];
  if (op != nullptr && (op->code == Opcode::group_id || op->code == Opcode::group_count))
    return {*assumer_, assumer_->position(op->code, op->attributes.axis)};
  if (op == nullptr || !is_on_plain_integers(*source_, *op)) return assumer_->unknown(dtype);
  Values operands;
  for (const ValueId operand : op->operands) operands.push_back(translate(operand, depth).id());
  return {*assumer_, assumer_->apply(op->code, operands, dtype)};
}

}  // namespace iron::passes
