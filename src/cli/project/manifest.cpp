#include "cli/project/manifest.h"

// On some wrong input, such as "[=", toml++ asserts what it would go on to report as an error. With
// NDEBUG it assumes it instead.
#undef NDEBUG
#define TOML_ASSERT(condition) static_assert(true)

#include <iron/measure/protocol.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <sstream>

#include "support/errors.h"
#include "support/parse.h"
#include "support/user_files.h"
#include "support/utf8.h"

namespace iron::cli {
namespace {

constexpr std::size_t max_manifest_mib = 1;
constexpr std::ptrdiff_t max_dots =
    10'000;  // toml++ recurses for each dot of a key, with no limit.
constexpr std::int64_t max_iterations = 100'000'000;

// Takes a value from the file into the manifest, and returns false if it is of the wrong kind.
using Reader = std::function<bool(const toml::node&)>;

struct Setting {
  std::string table;
  std::string key;
  std::string expected;
  Reader read;
};

template <class Type>
Reader exactly(Type& field) {
  return [&field](const toml::node& node) {
    field = node.value_exact<Type>().value_or(Type());
    return node.is<Type>();
  };
}

Setting strings(std::string table, std::string key, std::vector<std::string>& field) {
  return {std::move(table), std::move(key), "an array of strings",
          [&field](const toml::node& node) {
            const toml::array* array = node.as_array();
            return array != nullptr && std::ranges::all_of(*array, [&](const toml::node& item) {
                     return exactly(field.emplace_back())(item);
                   });
          }};
}

Setting count(std::string table, std::string key, std::int64_t least,
              std::optional<std::uint64_t>& field) {
  return {std::move(table), std::move(key),
          formatted("a whole number from {} to {}", least, max_iterations),
          [&field, least](const toml::node& node) {
            const std::int64_t value = node.value_exact<std::int64_t>().value_or(-1);
            field = static_cast<std::uint64_t>(value);
            return value >= least && value <= max_iterations;
          }};
}

// The kind of a policy's value is that of its default. The protocol judges the value itself.
Setting policy(const std::string& key, const std::string& usual, requests::Policies& policies) {
  const bool is_flag = usual == "true" || usual == "false";
  const bool is_number = !is_flag && parse_number(usual);
  const char* expected = is_number ? "a number" : "a string";
  return {"bench", key, is_flag ? "true or false" : expected,
          [=, &policies](const toml::node& node) {
            if (node.is_boolean() != is_flag || node.is_number() != is_number || !node.is_value())
              return false;
            std::string text = node.value_or(std::string());
            if (is_flag) text = formatted("{}", node.value_or(false));
            if (is_number) text = formatted("{}", node.value_or(0.0));
            measure::Protocol().set(key, text);
            policies.emplace_back(key, text);
            return true;
          }};
}

std::vector<Setting> bench_settings(Manifest& manifest) {
  std::vector<Setting> settings{count("bench", "warmup_iters", 0, manifest.warmup_iters),
                                count("bench", "bench_iters", 1, manifest.bench_iters),
                                policy("preset", "default", manifest.policies)};
  for (const auto& [key, usual] : measure::Protocol().settings()) {
    if (key != "warmup_iters") settings.push_back(policy(key, usual, manifest.policies));
  }
  return settings;
}

// `bench_iters` is a floor, so it does not lower what `confirmatory_blocks` asks for.
void settle_policies(Manifest& manifest, const Path& file) {
  requests::Policies& policies = manifest.policies;
  if (manifest.warmup_iters)
    policies.emplace_back("warmup_iters", formatted("{}", *manifest.warmup_iters));
  measure::Protocol protocol;
  protocol.design.confirmatory_blocks = 1;
  for (const auto& [key, value] : policies) {
    if (key != "preset") protocol.set(key, value);
  }
  if (manifest.bench_iters >= protocol.design.confirmatory_blocks)
    policies.emplace_back("bench_iters", formatted("{}", manifest.bench_iters.value_or(1)));
  try {
    protocol.check();
  } catch (const Error& error) {
    throw usage_error("{}: in [bench], {}", file.string(), error.what());
  }
}

std::vector<Setting> settings_of(Manifest& manifest) {
  const Reader tolerance = [&](const toml::node& node) {
    const double value = node.is_number() ? node.value_or(-1.0) : -1;
    manifest.default_tol = value;
    return std::isfinite(value) && value >= 0;
  };
  std::vector<Setting> settings{
      {"project", "name", "a string", exactly(manifest.name)},
      strings("runner", "flags", manifest.flags),
      strings("runner", "link_flags", manifest.link_flags),
      strings("runner", "libraries", manifest.libraries),
      strings("runner", "cmake_args", manifest.cmake_args),
      {"test", "default_tol", "a finite number that is not negative", tolerance},
      count("test", "cases", 1, manifest.cases),
      strings("metal", "include", manifest.metal.include),
      strings("metal", "defines", manifest.metal.defines),
      {"metal", "fast_math", "true or false",
       [&manifest](const toml::node& node) {
         return exactly(manifest.metal.fast_math.emplace())(node);
       }},
      {"metal", "std", "a string", exactly(manifest.metal.standard)},
      strings("metal", "preinclude", manifest.metal.preincludes),
      strings("metal", "link", manifest.metal.links),
      strings("bundle", "files", manifest.bundle_files)};
  const std::vector<Setting> bench = bench_settings(manifest);
  settings.insert(std::ranges::find(settings, "test", &Setting::table), bench.begin(), bench.end());
  return settings;
}

class ManifestReader {
 public:
  ManifestReader(Path file, Manifest& manifest)
      : file_(std::move(file)), settings_(settings_of(manifest)) {}

