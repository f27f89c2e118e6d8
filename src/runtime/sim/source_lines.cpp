#include "runtime/sim/source_lines.h"

#include <algorithm>
#include <cctype>

#include "support/text.h"

namespace iron::device::sim {
namespace {

// Splits at anything that is not a letter, a digit or `joiner`.
std::vector<std::string> words_of(std::string text, char joiner) {
  std::ranges::replace_if(
      text, [&](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0 && c != joiner; },
      ' ');
  std::vector<std::string> words = split(text, ' ');
  std::erase(words, "");
  return words;
}

bool lists(const std::string& line, FindingKind kind) {
  const std::size_t marker = line.find("iron:");
  if (marker == std::string::npos) return false;
  const std::vector<std::string> words = words_of(line.substr(marker), '-');
  return words.size() > 2 && words[1] == "allow" &&
         std::ranges::count(words, to_string(kind)) +
                 std::ranges::count(words, to_string(general_kind(kind))) >
             0;
}

}  // namespace

std::string SourceLines::text_of(const abi::host::Location& location) {
  const auto [file, is_new] = files_.try_emplace(location.file);
  if (is_new) file->second = store_->source_lines(location.file);
  if (location.line == 0 || location.line > file->second.size()) return "";
  std::string text = file->second[location.line - 1];
  std::ranges::replace_if(
      text, [](char c) { return c != '\t' && std::iscntrl(static_cast<unsigned char>(c)) != 0; },
      '?');
  return text;
}

bool SourceLines::allows(const abi::host::Location& location, FindingKind kind) {
  const std::string above = text_of({location.file, location.line - 1});
  const bool is_comment = trim(above).starts_with(location.file.ends_with(".py") ? "#" : "//");
  return lists(text_of(location), kind) || (is_comment && lists(above, kind));
}

std::string SourceLines::identity_of(const abi::host::Location& location,
                                     const abi::host::Location& kernel) {
  const auto text_at = [&](unsigned line) {
    std::string text = text_of({location.file, line});
    std::erase_if(text, [](char c) { return c == ' ' || c == '\t'; });
    return text;
  };
  const std::string text = text_at(location.line);
  unsigned twins = 0;
  const bool is_in_kernel = kernel.file == location.file && kernel.line <= location.line;
  for (unsigned line = is_in_kernel ? kernel.line : 1; line < location.line; ++line)
    twins += text.empty() || text_at(line) == text ? 1U : 0U;
  return formatted("{} {} {}", Path(location.file).filename().string(), twins, text);
}

std::string SourceLines::name_declared_at(const abi::host::Location& location,
                                          const std::string& name) {
  const std::vector<std::string> words = words_of(text_of(location), '_');
  for (std::string shorter = name; !shorter.empty(); shorter.pop_back()) {
    if (std::ranges::find(words, shorter) != words.end()) return shorter;
    if (std::isdigit(static_cast<unsigned char>(shorter.back())) == 0) break;
  }
  return name;
}

}  // namespace iron::device::sim
