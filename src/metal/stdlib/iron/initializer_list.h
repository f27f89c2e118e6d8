// The type of a list in braces. The front end has clang look for it in `metal` instead of `std`.
#pragma once

#include "scalars.h"

namespace metal {

template <class T>
class initializer_list {
 public:
  using value_type = T;

  constexpr initializer_list() = default;

  constexpr const T* begin() const { return begin_; }
  constexpr const T* end() const { return begin_ + size_; }
  constexpr size_t size() const { return size_; }

 private:
  const T* begin_ = nullptr;
  size_t size_ = 0;
};

}  // namespace metal
