#pragma once

#include <map>
#include <string>
#include <vector>

#include "measure/records/records.h"

namespace iron::report {

/// Keeps track of which shards a stream has joined. A whole run is shard 1 of 1.
class Shards {
 public:
  /// Throws an `Error` if there can be no such shard
  void add(const events::Start& start);
  void add(const events::Done& done);

  /// Return how many runs the shards are from
  std::uint64_t runs() const;

  /// Whether some run was split, and one of its shards is missing
  bool lacks_a_shard() const;

  /// Return a sentence on each run's missing, repeated and cut-short shards, if it was split
  std::vector<std::string> problems() const;

 private:
  struct Seen {
    std::uint64_t starts = 0;
    std::uint64_t ends = 0;
  };
  using Work = std::pair<std::string, std::uint64_t>;  ///< A selection, and its number of shards

  std::map<Work, std::map<std::uint64_t, Seen>> seen_;
  events::Start current_;
};

/// Return the start of the whole run that a shard is part of
events::Start unsharded(events::Start shard);

}  // namespace iron::report
