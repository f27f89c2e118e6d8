#pragma once

#include <iron/tune/search.h>

#include <deque>
#include <set>

namespace iron::tune {

/// Throws an `Error` for a shard that does not exist, or a space too large for the strategy
void check_search(const CandidateSpace& space, Strategy strategy, Shard shard);

/// The valid candidates of one shard that have yet to be taken, in a strategy's order
class CandidateQueue {
 public:
  /// The space must outlive this
  CandidateQueue(const CandidateSpace& space, Strategy strategy, std::uint64_t seed, Shard shard);

  /// Whether it is this shard's, and has not been taken
  bool is_open(const Candidate& candidate) const;

  void take(const Candidate& candidate) { taken_.insert(candidate_id(candidate)); }
  std::size_t taken() const { return taken_.size(); }

  /// Return up to `count` without taking them, and if it `persists`, none only if the space is used
  /// up
  std::vector<Candidate> upcoming(std::size_t count, bool persists);

  /// Let others come before the first `count`
  void pass_over(std::size_t count);

 private:
  void draw(std::size_t wanted, std::uint64_t tries);

  const CandidateSpace* space_;
  bool is_shuffled_;
  std::uint64_t seed_;
  Shard shard_;
  std::deque<Candidate> queue_;
  std::uint64_t drawn_ = 0;
  std::set<std::string> taken_;
};

}  // namespace iron::tune
