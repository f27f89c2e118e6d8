// The names of a bench's implementations, in messages and in arguments.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/text.h"

namespace iron::runner {

/// Return a name for use in a message, whose own line breaks and tabs a terminal keeps
inline std::string on_one_line(const std::string& name) {
  return replace_all(replace_all(name, "\n", "\\x0a"), "\t", "\\x09");
}

/// Return the arguments that select a bench's point, narrowed to an implementation unless it is ""
inline std::vector<std::string> narrowed(std::vector<std::string> selection,
                                         std::string_view implementation) {
  if (!implementation.empty())
    selection.insert(selection.end(), {"--case", std::string(implementation)});
  return selection;
}

/// Return the implementation that a selection was narrowed to, or ""
inline std::string implementation_in(const std::vector<std::string>& selection) {
  return selection.size() >= 2 && selection[selection.size() - 2] == "--case" ? selection.back()
                                                                              : "";
}

}  // namespace iron::runner
