#include "runtime/store/open_store.h"

#include "runtime/bundle/manifest.h"
#include "runtime/store/stores.h"
#include "support/text.h"

namespace iron::runtime {

std::shared_ptr<const CodeStore> open_code_store() {
  if (const Path folder = environment(bundle::running_variable); !folder.empty()) {
    static const std::shared_ptr<const CodeStore> running = bundle_store(folder);
    return running;
  }
  const Path cache = standard_cache_folder();
  const Path draft = environment(bundle::draft_variable);
  return draft.empty() ? compiling_store(cache) : recording_store(cache, draft);
}

}  // namespace iron::runtime
