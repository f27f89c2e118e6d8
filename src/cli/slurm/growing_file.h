#pragma once

#include <string>
#include <vector>

#include "support/files.h"

namespace iron::cli {

/// A file that another machine appends lines to
class GrowingFile {
 public:
  /// Make it, empty. A network file system could go on for a while saying that it is missing.
  explicit GrowingFile(Path path);

  /// Return the whole lines that have arrived since the last call
  std::vector<std::string> new_lines();

 private:
  Path path_;
  std::size_t offset_ = 0;
};

}  // namespace iron::cli
