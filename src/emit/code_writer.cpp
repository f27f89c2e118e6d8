#include "emit/code_writer.h"

#include <algorithm>

namespace iron::emit {

void CodeWriter::add(const std::string& content) {
  if (!content.empty()) text_.append(2 * depth_, ' ');
  text_ += content + '\n';
  next_.line += 1 + static_cast<unsigned>(std::ranges::count(content, '\n'));
}

void CodeWriter::close(std::string_view rest) {
  --depth_;
  line("}}{}", rest);
}

void CodeWriter::reopen(std::string_view keyword) {
  close(formatted(" {} {{", keyword));
  ++depth_;
}

void CodeWriter::locate(SourceLine source) {
  const bool same_file = std::string_view(source.file) == next_.file;
  if (source.line == 0 || (same_file && source.line == next_.line)) return;
  text_ +=
      formatted("#line {}{}\n", source.line, same_file ? "" : " " + c_string_literal(source.file));
  next_ = source;
}

std::unordered_set<std::string> identifiers_in(std::string_view source) {
  const auto in_word = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
  };
  std::unordered_set<std::string> identifiers;
  for (std::size_t at = 0; at < source.size();) {
    const std::size_t start = at++;
    if (in_word(source[start])) {
      while (at < source.size() && in_word(source[at])) ++at;
      identifiers.emplace(source.substr(start, at - start));
    } else if (source[start] == '"') {
      while (at < source.size() && source[at] != '"') at += source[at] == '\\' ? 2U : 1U;
      ++at;
    } else if (source.substr(start).starts_with("//")) {
      at = source.find('\n', at);
    }
  }
  return identifiers;
}

}  // namespace iron::emit
