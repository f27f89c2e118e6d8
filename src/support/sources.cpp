#include "support/sources.h"

#include <algorithm>

namespace iron {

std::vector<Path> find_sources(const Path& folder,
                               std::initializer_list<std::string_view> extensions) {
  namespace fs = std::filesystem;
  std::vector<Path> sources;
  if (!fs::is_directory(folder)) return sources;
  for (fs::recursive_directory_iterator entry(folder,
                                              fs::directory_options::follow_directory_symlink);
       entry != end(entry); ++entry) {
    // Editors and macOS leave hidden files that are named like sources and hold no code.
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (std::ranges::count(extensions, entry->path().extension().string()) > 0 &&
               entry->is_regular_file()) {
      sources.push_back(entry->path());
    }
  }
  std::ranges::sort(sources);
  return sources;
}

}  // namespace iron
