#include <iron/tune/space.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "support/candidates/shuffle.h"
#include "support/errors.h"

namespace iron::tune {
namespace {

constexpr std::uint64_t max_points = std::uint64_t{1} << 63;

// Integers past 2^53 can be one double, and are then told apart by their bits.
bool is_less(const ConstValue& a, const ConstValue& b) {
  if (a.to_double() != b.to_double()) return a.to_double() < b.to_double();
  return !a.is_floating() && !b.is_floating() && a.bits(u64) < b.bits(u64);
}

// Returns the places that are one step from this one.
std::vector<std::size_t> steps_from(const CandidateSpace::Parameter& parameter, std::size_t place) {
  std::vector<std::size_t> places;
  const std::size_t count = parameter.values.size();
  const std::size_t first = parameter.is_ordered && place > 0 ? place - 1 : 0;
  const std::size_t end = parameter.is_ordered ? std::min(place + 2, count) : count;
  for (std::size_t other = first; other < end; ++other) {
    if (other != place) places.push_back(other);
  }
  return places;
}

}  // namespace

std::string candidate_id(const Candidate& candidate) {
  std::vector<Constants::Entry> entries = candidate.entries();
  std::ranges::sort(entries, {}, &Constants::Entry::first);
  std::string id;
  for (const auto& [name, value] : entries)
    id.append(id.empty() ? "" : ",").append(name).append("=").append(value.to_string());
  return id;
}

CandidateSpace& CandidateSpace::vary(std::string name, std::vector<ConstValue> values) {
  if (name.empty() || name.find_first_of("=, \t\n") != std::string::npos)
    throw usage_error("a value to vary is named by one word, and not by '{}'", name);
  if (std::ranges::count(parameters_, name, &Parameter::name) > 0)
    throw usage_error("'{}' is varied twice", name);
  if (values.empty()) throw usage_error("'{}' has no values, so the space is empty", name);
  for (const ConstValue& value : values) {
    if (!std::isfinite(value.to_double()))
      throw usage_error("'{}' cannot take the value {}", name, value.to_string());
  }
  const ConstValue first = values.front();
  std::ranges::stable_sort(values, is_less);
  const auto is_repeat = [](const ConstValue& a, const ConstValue& b) { return !is_less(a, b); };
  values.erase(std::ranges::unique(values, is_repeat).begin(), values.end());
  if (values.size() > max_points / size_)
    throw usage_error("with '{}' the space would have more than 2^63 points", name);
  size_ *= values.size();
  parameters_.push_back({std::move(name), std::move(values), first});
  return *this;
}

CandidateSpace& CandidateSpace::vary_unordered(std::string name, std::vector<ConstValue> values) {
  vary(std::move(name), std::move(values));
  parameters_.back().is_ordered = false;
  return *this;
}

CandidateSpace& CandidateSpace::where(Constraint constraint) {
  if (!constraint) throw usage_error("a constraint has no function");
  constraints_.push_back(std::move(constraint));
  return *this;
}

Candidate CandidateSpace::at(std::uint64_t index) const {
  if (index >= size_)
    throw usage_error("a space of {} has no point {}", counted(size_, "point"), index);
  Candidate candidate;
  std::uint64_t stride = size_;
  for (const Parameter& parameter : parameters_) {
    stride /= parameter.values.size();
    candidate.set(parameter.name, parameter.values[index / stride]);
    index %= stride;
  }
  return candidate;
}

std::optional<std::vector<std::size_t>> CandidateSpace::coordinates(
    const Candidate& candidate) const {
  if (candidate.entries().size() != parameters_.size()) return std::nullopt;
  std::vector<std::size_t> places;
  for (const Parameter& parameter : parameters_) {
    const ConstValue* value = candidate.find(parameter.name);
    if (value == nullptr) return std::nullopt;
    const auto found = std::ranges::equal_range(parameter.values, *value, is_less);
    if (found.empty()) return std::nullopt;
    places.push_back(static_cast<std::size_t>(found.begin() - parameter.values.begin()));
  }
  return places;
}

bool CandidateSpace::meets_constraints(const Candidate& candidate) const {
  return std::ranges::all_of(constraints_,
                             [&](const Constraint& holds) { return holds(candidate); });
}

bool CandidateSpace::is_valid(const Candidate& candidate) const {
  return coordinates(candidate) && meets_constraints(candidate);
}

void CandidateSpace::enumerate(const std::function<bool(const Candidate&)>& visit) const {
  for (std::uint64_t index = 0; index < size_; ++index) {
    const Candidate candidate = at(index);
    if (meets_constraints(candidate) && !visit(candidate)) return;
  }
}

std::vector<Candidate> CandidateSpace::neighbors(const Candidate& candidate) const {
  using Places = std::vector<std::size_t>;
  const auto origin = coordinates(candidate);
  if (!origin) return {};
  std::vector<Candidate> found;
  std::set<Places> seen;
  const auto offer = [&](const Places& places) {
    Candidate point;
    for (std::size_t k = 0; k < places.size(); ++k)
      point.set(parameters_[k].name, parameters_[k].values[places[k]]);
    if (!meets_constraints(point)) return false;
    if (seen.insert(places).second) found.push_back(std::move(point));
    return true;
  };
  const auto moves = [&](Places places, std::size_t k) {
    std::vector<Places> moved;
    for (const std::size_t place : steps_from(parameters_[k], places[k])) {
      places[k] = place;
      moved.push_back(places);
    }
    return moved;
  };
  for (std::size_t k = 0; k < parameters_.size(); ++k) {
    for (const Places& step : moves(*origin, k)) {
      if (offer(step)) continue;
      for (std::size_t other = 0; other < parameters_.size(); ++other) {
        if (other != k) std::ranges::for_each(moves(step, other), offer);
      }
    }
  }
  return found;
}

Candidate CandidateSpace::first_valid() const {
  if (parameters_.empty()) throw usage_error("nothing is varied, so the space is empty");
  Candidate candidate;
  for (const Parameter& parameter : parameters_)
    candidate.set(parameter.name, parameter.first_listed);
  if (meets_constraints(candidate)) return candidate;
  const bool is_sampled = size_ > max_listed_points;
  const std::uint64_t tries = is_sampled ? max_fruitless_draws : size_;
  for (std::uint64_t i = 0; i < tries; ++i) {
    candidate = at(is_sampled ? shuffled(i, size_, 0) : i);
    if (meets_constraints(candidate)) return candidate;
  }
  if (!is_sampled)
    throw usage_error("the constraints rule out every one of the space's {}",
                      counted(size_, "point"));
  throw usage_error("the constraints rule out all {} points that were drawn from the space's {}",
                    tries, size_);
}

}  // namespace iron::tune
