#pragma once

#include <string>

#include "cli/terminal.h"
#include "measure/report/run.h"

namespace iron::cli {

/// Where `--junit` saves a run. With an empty path it does nothing.
class JunitFile {
 public:
  /// Throws an `Error` now, and not after the tests, if the file could not be written
  explicit JunitFile(std::string path);

  void add(const events::Record& record);

  /// Write the file, unless no test was even started
  void finish(Terminal& terminal) const;

 private:
  std::string path_;
  report::Run run_;
};

}  // namespace iron::cli
