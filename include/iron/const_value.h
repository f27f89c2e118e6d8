#pragma once

#include <iron/dtype.h>

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

namespace iron {

/// A C++ number that has yet to take a dtype
class IRON_API ConstValue {
 public:
  ConstValue() = default;
  template <std::floating_point Float>
  ConstValue(Float value) : kind_(Kind::floating), real_(static_cast<double>(value)) {}
  template <std::signed_integral Integer>
  ConstValue(Integer value)
      : kind_(value < 0 ? Kind::negative : Kind::natural),
        integer_(static_cast<std::uint64_t>(static_cast<std::int64_t>(value))) {}
  template <std::unsigned_integral Integer>
  ConstValue(Integer value) : integer_(value) {}

  /// Whether `dtype` can hold it: a float dtype takes any number, an integer one only its own
  bool fits(DType dtype) const;

  /// Return its bit pattern as `dtype`. Floats round to nearest even, and integers wrap.
  std::uint64_t bits(DType dtype) const;

  bool is_floating() const { return kind_ == Kind::floating; }
  double to_double() const;
  std::string to_string() const;

 private:
  enum class Kind : std::uint8_t { natural, negative, floating };

  Kind kind_ = Kind::natural;
  std::uint64_t integer_ = 0;
  double real_ = 0;
};

/// A kernel parameter, by name or by its index among the tensors and scalars
class IRON_API Key {
 public:
  Key(const char* name) : text_(name) {}
  Key(std::string name) : text_(std::move(name)) {}
  Key(std::string_view name) : text_(name) {}
  Key(int index);

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// Named numbers for a kernel's `Constant` and `Scalar` parameters
class IRON_API Constants {
 public:
  using Entry = std::pair<std::string, ConstValue>;

  Constants() = default;
  Constants(std::initializer_list<Entry> entries);

  /// Add a value, or replace the one with this name
  void set(std::string_view name, ConstValue value);

  /// Return the value with this name, or null
  const ConstValue* find(std::string_view name) const;

  /// Return a value as an unsigned integer, or throw an `Error` if it is missing or is not one
  std::uint64_t operator[](std::string_view name) const;

  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

}  // namespace iron
