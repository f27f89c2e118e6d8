#pragma once

#include <functional>
#include <set>
#include <span>
#include <vector>

#include "compiler/ir/function.h"

namespace iron::ir {

/// Drives an analysis whose rules each find one value's fact from those of others
///
/// The result is that of applying all the rules in order until nothing changes. A fact can take a
/// round for each value that a loop carries, so only the rules whose inputs changed are applied.
class FixedPoint {
 public:
  /// Updates its target's fact, and returns whether that changed
  using Rule = std::function<bool()>;

  explicit FixedPoint(const Function& function) : readers_(function.values.size()) {}

  void add(ValueId target, std::span<const ValueId> inputs, Rule rule);

  /// Note that a value's fact has changed, other than by one of these rules
  void touch(ValueId value);

  void solve();

 private:
  using Place = std::uint32_t;  // An index into `rules_`.

  struct Entry {
    ValueId target;
    Rule rule;
  };

  void apply(Place place);

  std::vector<Entry> rules_;
  std::vector<boost::container::small_vector<Place, 2>> readers_;
  Place applied_ = 0;  // The rules before it have run at least once.
  std::set<Place> stale_;
};

}  // namespace iron::ir
