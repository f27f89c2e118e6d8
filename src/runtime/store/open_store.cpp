#include "runtime/store/open_store.h"

#include <nlohmann/json.hpp>

#include "runtime/store/stores.h"
#include "support/executable.h"
#include "support/text.h"

namespace iron::device {
namespace {

// The request is read here, and not handed over, since the static initialiser of any library may
// open a store. A path that is not UTF-8 is an array of its bytes.
Path requested_folder(const char* key) {
  const auto request = nlohmann::json::parse(environment(request_variable), nullptr, false);
  if (!request.contains(key)) return {};
  const nlohmann::json& path = request.at(key);
  if (path.is_string()) return path.get<std::string>();
  const auto bytes = path.get<std::vector<unsigned char>>();
  return std::string(bytes.begin(), bytes.end());
}

}  // namespace

std::shared_ptr<const CodeStore> open_code_store() {
  static const Path running = requested_folder("bundle");
  static const Path draft = requested_folder("draft");
  if (!running.empty()) {
    static const std::shared_ptr<const CodeStore> bundled = bundle_store(running);
    return bundled;
  }
  const Path cache = standard_cache_folder();
  return draft.empty() ? compiling_store(cache) : recording_store(cache, draft);
}

}  // namespace iron::device
