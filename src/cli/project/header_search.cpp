#include "cli/project/header_search.h"

#include <iron/error.h>
#include <unistd.h>

#include <algorithm>

namespace iron::cli {
namespace {

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

// Returns the text after each `#include`, `#include_next`, `__has_include(` and so on.
std::vector<std::string_view> include_operands(std::string_view text) {
  constexpr std::string_view word = "include";
  constexpr std::string_view next = "_next";
  std::vector<std::string_view> operands;
  for (auto at = text.find(word, 1); at != std::string_view::npos; at = text.find(word, at + 1)) {
    const std::size_t before = text.find_last_not_of(" \t", at - 1);
    if (before == std::string_view::npos ||
        (text[before] != '#' && !text.substr(0, at).ends_with("__has_")))
      continue;
    std::string_view rest = text.substr(at + word.size());
    if (rest.starts_with(next)) rest.remove_prefix(next.size());
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t(\\\r\n"), rest.size()));
    operands.push_back(rest.substr(0, rest.find('\n')));
  }
  return operands;
}

}  // namespace

Path first_missing(const Path& folder, const Path& name) {
  std::string path = folder;
  for (const Path& part : name) {
    if (!exists(path)) break;
    if (part.is_absolute()) {
      path = "/";
    } else {
      path.append(path.ends_with('/') ? "" : "/").append(part.native());
    }
  }
  return path;
}

const HeaderSearch::Mentions& HeaderSearch::mentions_in(const Path& file) {
  const auto [entry, is_new] = mentions_.try_emplace(file);
  Mentions& mentions = entry->second;
  if (!is_new || file.extension() == ".pch") return mentions;
  std::string text;
  try {
    text = read_file(file);
  } catch (const Error&) {
    return mentions;  // It has gone since it was compiled, which the record notices.
  }
  mentions.has_incbin = text.find(".incbin") != std::string::npos;
  for (const std::string_view operand : include_operands(text)) {
    const bool is_quoted = operand.starts_with('"');
    const std::size_t end = operand.find(is_quoted ? '"' : '>', 1);
    if ((is_quoted || operand.starts_with('<')) && end != std::string_view::npos) {
      (is_quoted ? mentions.quoted : mentions.angled).emplace_back(operand.substr(1, end - 1));
    } else {
      mentions.has_computed = true;
    }
  }
  return mentions;
}

const std::vector<std::string>& HeaderSearch::places_of(const std::string& name) {
  const auto [entry, is_new] = places_.try_emplace(name);
  if (is_new) {
    for (const Path& folder : folders_) entry->second.push_back(first_missing(folder, name));
  }
  return entry->second;
}

std::set<std::string> HeaderSearch::places_for(const std::vector<Path>& files) {
  std::set<std::string> places;
  std::set<std::string> names;
  std::set<Path> computing;  // The folders of the files that take a name from a macro.
  for (const Path& file : files) {
    const Mentions& mentions = mentions_in(file);
    for (const std::string& name : mentions.quoted)
      places.insert(first_missing(file.parent_path(), name));
    names.insert(mentions.quoted.begin(), mentions.quoted.end());
    names.insert(mentions.angled.begin(), mentions.angled.end());
    if (mentions.has_computed) computing.insert(file.parent_path());
  }
  // A macro or a flag may have named any header by its path in a folder that is searched.
  for (const Path& folder : folders_) {
    const std::string start = (folder / "").lexically_normal();
    for (std::size_t i = 1; i < files.size(); ++i) {
      if (!files[i].native().starts_with(start)) continue;
      const std::string name = files[i].native().substr(start.size());
      names.insert(name);
      for (const Path& beside : computing) places.insert(first_missing(beside, name));
    }
  }
  for (const std::string& name : names) {
    const std::vector<std::string>& searched = places_of(name);
    places.insert(searched.begin(), searched.end());
  }
  return places;
}

}  // namespace iron::cli
