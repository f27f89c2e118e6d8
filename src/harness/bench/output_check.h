#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/bench/workspace.h"
#include "harness/job/verdict.h"

namespace iron::runner {

/// Checks each implementation's outputs against the baseline's
class OutputCheck {
 public:
  /// Throws an `Error` if there is no output to compare
  OutputCheck(const Implementations& implementations, const Workspace& workspace,
              events::Subject subject, Candidates candidates = Candidates::none);

  /// Take the baseline's results for the inputs that are loaded now
  ///
  /// The first time, it throws an `Error` if they could not tell a broken rival from a right one.
  void learn();

  /// Launch from the inputs and from poisoned outputs, and judge. The workspace is left reset.
  events::Validation validate(const Implementation& implementation);

  /// Judge the baseline by its own earlier results, and return its failure if it has one
  std::optional<events::Validation> validate_baseline();

  /// Fail an implementation's next validation, for a fault that its outputs do not show
  void add_problem(const Implementation& implementation, std::string problem);

  /// Whether there is still a baseline to check the others against
  bool trusts_baseline() const { return trusts_baseline_; }

  /// Return the first failure of each implementation that has had one
  const std::map<std::string, events::Counterexample>& failures() const { return failures_; }

 private:
  struct Output {
    std::vector<std::byte> wanted;
    bool is_overwritten = false;  // By the baseline, in every element, whatever it held.
    bool is_repeated = false;     // The last inputs gave the very same.
  };

  std::set<std::string> compared_for(const Implementation& implementation) const;
  measure::Tolerance tolerance_for(const Implementation& implementation) const;
  void launch_from_poison(const Implementation& implementation) const;
  bool holds_wanted(const Implementation& implementation, const std::string& name) const;
  void compare(const Implementation& implementation, const std::string& name,
               const measure::Tolerance& tolerance, Verdict& verdict) const;
  void compare_all(const Implementation& implementation, Verdict& verdict) const;
  void compare_with_itself(Verdict& verdict) const;
  void check_inputs(const Implementation& implementation, Verdict& verdict) const;
  bool baseline_ignores_inputs() const;
  bool baseline_has_stopped() const;
  std::string weakness_for(const Implementation& implementation) const;
  void refuse_weak_checks() const;
  events::Validation judge(const Implementation& implementation,
                           const std::function<void(Verdict&)>& check);

  const Implementations* implementations_;
  const Workspace* workspace_;
  events::Subject subject_;
  std::vector<const Implementation*>
      checked_;  // In tuning, the baseline stands for the candidates.
  std::map<std::string, Output> outputs_;
  bool has_learnt_ = false;
  bool trusts_baseline_ = true;
  std::map<std::string, std::string> problems_;  // By implementation.
  std::map<std::string, events::Counterexample> failures_;
  mutable std::vector<std::byte> got_;  // Kept, since new pages cost more than the copy.
};

}  // namespace iron::runner
