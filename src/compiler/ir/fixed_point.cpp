#include "compiler/ir/fixed_point.h"

#include <utility>

namespace iron::ir {

void FixedPoint::add(ValueId target, std::span<const ValueId> inputs, Rule rule) {
  const auto place = static_cast<Place>(rules_.size());
  rules_.push_back({target, std::move(rule)});
  for (const ValueId input : inputs) readers_[input].push_back(place);
}

void FixedPoint::touch(ValueId value) {
  for (const Place reader : readers_[value]) {
    if (reader < applied_) stale_.insert(reader);
  }
}

void FixedPoint::solve() {
  while (applied_ < rules_.size()) apply(applied_++);
  for (Place place = 0; !stale_.empty(); ++place) {
    const auto later = stale_.lower_bound(place);
    place = stale_.extract(later != stale_.end() ? later : stale_.begin()).value();
    apply(place);
  }
}

void FixedPoint::apply(Place place) {
  const auto& [target, rule] = rules_[place];
  if (rule()) touch(target);
}

}  // namespace iron::ir
