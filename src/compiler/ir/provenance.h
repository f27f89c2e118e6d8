// What the host can know of a kernel's values before it is launched.
#pragma once

#include <unordered_set>
#include <vector>

#include "compiler/ir/function.h"

namespace iron::ir {

/// What each value is computed from, besides scalars and constants. It does not look behind a load.
class Provenance {
 public:
  explicit Provenance(const Function& function);

  /// Whether it comes from memory, a variable or other threads
  bool is_from_data(ValueId value) const { return sources_[value].data; }

  /// Whether it comes from the thread's place, a loop's counter or a variable
  bool is_from_position(ValueId value) const { return sources_[value].position; }

  /// Whether data decides if a read or a view is reached, so that no launch check covers it
  bool is_reached_by_data(const Op& access) const { return reached_by_data_.contains(&access); }

 private:
  struct Sources {
    bool data = false;
    bool position = false;
  };

  Sources sources_of(const Function& function, const Op& op) const;
  void visit(const Function& function, const Block& block, bool is_under_data);

  std::vector<Sources> sources_;
  std::unordered_set<const Op*> reached_by_data_;
  bool may_have_left_ = false;
};

}  // namespace iron::ir
