#pragma once

#include <string>
#include <vector>

#include "support/files.h"

namespace iron::cli {

/// Where `-o` saves a run: a .jsonl file as the records arrive, or a .json file at the end
///
/// Earlier results in the file stay until this run has something to put in their place. Of two runs
/// that save to one file, the later has it, whole.
class ResultsFile {
 public:
  /// Throws an `Error` now, and not after a long run, if the file could not be written, or is not a
  /// saved run
  explicit ResultsFile(Path path);

  void add(const std::string& line);
  void finish() const;

 private:
  Path path_;
  bool is_stream_;
  Descriptor stream_;
  std::vector<std::string> lines_;
};

}  // namespace iron::cli
