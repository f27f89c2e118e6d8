#include "measure/report/shards.h"

#include <algorithm>

#include "support/errors.h"

namespace iron::report {
namespace {

constexpr std::size_t most_named = 10;

void add_problem(const std::vector<std::uint64_t>& shards, std::uint64_t count,
                 std::string_view what, std::vector<std::string>& problems) {
  if (shards.empty()) return;
  std::vector<std::string> names;
  for (const std::uint64_t shard : shards)
    names.push_back(names.size() < most_named ? std::to_string(shard) : "...");
  names.resize(std::min(names.size(), most_named + 1));
  const bool is_one = shards.size() == 1;
  problems.push_back(formatted("{} {} of {} {} {}.", is_one ? "Shard" : "Shards", join(names),
                               count, is_one ? "is" : "are", what));
}

}  // namespace

void Shards::add(const events::Start& start) {
  if (start.shard == 0 || start.shard > start.shards)
    throw usage_error("there can be no shard {} of {}", start.shard, start.shards);
  current_ = start;
  ++seen_[{start.selection, start.shards}][start.shard].starts;
}

void Shards::add(const events::Done& /*done*/) {
  if (!seen_.empty()) ++seen_[{current_.selection, current_.shards}][current_.shard].ends;
}

std::uint64_t Shards::runs() const {
  std::uint64_t total = 0;
  for (const auto& [work, shards] : seen_) {
    std::uint64_t most = 0;
    for (const auto& [index, seen] : shards) most = std::max(most, seen.starts);
    total += most;
  }
  return total;
}

bool Shards::lacks_a_shard() const {
  return std::ranges::any_of(seen_,
                             [](const auto& run) { return run.second.size() < run.first.second; });
}

std::vector<std::string> Shards::problems() const {
  std::vector<std::string> found;
  for (const auto& [work, shards] : seen_) {
    const std::uint64_t count = work.second;
    if (count == 1) continue;
    std::vector<std::uint64_t> missing;
    for (std::uint64_t index = 1; index <= count && missing.size() <= most_named; ++index) {
      if (!shards.contains(index)) missing.push_back(index);
    }
    // A run that was repeated whole has every shard equally often.
    std::uint64_t fewest = UINT64_MAX;
    for (const auto& [index, seen] : shards) fewest = std::min(fewest, seen.starts);
    std::vector<std::uint64_t> repeated;
    std::vector<std::uint64_t> cut_short;
    for (const auto& [index, seen] : shards) {
      if (seen.starts > (missing.empty() ? fewest : 1)) repeated.push_back(index);
      if (seen.starts > seen.ends) cut_short.push_back(index);
    }
    add_problem(missing, count, "missing", found);
    add_problem(repeated, count, "repeated", found);
    add_problem(cut_short, count, "cut short", found);
  }
  return found;
}

events::Start unsharded(events::Start shard) {
  if (shard.shards == 1) return shard;
  shard.shard = shard.shards = 1;
  shard.total_tests = shard.selected_tests;
  shard.total_benches = shard.selected_benches;
  return shard;
}

}  // namespace iron::report
