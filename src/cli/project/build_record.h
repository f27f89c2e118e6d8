// Ninja goes by times, which can be set back, and knows only the files that were found. So Iron
// records what each output was made from, by content, and removes those that no longer match.
// Ninja then makes what is missing.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "cli/project/build_inputs.h"
#include "support/file_stamp.h"

namespace iron::cli {

class BuildRecord {
 public:
  /// Read the record in a build folder. `started` is the time now, by the file system's clock.
  BuildRecord(Path build, const Path& project_root, FileStamp::Time started);

  /// Remove each output that is not known to be made from its inputs as they are now
  void remove_stale();

  /// Return the outputs that have been made since then
  std::vector<Path> unrecorded() const;

  /// Record a new output. It is stale at once if an input changed while it was made.
  void add(const Path& output, const Inputs& inputs);

  /// Write the record, if it has changed
  void save() const;

 private:
  struct Input {
    std::string contents;  // A digest, or what is there in place of a file.
    std::string stamp;     // While the file has this, it need not be read again.
  };
  struct Output {
    std::string stamp;
    std::vector<std::size_t> inputs;
  };

  void parse(std::string_view text);
  Input examine(const std::string& path, const Input& known) const;
  bool enter_input(const std::string& path);
  bool is_recorded(const Path& output) const;

  Path build_;
  std::string project_folder_;
  FileStamp::Time started_;
  std::vector<std::pair<std::string, Input>> inputs_;
  std::unordered_map<std::string, std::size_t> indices_;
  std::unordered_map<std::size_t, bool> is_steady_;
  std::map<Path, Output> outputs_;
  bool has_changed_ = false;
};

}  // namespace iron::cli
