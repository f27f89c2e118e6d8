#include "runtime/bundled.h"

#include <optional>

#include "runtime/backend.h"
#include "support/errors.h"
#include "support/hash.h"

namespace iron::runtime {
namespace {

Path running_folder() { return environment(bundle::running_variable); }

}  // namespace

const bundle::Manifest* running_bundle() {
  static const std::optional<bundle::Manifest> manifest =
      running_folder().empty() ? std::nullopt
                               : std::optional(bundle::read_manifest(running_folder()));
  return manifest ? &*manifest : nullptr;
}

Path bundle_draft() { return environment(bundle::draft_variable); }

const bundle::Target* bundled_target(std::string_view kind) {
  const bundle::Manifest* manifest = running_bundle();
  if (manifest == nullptr) return nullptr;
  if (const bundle::Target* target = manifest->find(kind)) return target;
  throw system_error("this bundle has kernels for {}, and none for {}",
                     join(manifest->devices(), " and "), kind);
}

DeviceInfo as_planned(DeviceInfo device) {
  if (const bundle::Target* target = bundled_target(kind_of_device(device.name))) {
    if (device.name != "sim") device.description = target->hardware;
    device.processors = target->processors;
    device.shared_bytes = target->shared_bytes;
  }
  return device;
}

std::string entry_for(std::initializer_list<std::string_view> parts) {
  return formatted("{}/{}", bundle::kernels_path, digest(parts));
}

Path bundled_file(const std::string& entry, std::string_view what) {
  if (!running_bundle()->files.contains(entry)) throw not_bundled(what);
  return running_folder() / entry;
}

std::vector<std::string> bundled_entries(const std::string& start) {
  const auto& files = running_bundle()->files;
  std::vector<std::string> entries;
  for (auto at = files.lower_bound(start); at != files.end() && at->first.starts_with(start); ++at)
    entries.push_back(at->first);
  return entries;
}

std::string through_bundle(std::initializer_list<std::string_view> parts, std::string_view what,
                           const std::function<std::string()>& make) {
  if (running_bundle() != nullptr) return read_file(bundled_file(entry_for(parts), what));
  std::string made = make();
  if (!bundle_draft().empty()) update_file(bundle_draft() / entry_for(parts), made);
  return made;
}

Error not_bundled(std::string_view what) {
  return system_error(
      "this bundle does not have {}, and a bundle compiles nothing: it holds only the kernels, "
      "constants and options that it was built with",
      what);
}

}  // namespace iron::runtime
