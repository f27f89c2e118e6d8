#define FMT_HEADER_ONLY
#include "support/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace iron {
namespace {

// Insertions, deletions, substitutions and swaps of neighbours each count one.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before(b.size() + 1);
  std::vector<std::size_t> previous(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    before.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t substitution = previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({substitution, previous[j] + 1, row[j - 1] + 1});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.emplace_back(text.substr(0, end));
  }
  return parts;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string c_string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\' || (c == '?' && literal.back() == '?')) {  // "??" opens a trigraph.
      literal += {'\\', c};
    } else if (c == '\n') {
      literal += "\\n";
    } else if (byte < 0x20 || byte >= 0x7F) {
      literal += formatted("\\{:03o}", byte);
    } else {
      literal += c;
    }
  }
  return literal + '"';
}

std::string shell_word(std::string_view text) {
  return "'" + replace_all(std::string(text), "'", "'\\''") + "'";
}

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates) {
  std::string hint;
  std::size_t best = std::max<std::size_t>(1, word.size() / 3) + 2;
  for (const std::string& candidate : candidates) {
    // One name that starts the other, as "output" and "out", is as good as a near miss.
    const bool related = word.size() > 1 && candidate.size() > 1 &&
                         (word.starts_with(candidate) || candidate.starts_with(word));
    const std::size_t edits = edit_distance(word.substr(0, 256), candidate);
    const std::size_t distance = related ? std::min<std::size_t>(edits, 2) : edits;
    if (distance < best && distance < std::max(word.size(), candidate.size())) {
      best = distance;
      hint = formatted("; did you mean '{}'?", candidate);
    }
  }
  return hint;
}

std::string counted(std::size_t count, std::string_view one, std::string_view many) {
  if (count == 1) return formatted("1 {}", one);
  return many.empty() ? formatted("{} {}s", count, one) : formatted("{} {}", count, many);
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace iron
