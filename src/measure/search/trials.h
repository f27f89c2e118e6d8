#pragma once

#include <iron/tune/tuner.h>

#include <map>
#include <set>

namespace iron::tune {

/// The trials of one tuning, old and new
class Trials {
 public:
  Trials(std::span<const Case> cases, Application& application)
      : cases_(cases), application_(&application), by_case_(cases.size()) {}

  /// Take in what the application remembers of a case
  void recall(std::size_t which);

  /// Keep a new trial, and report it
  void add(std::size_t which, Trial trial);

  /// Add a rejection, if there is one, and return whether there was. The baseline's is thrown.
  bool reject(std::size_t which, const Candidate& candidate, const std::optional<Rejection>& why);

  /// Return those of the baseline and of the case's space, by id
  const std::map<std::string, Trial>& of_case(std::size_t which) const {
    return by_case_[which].trials;
  }
  const Trial* find(std::size_t which, const Candidate& candidate) const;

  /// Whether it may be tried in a case, or chosen for it
  bool allows(std::size_t which, const Candidate& candidate) const;

  /// Return the fastest trials that are allowed, in order
  ///
  /// One that was dropped at a glance is back among them if those that outran it prove wrong.
  std::vector<const Trial*> ranking(std::size_t which, std::size_t most = SIZE_MAX) const;

 private:
  struct OfCase {
    std::map<std::string, Trial> trials;
    std::set<std::pair<double, std::string>> by_time;
  };

  void keep(std::size_t which, Trial trial);
  void check_baseline(std::size_t which) const;

  std::span<const Case> cases_;
  Application* application_;
  std::vector<OfCase> by_case_;
  std::set<std::string> barred_;
};

}  // namespace iron::tune
