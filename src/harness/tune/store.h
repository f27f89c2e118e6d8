#pragma once

#include <functional>
#include <vector>

#include "measure/records/records.h"
#include "support/files.h"

namespace iron::runner {

/// The finished candidates of one bench at one shape, on one kind of machine
///
/// It is a folder in which each process appends to a file of its own. So runs can share it over a
/// network without locks, and copying one into another merges them. Each line has a checksum.
class CandidateStore {
 public:
  explicit CandidateStore(Path folder) : folder_(std::move(folder)) {}

  const Path& folder() const { return folder_; }

  /// Return once it is on the disk, or throw an `Error`
  void add(const events::Candidate& candidate);

  /// Return them all, oldest file first. A damaged record is left out, with a warning.
  std::vector<events::Candidate> load(const std::function<void(const std::string&)>& warn) const;

 private:
  Path folder_;
  Path own_path_;
  Descriptor own_file_;
};

}  // namespace iron::runner
