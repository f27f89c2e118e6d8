// Code may be made for only those launches that are like an example in the ways that matter to it.
#pragma once

#include <unordered_map>
#include <vector>

#include "compiler/scalar/integer.h"
#include "compiler/specialize/ranges.h"

namespace iron::passes {

struct ExampleLaunch {
  Dim3 groups;
  std::vector<std::uint64_t> parameters;  ///< As in `LaunchValues`
  bool is_only_variant = false;           ///< Whether a launch that it does not suit is refused
};

/// Return a launch whose addresses and sizes are all round, with groups for many waves
ExampleLaunch usual_launch(const ir::Function& kernel);

/// What a launch must satisfy to run some code
struct Assumptions {
  ir::Function function;  ///< Pure ops on the kernel's parameters, and a `require` for each

  bool is_empty() const { return function.body.ops.empty(); }

  /// Whether they are certain to hold in every group
  bool hold_for(const LaunchValues& launch) const;
};

/// Collects the assumptions of a kernel's passes, which add to it the ops that the host will run
///
/// Its parameters are the kernel's, but that a tensor is its u64 address.
class Assumer : public ir::Builder {
 public:
  Assumer(const ir::Function& kernel, ExampleLaunch example);

  /// Return what a value can be in the example
  Range range(Integer value);

  /// If a condition is certain in the example, require it of every launch and return true
  bool assume(Integer condition);

  /// Assume a condition or its opposite, and return which, if either is certain
  std::optional<bool> decide(Integer condition) {
    if (assume(condition)) return true;
    return assume(!condition) ? std::optional(false) : std::nullopt;
  }

  /// Decide a condition that only the speed depends on, which is no reason to refuse a launch
  std::optional<bool> prefer(Integer condition);

  Integer unknown(DType dtype) { return {*this, apply(ir::Opcode::thread_index, {}, dtype)}; }

  Assumptions conclude();

 private:
  ExampleLaunch example_;
  std::vector<Range> ranges_;
  std::size_t evaluated_ops_ = 0;
};

/// The integers of one pass's input, as far as the host can follow them
class HostValues {
 public:
  HostValues(Assumer& assumer, const ir::Function& source);

  /// Return a plain integer or boolean, or a tensor's address
  Integer operator()(ir::ValueId value) { return translate(value, 0); }

  /// Whether it is computed from the kernel's scalars alone
  bool is_from_scalars(ir::ValueId value) const { return is_from_scalars_[value]; }

  const ir::Op* definition(ir::ValueId value) const { return definitions_[value]; }

  /// Return the `for_range` that this is the counter of, or null
  const ir::Op* loop_counted_by(ir::ValueId value) const;

  Assumer& assumer() const { return *assumer_; }
  const ir::Function& source() const { return *source_; }

 private:
  Integer translate(ir::ValueId value, unsigned depth);
  Integer compute(ir::ValueId value, unsigned depth);

  Assumer* assumer_;
  const ir::Function* source_;
  std::vector<const ir::Op*> definitions_;
  std::vector<bool> is_from_scalars_;
  std::unordered_map<ir::ValueId, const ir::Op*> loops_;
  std::unordered_map<ir::ValueId, ir::ValueId> translated_;
};

}  // namespace iron::passes
