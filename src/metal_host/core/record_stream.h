// Saves a process's results as records, with a test for each kernel that it ran.
//
// The processes of one suite share a file, so each only adds to it.
#pragma once

#include <iron/finding.h>

#include <map>

#include "support/files.h"

namespace iron::metal_host {

struct Result {
  bool has_findings = false;      ///< Even if another kernel's stand for them
  std::vector<Finding> findings;  ///< Those that it had first
  std::string failure;

  bool passed() const { return !has_findings && failure.empty(); }
};

using Results = std::map<std::string, Result>;

class RecordStream {
 public:
  /// With no path, this saves nothing. If `finish` is never called, the run shows as cut short.
  RecordStream(Path path, std::string device);

  void finish(const Results& results) const;

 private:
  Path path_;
  std::string device_;
  Descriptor file_;
};

}  // namespace iron::metal_host
