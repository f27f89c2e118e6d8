#include "compiler/tile/views/affine.h"

#include <algorithm>

#include "compiler/ir/tiles.h"
#include "compiler/ir/walk.h"
#include "support/numbers.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

constexpr std::size_t max_box_terms = 8;

template <class List>
void add_new(List& list, const List& more) {
  for (const auto& item : more) {
    if (std::ranges::count(list, item) == 0) list.push_back(item);
  }
}

bool is_flat_across(const Affine& form) { return form.steps[0] == 0 && form.steps[1] == 0; }

// Returns the axis along which it goes up by `step`, if it does not change along the other.
std::optional<std::size_t> counted_axis(const Affine& form, std::int64_t step) {
  for (std::size_t axis = 0; axis < 2; ++axis) {
    if (form.steps.at(axis) == step && form.steps.at(1 - axis) == 0) return axis;
  }
  return std::nullopt;
}

Affine scaled(Affine form, const Polynomial& factor) {
  for (Polynomial* part : {&form.base, form.steps.data(), &form.steps[1]}) *part = *part * factor;
  return form;
}

Affine summed(Affine a, const Affine& b) {
  a.base = a.base + b.base;
  a.steps = {a.steps[0] + b.steps[0], a.steps[1] + b.steps[1]};
  add_new(a.wraps, b.wraps);
  return a;
}

void transpose_wraps(std::vector<Wrap>& wraps) {
  for (Wrap& wrap : wraps) wrap.axis = 1 - wrap.axis;
}

// `limit` is the first number that is not left as it is.
std::optional<Affine> wrapped_at(Affine counter, const Affine& limit, bool must_be_natural) {
  const auto axis = counted_axis(counter, 1);
  if (!axis || !is_flat_across(limit) || !limit.wraps.empty()) return std::nullopt;
  counter.wraps.push_back({*axis, limit.base - counter.base, must_be_natural ? counter.base : 0});
  return counter;
}

bool is_usable(const Affine& form) {
  const auto is_lost = [](const Wrap& wrap) { return wrap.end.is_lost(); };
  return !form.base.is_lost() && !form.steps[0].is_lost() && !form.steps[1].is_lost() &&
         form.wraps.size() <= max_box_terms && std::ranges::none_of(form.wraps, is_lost);
}

Box intersection(Box a, const Box& b) {
  std::size_t terms = 0;
  for (std::size_t axis = 0; axis < 2; ++axis) {
    add_new(a.firsts.at(axis), b.firsts.at(axis));
    add_new(a.ends.at(axis), b.ends.at(axis));
    terms += a.firsts.at(axis).size() + a.ends.at(axis).size();
  }
  add_new(a.conditions, b.conditions);
  add_new(a.wraps, b.wraps);
  a.is_all = a.is_all && b.is_all;
  return terms + a.conditions.size() > max_box_terms ? Box{.is_all = false} : a;
}

}  // namespace

AffineForms::AffineForms(const Function& function)
    : function_(&function), definitions_(find_definitions(function)) {
  walk(function.body, [&](const Op& op) {
    if (!is_pure(op.code) || op.results.size() != 1) return;
    const ValueId value = op.result();
    const DType dtype = function.dtype(value);
    if (dtype == boolean && function.is_tile(value)) boxes_[value] = derive_box(op);
    if (!is_integer(dtype) || size_of(dtype) < 4) return;
    const auto found = derive_form(op);
    if (found && is_usable(*found) && (is_signed_integer(dtype) || is_small(*found, value)))
      forms_[value] = *found;
  });
}

std::optional<Affine> AffineForms::form(ValueId value) const {
  const DType dtype = function_->dtype(value);
  if (forms_.contains(value)) return forms_.at(value);
  if (!is_integer(dtype) || function_->is_tile(value)) return std::nullopt;
  if (!function_->is_constant(value)) return Affine{Polynomial::of(value)};
  const std::uint64_t bits = function_->bits(value);
  return Affine{is_signed_integer(dtype) ? sign_extend(dtype, bits)
                                         : static_cast<std::int64_t>(bits)};
}

Box AffineForms::box(ValueId mask) const {
  if (function_->equals(mask, 1)) return {};
  if (!function_->is_tile(mask)) return {.conditions = {mask}};
  return boxes_.contains(mask) ? boxes_.at(mask) : Box{.is_all = false};
}

bool AffineForms::is_small(const Affine& form, ValueId tile) const {
  constexpr std::int64_t most = max_view_size / 4;
  const auto [rows, columns] = function_->shape(tile);
  const auto fits = [&](const Polynomial& part, std::uint32_t count) {
    const std::int64_t number = part.constant().value_or(-1);
    return number >= 0 && number <= most / std::max(count, 1U);
  };
  return fits(form.base, 1) && fits(form.steps[0], rows) && fits(form.steps[1], columns);
}

