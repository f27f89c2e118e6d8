#include "compiler/triton/merge.h"

#include <utility>

#include "compiler/triton/pointers.h"

namespace iron::triton {

Merge::Model Merge::model_for(std::size_t place, const Value& value) const {
  const Needs& needs = in_->needs();
  const bool is_address = needs.mixed_tensors.contains({site_, place});
  const bool changes_offsets =
      needs.mixed_offsets.contains({site_, place}) || (is_address && needs.exact_addresses);
  return {value, is_address, !value.sides.empty() && (carries_offsets_ || changes_offsets)};
}

void Merge::add_pointers(std::size_t place, Value value, Values& ids) {
  const Model& model = models_.at(place);
  if (pointer_in(value).argument != pointer_in(model.value).argument)
    in_->needs().mixed_tensors.insert({site_, place});
  if (!model.has_offsets && (value.id != model.value.id || value.own != model.value.own))
    in_->needs().mixed_offsets.insert({site_, place});
  if (model.is_address) value = as_addresses(*in_, value);
  ids.push_back(pointer_in(value).base);
  if (model.has_offsets) ids.push_back(in_->whole(value));
}

Values Merge::flatten(const std::vector<Value>& values) {
  if (!std::exchange(has_path_, true)) {
    for (std::size_t k = 0; k < values.size(); ++k) models_.push_back(model_for(k, values[k]));
  }
  if (values.size() != models_.size()) throw op_->error("gets different counts of values");
  Values ids;
  for (std::size_t k = 0; k < values.size(); ++k) {
    const Value& first = models_[k].value;
    if (values[k].sides != first.sides ||
        values[k].pointer.has_value() != first.pointer.has_value())
      throw op_->error("gets values of different types");
    first.pointer ? add_pointers(k, values[k], ids) : ids.push_back(in_->whole(values[k]));
  }
  return ids;
}

std::vector<Value> Merge::rebuild(std::span<const ValueId> ids) const {
  std::vector<Value> values;
  auto next = ids.begin();
  for (auto [value, is_address, has_offsets] : models_) {
    if (value.pointer) {
      value.pointer->base = *next++;
      if (is_address) value.pointer->argument = any_memory;
    }
    if (!value.pointer || has_offsets) {
      value.id = *next++;
      value.own = value.sides;
    }
    values.push_back(std::move(value));
  }
  return values;
}

}  // namespace iron::triton
