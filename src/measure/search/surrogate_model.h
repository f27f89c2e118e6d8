#pragma once

#include <iron/tune/space.h>

#include <vector>

namespace iron::tune {

/// Guesses how an untried point would rank, from those that were tried: a Gaussian process
///
/// It works on ranks, so that one disastrous time cannot swamp the differences among the best.
class SurrogateModel {
 public:
  using Point = std::vector<std::size_t>;

  struct Result {
    Point point;
    std::optional<double> time;
  };

  /// The results run from the best to the failures. Of many, only some are used, to bound the cost.
  SurrogateModel(const CandidateSpace& space, const std::vector<Result>& results);

  /// Return an optimistic guess, which favours what is little known. Less is better.
  double hope(const Point& point) const;

  /// Take a point as tried, with the result that is expected, so that a batch spreads out
  void assume(const Point& point);

 private:
  struct Guess {
    double mean;
    double variance;
    std::vector<double> row;
  };

  double likeness(const Point& a, const Point& b) const;
  Guess guess(const Point& point) const;
  void add(const Point& point, Guess known, double value);

  const CandidateSpace* space_;
  std::vector<Point> points_;
  std::vector<std::vector<double>> factor_;  // The rows of the covariances' Cholesky factor.
  std::vector<double> surprises_;            // The values, solved against that factor.
};

}  // namespace iron::tune
