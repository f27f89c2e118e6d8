#include <iron/measure/generator.h>
#include <iron/tune/score.h>

#include <algorithm>

namespace iron::tune {

std::vector<Candidate> seeded_order(std::vector<Candidate> candidates, std::uint64_t seed) {
  std::vector<std::pair<std::uint64_t, std::size_t>> keys;
  for (std::size_t i = 0; i < candidates.size(); ++i)
    keys.emplace_back(measure::derive_seed(seed, candidate_id(candidates[i]), 0), i);
  std::ranges::sort(keys);
  std::vector<Candidate> ordered;
  for (const auto& [key, place] : keys) ordered.push_back(std::move(candidates[place]));
  return ordered;
}

std::vector<Score> exhaustive_scores(
    const CandidateSpace& space,
    const std::function<std::optional<Score>(const Candidate&)>& score) {
  std::vector<Score> scores;
  space.enumerate([&](const Candidate& candidate) {
    if (auto found = score(candidate)) scores.push_back(std::move(*found));
    return true;
  });
  return scores;
}

}  // namespace iron::tune
