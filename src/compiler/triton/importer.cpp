#include "compiler/triton/importer.h"

#include <algorithm>

#include "compiler/ir/shapes/combiner.h"
#include "compiler/ir/shapes/rearrange.h"
#include "compiler/ir/tiles.h"
#include "support/errors.h"

namespace iron::triton {
namespace {

// Calls are inlined, so a short text can stand for very many.
constexpr std::size_t max_imported_ops = 1 << 18;
constexpr unsigned max_call_depth = 32;

const Rules& all_rules() {
  static const Rules rules = [] {
    Rules all;
    for (const auto some : {arithmetic_rules, conversion_rules, libdevice_rules, shape_rules,
                            reduction_rules, product_rules, mapping_rules, pointer_rules,
                            access_rules, atomic_rules, control_rules, debug_rules})
      all.merge(some());
    return all;
  }();
  return rules;
}

bool ends_block(const Operation& op) {
  return op.name.ends_with(".return") || op.name.starts_with("cf.") || op.name == "scf.yield" ||
         op.name == "scf.condition";
}

}  // namespace

ir::Shape shape_of(const Sides& sides, SourceLine line) {
  if (sides.empty()) return {};
  if (sides.size() <= ir::max_rank) return ir::checked_shape({sides.begin(), sides.end()}, line);
  std::int64_t elements = 1;
  for (const std::uint32_t side : sides) elements *= side;
  return ir::checked_shape({elements}, line);
}

Sides common_sides(const Sides& a, const Sides& b) {
  Sides both = a;
  for (std::size_t axis = 0; axis < both.size(); ++axis) both[axis] = std::max(a[axis], b.at(axis));
  return both;
}

ValueId Importer::parameter(const Binding& binding) {
  std::vector<Binding>& bindings = needs_->bindings;
  const auto place = static_cast<ValueId>(std::ranges::find(bindings, binding) - bindings.begin());
  if (target().is_parameter(place)) return place;
  if (place == ir::max_imported_parameters)
    throw error_at(line(), "a kernel has at most {} parameters", ir::max_imported_parameters);
  if (place == bindings.size()) bindings.push_back(binding);
  const bool is_tensor = binding.kind == Binding::Kind::tensor;
  return new_value({binding.dtype, is_tensor ? ir::Space::device : ir::Space::none});
}

Value Importer::named(const Operation& op, const std::string& name) {
  const auto found = names_.find(name);
  if (found == names_.end()) throw op.error(formatted("uses %{}, which is not defined", name));
  const auto& [value, definition] = found->second;
  if (definition->name.starts_with("tt.atomic")) needs_->used_atomics.insert(definition);
  return value;
}

Value Importer::operand(const Operation& op, std::size_t place) {
  if (place >= op.operands.size()) throw op.error("lacks an operand");
  return named(op, op.operands[place]);
}

Value Importer::number(const Operation& op, std::size_t place) {
  Value value = operand(op, place);
  if (value.pointer) throw op.error("is not supported on pointers");
  return value;
}

Value Importer::pointer(const Operation& op, std::size_t place) {
  Value value = operand(op, place);
  if (!value.pointer) throw op.error("needs a pointer");
  return value;
}

ValueId Importer::scalar(const Operation& op, std::size_t place) {
  const Value value = number(op, place);
  if (!value.sides.empty()) throw op.error("needs a scalar");
  return value.id;
}

ValueId Importer::condition(const Operation& op) {
  const ValueId value = scalar(op, 0);
  if (dtype(value) != boolean) throw op.error("needs an i1");
  return value;
}

std::vector<Value> Importer::operands(const Operation& op, std::size_t first) {
  std::vector<Value> values;
  for (std::size_t k = first; k < op.operands.size(); ++k) values.push_back(operand(op, k));
  return values;
}

void Importer::define(const Operation& op, const std::vector<Value>& values) {
  define(op, op.results, values);
}

void Importer::define(const Operation& op, const std::vector<std::string>& names,
                      const std::vector<Value>& values) {
  if (names.size() != values.size())
    throw op.error(
        formatted("has {} for {}", counted(names.size(), "name"), counted(values.size(), "value")));
  for (std::size_t k = 0; k < names.size(); ++k) names_[names[k]] = {values[k], &op};
}

Value Importer::tensor(ValueId id, const Sides& sides, const Sides& own) {
  if (!target().is_tile(id)) return {id, sides, Sides(sides.size(), 1)};
  return {ir::broadcast(*this, id, shape_of(own, line())), sides, own};
}

ValueId Importer::spread(const Value& value, const Sides& own) {
  const ir::Shape shape = shape_of(own, line());
  if (own.size() <= ir::max_rank || !target().is_tile(value.id))
    return ir::broadcast(*this, value.id, shape);
  return ir::rearrange(*this, value.id, ir::StridedMap::broadcasting(value.own, own), shape);
}

std::pair<Values, Sides> Importer::aligned(const Operation& op, const std::vector<Value>& values) {
  Sides own = values.at(0).own;
  for (const Value& value : values) {
    if (value.sides != values[0].sides) throw op.error("has operands of different shapes");
    own = common_sides(own, value.own);
  }
  Values ids;
  for (const Value& value : values) {
    const bool broadcasts = own.size() <= ir::max_rank || !target().is_tile(value.id);
    ids.push_back(broadcasts ? value.id : spread(value, own));
  }
  return {ids, own};
}

Value Importer::map(const Operation& op, const std::vector<Value>& values,
                    const Elementwise& compute) {
  const auto [ids, own] = aligned(op, values);
  return tensor(compute(ids), values[0].sides, own);
}

void Importer::map_operands(const Operation& op, std::size_t count, const Elementwise& compute) {
  if (op.operands.size() != count || count == 0)
    throw op.error(formatted("takes {}", counted(count, "operand")));
  std::vector<Value> values;
  for (std::size_t k = 0; k < count; ++k) values.push_back(number(op, k));
  define(op, {map(op, values, compute)});
}

ValueId Importer::only_element(ValueId tile) {
  if (!target().is_tile(tile)) return tile;
  const ValueId kept = ir::combiner_input(*this, dtype(tile), 0, false);
  return ir::combine_tiles(*this, Opcode::tile_reduce, {tile}, {kept}, {})[0];
}

ValueId Importer::holds_anywhere(ValueId condition) {
  if (!target().is_tile(condition)) return condition;
  return apply(Opcode::ne, make_tile(Opcode::tile_max, {cast(condition, u32)}, u32, {}), 0);
}

void Importer::import_operation(const Operation& op) {
  const auto rule = all_rules().find(op.name);
  if (rule == all_rules().end()) throw op.error("is not supported");
  rule->second(*this, op);
}

const Operation* Importer::import_block(const Block& block) {
  return import_block(block, [this](const Operation& op) { import_operation(op); });
}

const Operation* Importer::import_block(const Block& block,
                                        const std::function<void(const Operation&)>& import_one) {
  for (const Operation& op : block.operations) {
    set_line(op.line);
    if (++imported_ops_ > max_imported_ops)
      throw op.error(
          formatted("is past the limit of {} ops, with calls inlined", max_imported_ops));
    if (ends_block(op) && &op == &block.operations.back()) return &op;
    import_one(op);
  }
  return nullptr;
}

void Importer::in_own_scope(const Operation& call, const std::function<void()>& body) {
  if (++calls_ > max_call_depth)
    throw call.error(formatted("nests calls more than {} deep", max_call_depth));
  auto outer = std::exchange(names_, {});
  body();
  names_ = std::move(outer);
  --calls_;
}

}  // namespace iron::triton
