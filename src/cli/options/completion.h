// Scripts that complete `iron`'s commands and flags in a shell.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace iron::cli {

struct FlagHelp {
  std::vector<std::string> names;  ///< Such as "-f" and "--filter"
  std::string help;
  std::string value;  ///< Such as "FILE", or "" if it takes none
};

struct CommandHelp {
  std::string name;
  std::string help;
  std::vector<FlagHelp> flags = {};
};

/// Throws an `Error` for a shell other than bash, zsh and fish
std::string completion_script(std::string_view shell, const std::vector<CommandHelp>& commands);

}  // namespace iron::cli
