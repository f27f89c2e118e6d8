#pragma once

#include <string>
#include <vector>

#include "cli/slurm/growing_file.h"
#include "requests/request.h"
#include "support/process.h"

namespace iron::cli {

/// What one job writes
struct JobOutput {
  GrowingFile records;
  GrowingFile log;  ///< Its standard error
};

/// The files through which iron talks with its jobs, in a folder that the nodes share
class JobFolder {
 public:
  /// `runner` is how to start the runner here. It is copied, so a later build changes no job.
  JobFolder(const Path& parent, Command runner, const requests::Request& whole);

  const Path& path() const { return folder_.path(); }

  /// Leave a request for one task of a submission, and return where it will answer
  JobOutput prepare(std::size_t submission, std::uint64_t index,
                    const requests::Request& request) const;

  /// Return the batch script and its arguments
  std::vector<std::string> command(std::size_t submission) const;

 private:
  TemporaryDirectory folder_;
  Command runner_;
};

}  // namespace iron::cli
