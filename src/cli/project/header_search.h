#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "support/files.h"

namespace iron::cli {

/// Return `folder / name`, or the first folder on the way there that does not exist
///
/// One missing folder then stands for all the files that it could hold.
Path first_missing(const Path& folder, const Path& name);

/// Works out where a compiler looked for headers, of which it reports only those that it read
///
/// It errs towards more places: it takes no notice of `#if`, or of the order of the folders.
class HeaderSearch {
 public:
  explicit HeaderSearch(std::set<Path> folders) : folders_(std::move(folders)) {}

  /// Return where a file that came or went could change a compilation that read these
  std::set<std::string> places_for(const std::vector<Path>& files);

  /// Whether a file has the assembler read another, which no compiler reports
  bool embeds_files(const Path& file) { return mentions_in(file).has_incbin; }

 private:
  struct Mentions {
    std::vector<std::string> quoted;
    std::vector<std::string> angled;
    bool has_computed = false;  // As in `#include NAME`.
    bool has_incbin = false;
  };

  const Mentions& mentions_in(const Path& file);
  const std::vector<std::string>& places_of(const std::string& name);

  std::set<Path> folders_;
  std::map<std::string, Mentions> mentions_;
  std::map<std::string, std::vector<std::string>> places_;
};

}  // namespace iron::cli
