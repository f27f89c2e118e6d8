#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "measure/records/records.h"

namespace iron::report {

/// Tells apart the unlike machines in a stream, so that their results are never pooled
///
/// A device keeps its name on the first kind of machine, and is "cpu#2" on the second.
class Machines {
 public:
  /// Take this as where its device's results now come from. Return a warning if it is a new kind.
  std::optional<std::string> enter(const events::Environment& environment);

  bool are_mixed() const { return !warnings_.empty(); }
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// Return a record with its device named for the current machine
  events::Record named(events::Record record) const;

  /// Return null if the stream did not say where the device of this name was
  const events::Environment* find(const std::string& name) const;

  /// Return the names that a device has here, starting with the one on a machine like this
  std::vector<std::string> names_like(const events::Environment& environment) const;

 private:
  struct Kind {
    std::string name;
    events::Environment environment;
  };

  std::vector<Kind> kinds_;
  std::map<std::string, std::string> current_;  ///< Each device's name
  std::vector<std::string> warnings_;
};

}  // namespace iron::report
