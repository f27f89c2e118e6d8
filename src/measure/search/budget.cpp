#include <iron/measure/generator.h>
#include <iron/tune/budget.h>

#include <algorithm>
#include <set>

#include "support/errors.h"

namespace iron::tune {
namespace {

// Holds out the cases of every third key, from the second on, so that the first always stays.
// Returns false if the cases that are left have only one key.
template <class KeyOf>
bool hold_out(std::span<const Case> cases, Split& split, const KeyOf& key_of) {
  std::set<decltype(key_of(cases[0]))> keys;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (!split.is_held_out[i]) keys.insert(key_of(cases[i]));
  }
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (!split.is_held_out[i])
      split.is_held_out[i] = std::distance(keys.begin(), keys.find(key_of(cases[i]))) % 3 == 1;
  }
  return keys.size() > 1;
}

}  // namespace

std::uint64_t Case::scale() const {
  std::uint64_t product = 1;
  for (const std::size_t size : shape) {
    if (__builtin_mul_overflow(product, size, &product))
      return std::numeric_limits<std::uint64_t>::max();
  }
  return product;
}

Split apply_holdout(std::span<const Case> cases, Holdout holdout, std::uint64_t seed) {
  if (cases.empty()) throw usage_error("there is no case to tune");
  Split split{std::vector<bool>(cases.size())};
  const bool is_combined = holdout == Holdout::combined;
  if (holdout == Holdout::dataset || is_combined) {
    split.choosing_dataset = 1;
    split.proving_dataset = 2;
  }
  const auto workload_of = [&](const Case& one) {
    return std::pair(measure::derive_seed(seed, one.workload, 0), one.workload);
  };
  if ((holdout == Holdout::workload || is_combined) && !hold_out(cases, split, workload_of) &&
      !is_combined)
    throw usage_error("a workload cannot be held out, since '{}' is the only one",
                      cases[0].workload);
  const auto shape_of = [](const Case& one) { return std::pair(one.scale(), one.shape); };
  if ((holdout == Holdout::shape || is_combined) && !hold_out(cases, split, shape_of) &&
      !is_combined)
    throw usage_error("a shape cannot be held out, since '{}' has only one", cases[0].workload);
  return split;
}

}  // namespace iron::tune
