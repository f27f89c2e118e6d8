// What the checker reads from a kernel's source, after the launch.
#pragma once

#include <iron/finding.h>

#include <map>
#include <string>
#include <vector>

#include "abi/host_code.h"
#include "runtime/code_store.h"

namespace iron::device::sim {

class SourceLines {
 public:
  explicit SourceLines(const CodeStore& store) : store_(&store) {}

  /// Return a line with no control character but tabs, or "" if its file cannot be read
  std::string text_of(const abi::host::Location& location);

  /// Whether the line, or a line of comment just above, says `iron: allow KIND, ...`
  bool allows(const abi::host::Location& location, FindingKind kind);

  /// Return a text that tells a line from every other, and that edits elsewhere leave as it is
  std::string identity_of(const abi::host::Location& location, const abi::host::Location& kernel);

  /// Return a variable's name without the digits that LLVM adds to tell it from a namesake
  std::string name_declared_at(const abi::host::Location& location, const std::string& name);

 private:
  const CodeStore* store_;
  std::map<std::string, std::vector<std::string>> files_;
};

}  // namespace iron::device::sim
