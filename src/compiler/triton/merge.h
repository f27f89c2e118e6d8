#pragma once

#include "compiler/triton/importer.h"

namespace iron::triton {

/// The values that a branch, a loop or a block receives by several paths
///
/// Pointers that differ only in their bases pass on only those, so that a loop which advances them
/// carries one number. If they are into different tensors, they become addresses.
class Merge {
 public:
  /// `site` tells it from others. With `carries_offsets`, no path's tiles are used after the merge.
  Merge(Importer& in, const Operation& op, const void* site, bool carries_offsets = false)
      : in_(&in), op_(&op), site_(site), carries_offsets_(carries_offsets) {}

  /// Return the IR's values for what one path brings
  Values flatten(const std::vector<Value>& values);

  /// Return the merged values, given those that stand for what `flatten` has returned
  std::vector<Value> rebuild(std::span<const ValueId> ids) const;

 private:
  struct Model {
    Value value;
    bool is_address;
    bool has_offsets;
  };

  Model model_for(std::size_t place, const Value& value) const;
  void add_pointers(std::size_t place, Value value, Values& ids);

  Importer* in_;
  const Operation* op_;
  const void* site_;
  bool carries_offsets_;
  bool has_path_ = false;
  std::vector<Model> models_;  // From the first path.
};

}  // namespace iron::triton
