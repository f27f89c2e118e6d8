// The candidates that a tuner may try.
#pragma once

#include <iron/const_value.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace iron::tune {

/// A value for each parameter of a space
using Candidate = Constants;

/// Return "depth=64,rows=128", which does not depend on the space or on the order of the values
IRON_API std::string candidate_id(const Candidate& candidate);

/// Every combination of some parameters' values, less those that a constraint rules out
///
/// Points are made on demand, so a space of any size takes only the memory of its lists.
///
/// ```cpp
/// tune::CandidateSpace space;
/// space.vary("rows", {32, 64, 128}).vary("depth", {16, 32, 64});
/// space.where([](const tune::Candidate& c) { return c["rows"] * c["depth"] <= 4096; });
/// const tune::Candidate baseline = space.first_valid();
/// ```
class IRON_API CandidateSpace {
 public:
  struct Parameter {
    std::string name;
    std::vector<ConstValue> values;  ///< In rising order, without repeats
    ConstValue first_listed;
    bool is_ordered = true;
  };
  using Constraint = std::function<bool(const Candidate&)>;

  /// Add a parameter whose nearby values should behave alike, such as a size
  ///
  /// Throws an `Error` for no values, a name that is taken, or more than 2^63 points in all.
  CandidateSpace& vary(std::string name, std::vector<ConstValue> values);

  /// Add a parameter whose values have no order, such as an enum's
  CandidateSpace& vary_unordered(std::string name, std::vector<ConstValue> values);

  /// Keep only the candidates for which this holds, as well as every earlier constraint
  CandidateSpace& where(Constraint constraint);

  const std::vector<Parameter>& parameters() const { return parameters_; }

  /// Return the number of points, valid or not
  std::uint64_t size() const { return size_; }

  /// Return a point, valid or not. The last parameter changes fastest.
  Candidate at(std::uint64_t index) const;

  /// Return the place of each of a candidate's values in its list, or nothing if it is no point
  std::optional<std::vector<std::size_t>> coordinates(const Candidate& candidate) const;

  /// Whether it is a point, and meets every constraint
  bool is_valid(const Candidate& candidate) const;

  /// Visit the valid points in the order of `at`, until `visit` returns false
  void enumerate(const std::function<bool(const Candidate&)>& visit) const;

  /// Return the valid points that are one step away in one parameter
  ///
  /// If a constraint forbids a step, it is taken together with a step in another parameter.
  std::vector<Candidate> neighbors(const Candidate& candidate) const;

  /// Return the point of the first value listed for each parameter, or if that is ruled out, a
  /// valid one. Throws an `Error` if there is none, or if a sample of a huge space has none.
  Candidate first_valid() const;

 private:
  bool meets_constraints(const Candidate& candidate) const;

  std::vector<Parameter> parameters_;
  std::vector<Constraint> constraints_;
  std::uint64_t size_ = 1;
};

}  // namespace iron::tune
