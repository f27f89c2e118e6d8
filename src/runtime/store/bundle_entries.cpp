#include "runtime/store/bundle_entries.h"

#include "support/errors.h"
#include "support/hash.h"

namespace iron::device {

std::string entry_for(CodeStore::Key key) {
  return formatted("{}/{}", bundle::kernels_path, digest(key));
}

Error not_bundled(std::string_view what) {
  return system_error(
      "this bundle does not have {}, and a bundle compiles nothing: it holds only the kernels, "
      "constants and options that it was built with",
      what);
}

Code BundleEntries::read(const std::string& entry, std::string_view what) const {
  if (!has(entry)) throw not_bundled(what);
  return {read_file(folder_ / entry), folder_ / entry};
}

std::vector<std::string> BundleEntries::starting_with(const std::string& start) const {
  const auto& files = manifest_.files;
  std::vector<std::string> entries;
  for (auto at = files.lower_bound(start); at != files.end() && at->first.starts_with(start); ++at)
    entries.push_back(at->first);
  return entries;
}

}  // namespace iron::device
