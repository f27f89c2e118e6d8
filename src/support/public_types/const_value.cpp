#include <iron/const_value.h>

#include <algorithm>

#include "support/errors.h"
#include "support/numbers.h"

namespace iron {

bool ConstValue::fits(DType dtype) const {
  if (is_float(dtype)) return true;
  if (kind_ == Kind::floating) return false;
  if (kind_ == Kind::natural) return integer_ <= highest_integer(dtype);
  return is_signed_integer(dtype) &&
         static_cast<std::int64_t>(integer_) >= sign_extend(dtype, lowest_integer(dtype));
}

std::uint64_t ConstValue::bits(DType dtype) const {
  if (is_float(dtype) || is_floating() || dtype == boolean) return from_double(dtype, to_double());
  return integer_ & all_ones(dtype);
}

double ConstValue::to_double() const {
  if (is_floating()) return real_;
  return iron::to_double(kind_ == Kind::negative ? i64 : u64, integer_);
}

std::string ConstValue::to_string() const {
  if (is_floating()) return formatted("{:#}", real_);
  return number_text(kind_ == Kind::negative ? i64 : u64, integer_);
}

Key::Key(int index) : text_(formatted("{}", index)) {}

Constants::Constants(std::initializer_list<Entry> entries) {
  for (const auto& [name, value] : entries) set(name, value);
}

void Constants::set(std::string_view name, ConstValue value) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.first == name; });
  entries_.emplace_back(name, value);
}

const ConstValue* Constants::find(std::string_view name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::first);
  return found == entries_.end() ? nullptr : &found->second;
}

std::uint64_t Constants::operator[](std::string_view name) const {
  const ConstValue* value = find(name);
  if (value == nullptr) throw usage_error("the constant '{}' is not set", name);
  if (!value->fits(u64)) {
    throw usage_error("the constant '{}' is {}, not an unsigned integer", name, value->to_string());
  }
  return value->bits(u64);
}

}  // namespace iron
