// Judging the implementations of a spec on one input.
#pragma once

#include <iron/detail/measure.h>

namespace iron::measure {

/// Call an implementation. What it throws becomes `trapped`, unless the machine is to blame.
Status guarded(const std::function<Status()>& call);

/// Return the record of an execution that no oracle has looked at
events::Validation validation_of(const Status& status);

/// Return the start of a text that is too long for a record
std::string abridged(std::string text);

/// Runs implementations on private copies of an input
class Oracles {
 public:
  /// The arguments must outlive this
  Oracles(const detail::AnySpec& spec, std::any& input, const SampleContext& context);

  /// Return why the reference has no results for this input, if it has none
  std::optional<Status> reference_failure();

  /// Return each oracle's judgement. `peers` are earlier implementations that are still trusted.
  std::vector<events::Validation> judge(std::size_t implementation,
                                        const std::vector<std::size_t>& peers);

 private:
  // It ends early at a call that fails.
  using Sequence = std::vector<detail::AnyExecution>;

  Sequence execute(const detail::AnyImplementation& implementation) const;
  const Sequence& expected();
  events::Validation compare(
      const Sequence& wanted, const Sequence& actual, const std::string& other,
      const std::function<bool(const detail::AnyExecution&, const detail::AnyExecution&)>& agree)
      const;

  const detail::AnySpec* spec_;
  std::any* input_;
  const SampleContext* context_;
  Sequence expected_;
};

}  // namespace iron::measure
