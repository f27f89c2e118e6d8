#include "runtime/cuda/source_scan.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <span>

#include "abi/source_limits.h"
#include "support/text.h"
#include "support/user_files.h"

namespace iron::device::cuda {
namespace {

using Tokens = std::vector<std::string_view>;

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

std::size_t token_length(std::string_view text) {
  const auto through = [&](std::string_view end) {
    const std::size_t found = text.find(end, 2);
    return found == std::string_view::npos ? text.size() : found + end.size();
  };
  if (text.starts_with("//")) return through("\n");
  if (text.starts_with("/*")) return through("*/");
  std::size_t length = 1;
  if (text[0] == '"' || text[0] == '\'') {
    while (length < text.size() && text[length] != text[0] && text[length] != '\n')
      length += text[length] == '\\' ? 2U : 1U;
    return std::min(length + 1, text.size());
  }
  while (is_word_character(text[0]) && length < text.size() && is_word_character(text[length]))
    ++length;
  return length;
}

// Returns words, literals and single marks, without comments or spaces.
Tokens tokens_of(std::string_view text) {
  Tokens tokens;
  while (!text.empty()) {
    const std::string_view token = text.substr(0, token_length(text));
    text.remove_prefix(token.size());
    if (!trim(token).empty() && !token.starts_with("//") && !token.starts_with("/*"))
      tokens.push_back(token);
  }
  return tokens;
}

// Returns the name in `"name"` or `<name>`, or nothing for a macro.
std::optional<std::string> header_name(std::span<const std::string_view> tokens) {
  if (tokens[0].starts_with('"')) return std::string(tokens[0].substr(1, tokens[0].size() - 2));
  const auto close = std::ranges::find(tokens, ">");
  if (tokens[0] != "<" || close == tokens.end()) return std::nullopt;
  return std::string(tokens[0].end(), close->begin());
}

void add_file(SourceTree& tree, const Path& path, const std::vector<std::string>& folders) {
  std::error_code unknown;
  if (std::ranges::any_of(tree.files, [&](const SourceFile& file) {
        return std::filesystem::equivalent(file.path, path, unknown);
      }))
    return;
  const std::string text = read_at_most(path, abi::max_source_mib);
  tree.files.push_back({path, text});
  std::vector<std::string> searched = folders;
  searched.push_back(path.parent_path());

  const Tokens tokens = tokens_of(text);
  for (std::size_t i = 0; i + 2 < tokens.size(); ++i) {
    const bool is_directive = tokens[i] == "#" && tokens[i + 1].starts_with("include");
    const bool is_question = tokens[i].starts_with("__has_include") && tokens[i + 1] == "(";
    if (!is_directive && !is_question) continue;
    const std::optional<std::string> name = header_name(std::span(tokens).subspan(i + 2));
    tree.is_complete = tree.is_complete && name;
    // Every match is taken, so that the order of the search does not matter.
    for (const Path folder : searched) {
      if (name && std::filesystem::is_regular_file(folder / *name, unknown))
        add_file(tree, folder / *name, folders);
    }
  }
}

// Returns the last word of a declaration that has a type before it, or "".
std::string name_in(const Tokens& declaration) {
  constexpr std::array<std::string_view, 5> qualifiers{"const", "volatile", "__restrict__",
                                                       "__restrict", "__grid_constant__"};
  constexpr std::array<std::string_view, 6> types{"int", "long", "short", "char", "*", "&"};
  Tokens words(declaration.begin(), std::ranges::find(declaration, "="));
  std::erase_if(words, [&](auto word) { return std::ranges::count(qualifiers, word) > 0; });
  const bool is_named = words.size() > 1 && words[words.size() - 2] != ":" &&
                        std::ranges::count(types, words.back()) == 0;
  return is_named ? std::string(words.back()) : "";
}

// Reads from after an opening parenthesis. Returns nothing unless a body follows the list.
std::optional<std::vector<std::string>> names_of_definition(
    std::span<const std::string_view> tokens) {
  std::vector<std::string> names;
  Tokens declaration;
  int depth = 0;
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    const std::string_view token = tokens[i];
    if (depth == 0 && (token == "," || token == ")")) {
      names.push_back(name_in(declaration));
      declaration.clear();
      if (token == ")") return tokens[i + 1] == ";" ? std::nullopt : std::optional(names);
    } else if (token == "(" || token == "<" || token == "[") {
      ++depth;
    } else if (token == ")" || token == ">" || token == "]") {
      --depth;
    } else if (depth == 0) {
      declaration.push_back(token);
    }
  }
  return std::nullopt;
}

}  // namespace

SourceTree read_source_tree(const Path& file, const std::vector<std::string>& folders) {
  SourceTree tree;
  add_file(tree, file, folders);
  return tree;
}

std::vector<std::string> parameter_names(const SourceTree& tree, std::string_view function) {
  const Tokens qualified = tokens_of(function.substr(0, function.find('<')));
  if (qualified.empty()) return {};
  std::vector<std::vector<std::string>> found;
  for (const SourceFile& file : tree.files) {
    const Tokens tokens = tokens_of(file.text);
    bool is_global = false;
    for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
      is_global = tokens[i] == "__global__" || (is_global && tokens[i] != ";" && tokens[i] != "{");
      if (!is_global || tokens[i] != qualified.back() || tokens[i + 1] != "(") continue;
      if (const auto names = names_of_definition(std::span(tokens).subspan(i + 2)))
        found.push_back(*names);
    }
  }
  // Namesakes in other namespaces or `#if` branches must not lend it their names.
  const bool agree =
      std::ranges::all_of(found, [&](const auto& names) { return names == found[0]; });
  return found.empty() || !agree ? std::vector<std::string>() : found[0];
}

}  // namespace iron::device::cuda
