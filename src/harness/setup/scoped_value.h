#pragma once

#include <utility>

namespace iron::runner {

/// Gives a variable another value until the end of a scope
template <class Type>
class ScopedValue {
 public:
  ScopedValue(Type& variable, Type value)
      : variable_(&variable), before_(std::exchange(variable, std::move(value))) {}
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;
  ~ScopedValue() { *variable_ = before_; }

 private:
  Type* variable_;
  Type before_;
};

}  // namespace iron::runner
