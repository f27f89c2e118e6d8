#include "measure/report/labels.h"

#include <algorithm>
#include <cctype>

#include "support/text.h"

namespace iron::report {
namespace {

std::string dotted(std::vector<std::string> parts) {
  std::erase(parts, "");
  return join(parts, " · ");
}

}  // namespace

std::string qualifiers(const events::Subject& subject) {
  return dotted({subject.dtype, subject.shape, subject.device});
}

std::string label(const events::Subject& subject) {
  return dotted({subject.name.empty() ? "unnamed" : subject.name, qualifiers(subject)});
}

std::string quoted_word(const std::string& word) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("-_./=,:+").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  return "'" + replace_all(word, "'", R"('\'')") + "'";
}

std::string command_line(const events::Counterexample& counterexample) {
  std::string line = quoted_word(counterexample.command);
  for (const std::string& argument : counterexample.arguments) line += ' ' + quoted_word(argument);
  return line;
}

}  // namespace iron::report
