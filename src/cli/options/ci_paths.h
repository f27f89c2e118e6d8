#pragma once

#include <string>

namespace iron::cli {

/// The files that a run leaves for continuous integration. Each is "" if it is not wanted.
struct CiPaths {
  std::string junit;
  std::string sarif;
  std::string updated_baseline;
};

}  // namespace iron::cli
