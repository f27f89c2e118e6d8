#include "runtime/bundle/manifest.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

#include "support/errors.h"
#include "support/hash.h"
#include "support/user_files.h"

namespace iron::bundle {
namespace {

using Json = nlohmann::json;

constexpr std::uint64_t format_version = 1;
constexpr std::size_t max_manifest_mib = 64;

Error damaged(const Path& folder, std::string_view problem) {
  return system_error("the bundle in {} is damaged: {}. Copy or build it again.", folder.string(),
                      problem);
}

// Building over a bundle deletes the files that it lists.
bool stays_inside(const Path& path) {
  return path.is_relative() && path.has_filename() &&
         std::ranges::none_of(path, [](const Path& part) { return part == ".."; });
}

// The library would take a fraction, or a number out of range, and cast it.
template <class Count>
Count count_in(const Json& object, const char* name) {
  const Json& given = object.at(name);
  if (!given.is_number_unsigned() || !std::in_range<Count>(given.get<std::uint64_t>()))
    throw std::range_error(formatted("its '{}' is not a count", name));
  return given.get<Count>();
}

Manifest manifest_from(const Json& document) {
  Manifest manifest{document.at("complete"), document.at("project"), document.at("filter"),
                    document.at("dtypes")};
  for (const Json& target : document.at("targets")) {
    manifest.targets.push_back({target.at("device"), target.at("hardware"),
                                count_in<unsigned>(target, "processors"),
                                count_in<std::size_t>(target, "shared_bytes"),
                                target.at("compiler"), count_in<int>(target, "capability"),
                                count_in<int>(target, "driver"), target.at("features")});
  }
  for (const auto& [path, file] : document.at("files").items())
    manifest.files[path] = {count_in<std::uint64_t>(file, "bytes"), file.at("digest")};
  return manifest;
}

}  // namespace

const Target* Manifest::find(std::string_view device) const {
  const auto found = std::ranges::find(targets, device, &Target::device);
  return found == targets.end() ? nullptr : &*found;
}

std::vector<std::string> Manifest::devices() const {
  std::vector<std::string> names;
  for (const Target& target : targets) names.push_back(target.device);
  return names;
}

Manifest read_manifest(const Path& folder) {
  if (!std::filesystem::is_regular_file(folder / manifest_path))
    throw damaged(folder, formatted("{} is missing", manifest_path));
  try {
    const Json document = Json::parse(read_at_most(folder / manifest_path, max_manifest_mib));
    if (const auto version = count_in<std::uint64_t>(document, "version");
        version != format_version) {
      throw usage_error("the bundle in {} has version {}, and this Iron reads version {}",
                        folder.string(), version, format_version);
    }
    Manifest manifest = manifest_from(document);
    if (manifest.targets.empty())
      throw damaged(folder, formatted("{} has no target", manifest_path));
    for (const auto& [path, contents] : manifest.files) {
      if (!stays_inside(path))
        throw damaged(folder, formatted("{} lists '{}', which is outside it", manifest_path, path));
    }
    return manifest;
  } catch (const std::range_error& error) {
    throw damaged(folder, formatted("{}: {}", manifest_path, error.what()));
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    throw damaged(folder, formatted("{}: {}", manifest_path, what.substr(what.find("] ") + 2)));
  }
}

void write_manifest(const Path& folder, const Manifest& manifest) {
  Json document{{"version", format_version},   {"complete", manifest.is_complete},
                {"project", manifest.project}, {"filter", manifest.filter},
                {"dtypes", manifest.dtypes},   {"targets", Json::array()},
                {"files", Json::object()}};
  for (const Target& target : manifest.targets) {
    document["targets"].push_back({{"device", target.device},
                                   {"hardware", target.hardware},
                                   {"processors", target.processors},
                                   {"shared_bytes", target.shared_bytes},
                                   {"compiler", target.compiler},
                                   {"capability", target.capability},
                                   {"driver", target.driver},
                                   {"features", target.features}});
  }
  for (const auto& [path, contents] : manifest.files)
    document["files"][path] = {{"bytes", contents.bytes}, {"digest", contents.digest}};
  save_file(folder / manifest_path, document.dump(1, ' ', false, Json::error_handler_t::replace),
            "\n");
}

Contents contents_of(std::string_view bytes) { return {bytes.size(), digest({bytes})}; }

void verify(const Path& folder, const Manifest& manifest) {
  if (!manifest.is_complete) throw damaged(folder, "its build did not finish");
  for (const auto& [path, expected] : manifest.files) {
    if (!std::filesystem::is_regular_file(folder / path))
      throw damaged(folder, formatted("{} is missing", path));
    const Contents found = contents_of(read_file(folder / path));
    if (found.bytes != expected.bytes) {
      throw damaged(folder,
                    formatted("{} has {} bytes, and not {}", path, found.bytes, expected.bytes));
    }
    if (found != expected) throw damaged(folder, formatted("{} has changed", path));
  }
}

}  // namespace iron::bundle
