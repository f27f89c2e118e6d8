#pragma once

#include <string>
#include <vector>

namespace iron::lint {

/// Lines as a compiler would print them
struct Report {
  std::vector<std::string> errors;
  std::string obstacle;  ///< Why some of the source could not be checked, if it could not
};

/// Check the file that a clang command names, and the headers of the user's that it includes
Report check(const std::vector<std::string>& command);

}  // namespace iron::lint