std::optional<Affine> AffineForms::derive_form(const Op& op) const {
  const Shape shape = function_->shape(op.result());
  if (op.code == Opcode::tile_index)
    return Affine{0, {shape.rows > 1 ? 1 : 0, shape.columns > 1 ? 1 : 0}};
  if (op.code == Opcode::select) return derive_selection(op);
  if (op.operands.empty()) return std::nullopt;
  std::optional<Affine> a = form(op.operands.front());
  const std::optional<Affine> b = form(op.operands.back());
  if (!a || !b) return std::nullopt;
  if (op.code == Opcode::broadcast) return a;
  if (op.code == Opcode::transpose) {
    std::swap(a->steps[0], a->steps[1]);
    transpose_wraps(a->wraps);
    return a;
  }
  if (op.code != Opcode::cast) return derive_arithmetic(op, *a, *b);
  const bool widens =
      size_of(function_->dtype(op.operands[0])) < size_of(function_->dtype(op.result()));
  return widens || is_small(*a, op.result()) ? a : std::nullopt;
}

std::optional<Affine> AffineForms::derive_arithmetic(const Op& op, const Affine& a,
                                                     const Affine& b) {
  const auto is_number = [](const Affine& form) {
    return is_flat_across(form) && form.wraps.empty();
  };
  switch (op.code) {
    case Opcode::add: return summed(a, b);
    case Opcode::sub: return summed(a, scaled(b, -1));
    case Opcode::neg: return scaled(a, -1);
    case Opcode::mul:
      if (is_number(b)) return scaled(a, b.base);
      return is_number(a) ? std::optional(scaled(b, a.base)) : std::nullopt;
    case Opcode::shl: {
      const std::int64_t count = is_number(b) ? b.base.constant().value_or(-1) : -1;
      return count >= 0 && count < 31 ? std::optional(scaled(a, 1 << count)) : std::nullopt;
    }
    case Opcode::rem: return wrapped_at(a, b, true);
    case Opcode::min:
      return is_number(b) ? wrapped_at(a, summed(b, {1}), false)
                          : wrapped_at(b, summed(a, {1}), false);
    default: return std::nullopt;
  }
}

// As in `where(i < n, i, 0)`.
std::optional<Affine> AffineForms::derive_selection(const Op& op) const {
  const Box chosen = box(op.operands[0]);
  std::optional<Affine> taken = form(op.operands[1]);
  if (!taken || !chosen.is_all || !chosen.conditions.empty() || !chosen.firsts[0].empty() ||
      !chosen.firsts[1].empty())
    return std::nullopt;
  add_new(taken->wraps, chosen.wraps);
  for (std::size_t axis = 0; axis < 2; ++axis) {
    for (const Polynomial& end : chosen.ends.at(axis)) taken->wraps.push_back({axis, end});
  }
  return taken;
}

Box AffineForms::derive_box(const Op& op) const {
  if (op.code == Opcode::bit_and) return intersection(box(op.operands[0]), box(op.operands[1]));
  if (op.code == Opcode::broadcast) return box(op.operands[0]);
  if (op.code == Opcode::transpose) {
    Box turned = box(op.operands[0]);
    std::swap(turned.firsts[0], turned.firsts[1]);
    std::swap(turned.ends[0], turned.ends[1]);
    transpose_wraps(turned.wraps);
    return turned;
  }
  const bool negates = op.code == Opcode::bit_not ||
                       (op.code == Opcode::bit_xor && function_->equals(op.operands[1], 1));
  const Op* inner = negates ? definitions_[op.operands[0]] : nullptr;
  return derive_comparison(inner != nullptr ? *inner : op, inner != nullptr);
}

// It is true where `slack` is positive.
Box AffineForms::derive_comparison(const Op& op, bool is_negated) const {
  Box bounded{.is_all = false};
  if (op.code != Opcode::lt && op.code != Opcode::le) return bounded;
  const auto low = form(op.operands[is_negated ? 1 : 0]);
  const auto high = form(op.operands[is_negated ? 0 : 1]);
  if (!low || !high || function_->dtype(op.operands[0]) == u64) return bounded;
  const bool is_inclusive = (op.code == Opcode::le) != is_negated;
  const Affine slack = summed(summed(*high, scaled(*low, -1)), {is_inclusive ? 1 : 0});
  if (!is_usable(slack)) return bounded;
  if (const auto axis = counted_axis(slack, -1)) bounded.ends.at(*axis) = {slack.base};
  if (const auto axis = counted_axis(slack, 1)) bounded.firsts.at(*axis) = {1 - slack.base};
  bounded.is_all = counted_axis(slack, -1) || counted_axis(slack, 1);
  bounded.wraps = slack.wraps;
  return bounded;
}

}  // namespace iron::passes::tiles
