// The files under a bundle's kernels/.
#pragma once

#include <iron/error.h>

#include "runtime/bundle/manifest.h"
#include "runtime/code_store.h"

namespace iron::device {

/// Return the path within a bundle of the entry that a key identifies
std::string entry_for(CodeStore::Key key);

/// Return the error for a kernel that a bundle lacks
Error not_bundled(std::string_view what);

/// A finished bundle. Only the files that its manifest lists count.
class BundleEntries {
 public:
  explicit BundleEntries(const Path& folder)
      : folder_(folder), manifest_(bundle::read_manifest(folder)) {}

  const bundle::Manifest& manifest() const { return manifest_; }
  bool has(const std::string& entry) const { return manifest_.files.contains(entry); }

  /// Return an entry, or throw an `Error` that says `what` the bundle lacks
  Code read(const std::string& entry, std::string_view what) const;

  std::vector<std::string> starting_with(const std::string& start) const;

 private:
  Path folder_;
  bundle::Manifest manifest_;
};

}  // namespace iron::device
