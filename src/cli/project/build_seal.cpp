#include "cli/project/build_seal.h"

#include <iron/error.h>

#include <algorithm>

#include "support/hash.h"
#include "support/text.h"

namespace iron::cli {
namespace {

namespace fs = std::filesystem;

Path seal_of(const Path& build) { return build / "iron-seal"; }

// The precompiled header is too large to read for every run, so only the product is.
std::string state_of(const Path& build, const Path& product) {
  std::vector<std::string> files;
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(build)) {
    if (!file.is_regular_file()) continue;
    files.push_back(formatted("{} {} {}", file.path().native(), file.file_size(),
                              file.last_write_time().time_since_epoch().count()));
  }
  std::ranges::sort(files);
  return digest({join(files), fs::exists(product) ? read_file(product) : ""});
}

}  // namespace

bool break_seal(const Path& build, const Path& product) {
  if (!fs::exists(seal_of(build))) return true;
  const std::string sealed = read_file(seal_of(build));
  fs::remove(seal_of(build));
  return sealed == state_of(build, product);
}

void seal(const Path& build, const Path& product) {
  try {
    write_file(seal_of(build), state_of(build, product));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): on a full disk, tests can still run.
  }
}

}  // namespace iron::cli
