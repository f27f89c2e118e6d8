#pragma once

#include <string>

#include "cli/options/ci_paths.h"
#include "cli/terminal.h"
#include "measure/report/run.h"
#include "support/files.h"

namespace iron::cli {

/// Saves what `--junit`, `--sarif` and `--update-baseline` ask for
class CiFiles {
 public:
  /// Throws an `Error` now, and not after the tests, if a file could not be written
  explicit CiFiles(CiPaths paths, report::Run so_far = {});

  void add(const events::Record& record);

  /// Write the files, unless no test was even started. Relative paths in findings start at `root`.
  void finish(const Path& root, Terminal& terminal) const;

 private:
  CiPaths paths_;
  report::Run run_;
};

}  // namespace iron::cli
