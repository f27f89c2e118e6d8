// CMake cannot build under some characters, and under others Ninja misreads the compiler's list of
// headers and rebuilds every time. Such a path reaches them as a link with a plain name.
#pragma once

#include <map>

#include "support/files.h"

namespace iron::cli {

bool is_plain(const Path& path);

class PlainPaths {
 public:
  /// Return the path itself if it is plain, and otherwise a link to it with the same extension
  Path to(const Path& path);

  /// Return text with the real path in place of each link
  std::string restore(std::string text) const;

 private:
  std::map<std::string, std::string> real_paths_;
};

}  // namespace iron::cli
