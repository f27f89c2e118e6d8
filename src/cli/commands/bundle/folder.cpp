#include "cli/commands/bundle/folder.h"

#include <optional>

#include "support/errors.h"

namespace iron::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* lock_name = ".iron-bundle.lock";

// Returns nothing for a folder that is absent or empty. Making a bundle starts with its manifest,
// so a build that was killed has left one, or only the lock and a draft of it.
std::optional<bundle::Manifest> existing_bundle(const Path& folder) {
  if (!fs::exists(folder)) return std::nullopt;
  if (!fs::is_directory(folder))
    throw usage_error("--bundle takes a folder, and {} is a file", folder.string());
  std::string stranger;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name != lock_name && !name.starts_with(bundle::manifest_path)) stranger = name;
  }
  if (!fs::exists(folder / bundle::manifest_path)) {
    if (stranger.empty()) return std::nullopt;
    throw usage_error("{} holds '{}', and is not a bundle: name a new or an empty folder",
                      folder.string(), stranger);
  }
  try {
    return bundle::read_manifest(folder);
  } catch (const Error& error) {
    throw usage_error("delete {} first, or name another folder: {}", folder.string(), error.what());
  }
}

Descriptor lock(const Path& folder) {
  check_bundle_folder(folder);
  return lock_file(folder / lock_name, [] {});
}

// A draft has links in place of copies.
void list_files(const Path& draft, bundle::Manifest& manifest) {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(draft)) {
    const std::string path = entry.path().lexically_relative(draft);
    const bool is_whole = entry.is_regular_file() && !path.ends_with(".tmp");
    if (is_whole && path != bundle::manifest_path)
      manifest.files[path] = bundle::contents_of(read_file(entry));
  }
}

void copy_file(const Path& draft, const Path& folder, const std::string& path) {
  write_file(folder / path, read_file(draft / path));
  if ((fs::status(draft / path).permissions() & fs::perms::owner_exec) == fs::perms::none) return;
  fs::permissions(folder / path,
                  fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec,
                  fs::perm_options::add);
}

void remove_file(const Path& folder, const Path& path) {
  std::error_code not_empty;
  fs::remove(folder / path);
  for (Path above = path.parent_path(); !above.empty(); above = above.parent_path()) {
    if (!fs::is_directory(fs::symlink_status(folder / above))) break;
    fs::remove(folder / above, not_empty);
  }
}

// Only files that the old manifest lists are removed. Until the end, the manifest lists both sets.
void replace(const Path& folder, const Path& draft, bundle::Manifest manifest,
             const bundle::Manifest& old) {
  for (const auto& [path, contents] : manifest.files) {
    if (old.files.contains(path) || path.starts_with(bundle::kernels_path)) continue;
    if (fs::exists(fs::symlink_status(folder / path)))
      throw usage_error("{} is in the way, and is not the bundle's", (folder / path).string());
  }
  bundle::Manifest unfinished = manifest;
  unfinished.files.insert(old.files.begin(), old.files.end());
  bundle::write_manifest(folder, unfinished);
  for (const auto& [path, contents] : old.files) {
    if (!manifest.files.contains(path)) remove_file(folder, path);
  }
  for (const auto& [path, contents] : manifest.files) copy_file(draft, folder, path);
  manifest.is_complete = true;
  bundle::write_manifest(folder, manifest);
}

void add_target(const Path& folder, bundle::Manifest& manifest, const bundle::Target& target) {
  const bundle::Target* known = manifest.find(target.device);
  if (known == nullptr) return manifest.targets.push_back(target);
  if (known->capability != target.capability) {
    throw usage_error("the bundle in {} is for sm_{}, and this kernel is for sm_{}",
                      folder.string(), known->capability, target.capability);
  }
  if (known->features != target.features) {
    throw usage_error("the bundle in {} is for another processor: {}, and not {}", folder.string(),
                      known->hardware, target.hardware);
  }
}

}  // namespace

void check_bundle_folder(const Path& folder) { existing_bundle(folder); }

void replace_bundle(const Path& folder, const Path& draft, bundle::Manifest manifest) {
  list_files(draft, manifest);
  const Descriptor held = lock(folder);
  replace(folder, draft, std::move(manifest), existing_bundle(folder).value_or(bundle::Manifest()));
}

void extend_bundle(const Path& folder, const Path& draft, bundle::Manifest manifest) {
  list_files(draft, manifest);
  const Descriptor held = lock(folder);
  bundle::Manifest whole = existing_bundle(folder).value_or(bundle::Manifest());
  if (!whole.is_complete) return replace(folder, draft, std::move(manifest), whole);

  // A project's runner launches a Metal kernel as the stock one does.
  for (const auto& [path, contents] : manifest.files) {
    if (!path.starts_with(bundle::libraries_path) || path == bundle::runner_path) continue;
    if (const auto own = whole.files.find(path);
        own == whole.files.end() || own->second != contents) {
      throw usage_error(
          "the bundle in {} was made by another build of Iron: delete it, or name another folder",
          folder.string());
    }
  }
  for (const bundle::Target& target : manifest.targets) add_target(folder, whole, target);
  for (const auto& [path, contents] : manifest.files) {
    if (!path.starts_with(bundle::kernels_path)) continue;
    copy_file(draft, folder, path);
    whole.files[path] = contents;
  }
  bundle::write_manifest(folder, whole);
}

}  // namespace iron::cli