  void read() const {
    const toml::table document = parse();
    for (const auto& [name, node] : document) {
      const std::string table(name.str());
      if (keys_of(table).empty()) throw unknown(name, "", node.is_table());
      if (!node.is_table())
        throw mistake(name.source(),
                      formatted("'{0}' is a table: write [{0}] on a line of its own", table));
      for (const auto& [key, value] : *node.as_table()) read_setting(table, key, value);
    }
  }

 private:
  Error mistake(const toml::source_region& where, const std::string& message) const {
    return usage_error("{}:{}:{}: {}", file_.string(), where.begin.line, where.begin.column,
                       message);
  }

  toml::table parse() const {
    const std::string text = read_text(file_, max_manifest_mib);
    if (std::ranges::count(text, '.') > max_dots) {
      throw usage_error("{} has more than the limit of {} dots, so its keys may nest too deeply",
                        file_.string(), max_dots);
    }
    try {
      return toml::parse(text);
    } catch (const toml::parse_error& error) {
      const std::vector<std::string> lines = split(text, '\n');
      const std::size_t index = error.source().begin.line - 1;
      const std::string_view quoted =
          index < lines.size() ? first_columns(trim(lines[index]), 120) : "";
      throw mistake(error.source(), formatted("{}\n    {}", error.description(), quoted));
    }
  }

  std::vector<std::string> keys_of(std::string_view table) const {
    std::vector<std::string> keys;
    for (const Setting& setting : settings_) {
      if (setting.table == table) keys.push_back(setting.key);
    }
    return keys;
  }

  Error unknown(const toml::key& key, const std::string& table, bool is_table) const {
    const auto elsewhere = std::ranges::find(settings_, key.str(), &Setting::key);
    if (elsewhere != settings_.end()) {
      return mistake(key.source(),
                     formatted("the key '{}' belongs in [{}]", key.str(), elsewhere->table));
    }
    std::vector<std::string> choices = keys_of(table);
    for (const Setting& setting : table.empty() ? settings_ : std::vector<Setting>()) {
      if (choices.empty() || choices.back() != setting.table) choices.push_back(setting.table);
    }
    std::string hint = suggestion(key.str(), choices);
    if (hint.empty())
      hint = formatted("; the {} are {}", table.empty() ? "tables" : "keys", join(choices));
    return mistake(key.source(),
                   formatted("unknown {} '{}'{}{}", is_table ? "table" : "key", key.str(),
                             table.empty() ? "" : " in [" + table + "]", hint));
  }

  void read_setting(const std::string& table, const toml::key& key, const toml::node& value) const {
    const auto setting = std::ranges::find_if(
        settings_, [&](const Setting& one) { return one.table == table && one.key == key.str(); });
    if (setting == settings_.end()) throw unknown(key, table, value.is_table());
    bool is_read = false;
    try {
      is_read = setting->read(value);
    } catch (const Error& error) {
      throw mistake(value.source(), formatted("in [{}], {}", table, error.what()));
    }
    if (!is_read) {
      throw mistake(value.source(),
                    formatted("'{}' in [{}] must be {}", key.str(), table, setting->expected));
    }
  }

  Path file_;
  std::vector<Setting> settings_;
};

}  // namespace

Path find_manifest(const Path& folder) {
  for (Path above = folder;; above = above.parent_path()) {
    if (std::filesystem::is_regular_file(above / manifest_name)) return above / manifest_name;
    if (above == above.parent_path()) break;
  }
  throw usage_error("there is no {} in {} or any folder above it: `iron init DIR` makes a project",
                    manifest_name, folder.string());
}

Manifest read_manifest(const Path& file) {
  Manifest manifest;
  manifest.root = file.parent_path();
  ManifestReader(file, manifest).read();
  settle_policies(manifest, file);
  if (manifest.name.empty()) manifest.name = manifest.root.filename();
  return manifest;
}

std::vector<Path> data_files(const Manifest& manifest) {
  namespace fs = std::filesystem;
  std::vector<Path> files;
  for (const std::string& name : manifest.bundle_files) {
    const Path path = (manifest.root / name).lexically_normal();
    const Path within = path.lexically_relative(manifest.root);
    if (within.empty() || *within.begin() == ".." || *within.begin() == "." || !fs::exists(path))
      throw usage_error("'files' in [bundle] has '{}', which is not inside the project", name);
    if (!fs::is_directory(path)) {
      files.push_back(path);
      continue;
    }
    for (const fs::directory_entry& entry :
         fs::recursive_directory_iterator(path, fs::directory_options::follow_directory_symlink)) {
      if (entry.is_regular_file()) files.push_back(entry);
    }
  }
  return files;
}

std::string starter_manifest(const std::string& name) {
  std::ostringstream quoted;
  quoted << toml::toml_formatter(toml::value(name), toml::format_flags::allow_unicode_strings);
  const requests::TimingOptions defaults;
  return formatted(
      "[project]\nname = {}\n\n[bench]\nwarmup_iters = {}\nbench_iters = {}\n\n[test]\ndefault_tol = {}\n",
      quoted.str(), defaults.warmup_iters, defaults.bench_iters, requests::default_tolerance);
}

}  // namespace iron::cli
