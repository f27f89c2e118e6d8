#include "measure/search/candidate_queue.h"

#include <iron/tune/score.h>

#include <algorithm>
#include <utility>

#include "support/candidates/shuffle.h"
#include "support/errors.h"

namespace iron::tune {
namespace {

// Ordering a space by its ids means holding it. A larger one is drawn from.
constexpr std::uint64_t max_ordered_points = 1 << 16;

constexpr std::size_t max_waiting = 4096;

// Where valid points are rare, it is not worth a long wait to have more of them to choose from.
constexpr std::uint64_t max_spare_draws = 4096;

}  // namespace

void check_search(const CandidateSpace& space, Strategy strategy, Shard shard) {
  if (shard.index == 0 || shard.index > shard.count)
    throw usage_error("there is no shard {} of {}", shard.index, shard.count);
  if (space.parameters().empty()) throw usage_error("nothing is varied, so the space is empty");
  if (strategy == Strategy::exhaustive && space.size() > max_listed_points) {
    throw usage_error("an exhaustive search takes up to {} points, and this space has {}",
                      max_listed_points, space.size());
  }
}

CandidateQueue::CandidateQueue(const CandidateSpace& space, Strategy strategy, std::uint64_t seed,
                               Shard shard)
    : space_(&space), is_shuffled_(strategy != Strategy::exhaustive), seed_(seed), shard_(shard) {
  check_search(space, strategy, shard);
  if (!is_shuffled_ || space.size() > max_ordered_points) return;
  std::vector<Candidate> all;
  space.enumerate([&](const Candidate& candidate) {
    if (is_open(candidate)) all.push_back(candidate);
    return true;
  });
  std::ranges::move(seeded_order(std::move(all), seed), std::back_inserter(queue_));
  drawn_ = space.size();
}

bool CandidateQueue::is_open(const Candidate& candidate) const {
  const std::string id = candidate_id(candidate);
  return hash64(id) % shard_.count == shard_.index - 1 && !taken_.contains(id);
}

void CandidateQueue::draw(std::size_t wanted, std::uint64_t tries) {
  for (; wanted > 0 && tries > 0 && drawn_ < space_->size(); --tries, ++drawn_) {
    Candidate candidate =
        space_->at(is_shuffled_ ? shuffled(drawn_, space_->size(), seed_) : drawn_);
    if (!space_->is_valid(candidate) || !is_open(candidate)) continue;
    queue_.push_back(std::move(candidate));
    --wanted;
  }
}

std::vector<Candidate> CandidateQueue::upcoming(std::size_t count, bool persists) {
  for (auto next = queue_.begin();
       next != queue_.end() && std::cmp_less(next - queue_.begin(), count);)
    next = is_open(*next) ? next + 1 : queue_.erase(next);
  if (persists && queue_.empty()) draw(1, max_fruitless_draws);
  if (persists && queue_.empty()) drawn_ = space_->size();
  if (queue_.size() < count) draw(count - queue_.size(), max_spare_draws);
  return {queue_.begin(),
          queue_.begin() + static_cast<std::ptrdiff_t>(std::min(count, queue_.size()))};
}

void CandidateQueue::pass_over(std::size_t count) {
  if (queue_.size() < max_waiting) draw(count, max_spare_draws);
  for (std::size_t i = 0; i < count && count < queue_.size(); ++i) {
    queue_.push_back(std::move(queue_.front()));
    queue_.pop_front();
  }
}

}  // namespace iron::tune
