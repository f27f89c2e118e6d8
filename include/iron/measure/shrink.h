// Making a failing input small.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace iron::measure {

/// The smallest input found, and the text of each one accepted on the way to it
template <class Input>
struct Shrunk {
  Input input;
  std::vector<std::string> path;
};

/// Replaces an input with the first simpler one that fails in the same way, until none does
template <class Input>
struct Shrinker {
  /// Return simpler inputs, the boldest first
  std::function<std::vector<Input>(const Input&)> candidates;

  /// Return an input as text
  std::function<std::string(const Input&)> describe;

  std::size_t max_attempts = 1000;

  /// `failure` returns an input's kind of failure, as any `std::optional` that is empty for a pass.
  /// A candidate that fails in another way is refused: it shows another bug.
  template <class Failure>
  Shrunk<Input> shrink(Input input, const Failure& failure) const {
    Shrunk<Input> result{std::move(input), {}};
    const auto kind = failure(result.input);
    std::size_t attempts = 0;
    for (bool progressed = kind.has_value(); progressed;) {
      progressed = false;
      for (Input& candidate : candidates(result.input)) {
        if (attempts++ == max_attempts) return result;
        if (failure(candidate) != kind) continue;
        result.path.push_back(describe(candidate));
        result.input = std::move(candidate);
        progressed = true;
        break;
      }
    }
    return result;
  }
};

/// Return integers from `least` up to just below `value`, halving the gap each time
template <class Integer>
std::vector<Integer> smaller_integers(Integer value, Integer least = 0) {
  std::vector<Integer> found;
  if (value <= least) return found;
  for (auto gap = value - least; gap > 0; gap /= 2)
    found.push_back(static_cast<Integer>(value - gap));
  return found;
}

/// Return copies of a vector or string that each lack a half, a quarter, and so on down to a
/// sixty-fourth or one element
template <class Sequence>
std::vector<Sequence> shorter_sequences(const Sequence& whole) {
  std::vector<Sequence> found;
  const auto size = static_cast<std::ptrdiff_t>(whole.size());
  for (auto cut = (size + 1) / 2; cut > 0 && cut >= size / 64; cut /= 2) {
    for (std::ptrdiff_t start = 0; start + cut <= size; start += cut) {
      Sequence& part = found.emplace_back(whole);
      part.erase(part.begin() + start, part.begin() + start + cut);
    }
  }
  return found;
}

}  // namespace iron::measure
