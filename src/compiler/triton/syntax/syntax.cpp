#include "compiler/triton/syntax/syntax.h"

#include <algorithm>

#include "support/errors.h"
#include "support/parse.h"

namespace iron::triton {
namespace {

std::uint32_t natural_in(const Operation& op, std::string_view attribute, std::string_view text) {
  const auto number = parse_natural(trim(text));
  if (!number || *number > 0x7FFFFFFF) throw op.error(formatted("has no valid {}", attribute));
  return static_cast<std::uint32_t>(*number);
}

}  // namespace

Error Operation::error(std::string_view problem) const {
  return error_at(line, "{} {}", name, problem);
}

const Type& Operation::type(std::size_t place) const {
  if (place >= types.size()) throw error("lacks a type");
  if (!types[place].unsupported.empty())
    throw error(
        formatted("has the type {}, which Iron does not support", types[place].unsupported));
  return types[place];
}

const Type& Operation::last_type() const { return type(types.size() - 1); }

const std::string& Operation::word(std::size_t place) const {
  if (place >= words.size()) throw error("lacks a keyword or a literal");
  return words[place];
}

const Region& Operation::region(std::size_t place) const {
  if (place >= regions.size()) throw error("lacks a region");
  return regions[place];
}

// As in `1 : i32`.
std::uint32_t Operation::natural(std::string_view key) const {
  const std::string_view text = attribute(key);
  return natural_in(*this, key, text.substr(0, text.find(':')));
}

// As in `array<i32: 1, 0>`.
std::vector<std::uint32_t> Operation::naturals(std::string_view key) const {
  const std::string_view text = attribute(key);
  const std::size_t first = text.find(':');
  std::vector<std::uint32_t> numbers;
  if (first == std::string_view::npos || !text.ends_with('>')) return numbers;
  for (const std::string& item : split(text.substr(first + 1, text.size() - first - 2), ','))
    numbers.push_back(natural_in(*this, key, item));
  return numbers;
}

std::string_view Operation::attribute(std::string_view key) const {
  const auto found = attributes.find(key);
  return found == attributes.end() ? std::string_view() : found->second;
}

bool Operation::has_word(std::string_view wanted) const {
  return std::ranges::count(words, wanted) > 0;
}

const Operation& Module::callee(const Operation& call) const {
  const auto found = std::ranges::find(functions, call.symbol, &Operation::symbol);
  if (found == functions.end())
    throw call.error(formatted("names {}, which is not defined", call.symbol));
  return *found;
}

const Operation& Module::kernel() const {
  const auto is_public = [](const Operation& function) { return !function.has_word("private"); };
  const auto count = std::ranges::count_if(functions, is_public);
  if (count != 1)
    throw usage_error("a module of TTIR needs one public function, and has {}", count);
  return *std::ranges::find_if(functions, is_public);
}

}  // namespace iron::triton
