#include "compiler/emit/code_writer.h"

#include <algorithm>
#include <limits>

namespace iron::emit {

namespace {

constexpr std::size_t max_columns = 100;

// Returns the place just past the string literal that opens at `at`.
std::size_t skip_string(std::string_view text, std::size_t at) {
  for (++at; at < text.size() && text[at] != '"';) at += text[at] == '\\' ? 2U : 1U;
  return at + 1;
}

// Breaks a long line after commas, choosing the least nested of those that fit.
std::string wrapped(std::string_view rest, std::size_t indent) {
  std::string lines(indent, ' ');
  for (std::size_t used = indent; used + rest.size() > max_columns; used = indent + 4) {
    std::size_t best = 0;
    int least_depth = std::numeric_limits<int>::max();
    int depth = 0;
    for (std::size_t at = 0; at < rest.size() && (best == 0 || used + at < max_columns);) {
      const char c = rest[at];
      if (c == '\n') return lines + std::string(rest);  // Its author has laid it out.
      depth += (c == '(' ? 1 : 0) - (c == ')' ? 1 : 0);
      at = c == '"' ? skip_string(rest, at) : at + 1;
      if (c != ',' || depth > least_depth) continue;
      best = at;
      least_depth = depth;
    }
    if (best == 0) break;
    lines += std::string(rest.substr(0, best)) + '\n' + std::string(indent + 4, ' ');
    rest = trim(rest.substr(best));
  }
  return lines + std::string(rest);
}

}  // namespace

void CodeWriter::add(const std::string& content) {
  const bool same_file = std::string_view(wanted_.file) == next_.file;
  if (wanted_.line != 0 && (!same_file || wanted_.line != next_.line)) {
    text_ += formatted("#line {}{}\n", wanted_.line,
                       same_file ? "" : " " + c_string_literal(wanted_.file));
    next_ = wanted_;
  }
  wanted_ = {};
  const std::string lines = wrapped(content, 2 * depth_) + '\n';
  text_ += lines;
  next_.line += static_cast<unsigned>(std::ranges::count(lines, '\n'));
}

void CodeWriter::close(std::string_view rest) {
  --depth_;
  line("}}{}", rest);
}

void CodeWriter::reopen(std::string_view keyword) {
  close(formatted(" {} {{", keyword));
  ++depth_;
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
      const bool is_member =
          start > 0 && source[start - 1] == '.' && (start < 2 || source[start - 2] != '.');
      if (!is_member) identifiers.emplace(source.substr(start, at - start));
    } else if (source[start] == '"') {
      at = skip_string(source, start);
    } else if (source.substr(start).starts_with("//")) {
      at = source.find('\n', at);
    }
  }
  return identifiers;
}

}  // namespace iron::emit
