#include "runtime/store/open_store.h"

#include "runtime/store/stores.h"

namespace iron::runtime {
namespace {

// A function, because a program's static initialisers may open a store.
BundleFolders& bundle_folders() {
  static BundleFolders folders;
  return folders;
}

}  // namespace

void set_bundle_folders(BundleFolders folders) { bundle_folders() = std::move(folders); }

std::shared_ptr<const CodeStore> open_code_store() {
  const auto& [running, draft] = bundle_folders();
  if (!running.empty()) {
    static const std::shared_ptr<const CodeStore> bundled = bundle_store(running);
    return bundled;
  }
  const Path cache = standard_cache_folder();
  return draft.empty() ? compiling_store(cache) : recording_store(cache, draft);
}

}  // namespace iron::runtime
