// Arrays of a fixed size, and views of them.
#pragma once

#include "scalars.h"

namespace metal {

template <class T, size_t N>
struct array {
  using value_type = T;
  using size_type = size_t;
  using difference_type = ptrdiff_t;

  T __elements[N ? N : 1];

  constexpr T& operator[](size_t i) { return __elements[i]; }
  constexpr const T& operator[](size_t i) const { return __elements[i]; }

  constexpr T& front() { return __elements[0]; }
  constexpr const T& front() const { return __elements[0]; }
  constexpr T& back() { return __elements[N - 1]; }
  constexpr const T& back() const { return __elements[N - 1]; }

  constexpr T* data() { return __elements; }
  constexpr const T* data() const { return __elements; }
  constexpr T* begin() { return __elements; }
  constexpr const T* begin() const { return __elements; }
  constexpr T* end() { return __elements + N; }
  constexpr const T* end() const { return __elements + N; }

  static constexpr size_t size() { return N; }
  static constexpr size_t max_size() { return N; }
  static constexpr bool empty() { return N == 0; }
};

template <class T>
class array_ref {
 public:
  constexpr array_ref() = default;
  constexpr array_ref(const T* data, size_t size) : data_(data), size_(size) {}
  template <size_t N>
  constexpr array_ref(const T (&elements)[N]) : data_(elements), size_(N) {}
  template <size_t N>
  constexpr array_ref(const array<T, N>& elements) : data_(elements.data()), size_(N) {}

  constexpr const T& operator[](size_t i) const { return data_[i]; }
  constexpr const T* data() const { return data_; }
  constexpr const T* begin() const { return data_; }
  constexpr const T* end() const { return data_ + size_; }
  constexpr size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }

 private:
  const T* data_ = nullptr;
  size_t size_ = 0;
};

template <class T>
constexpr array_ref<T> make_array_ref(const T* data, size_t size) {
  return {data, size};
}

template <class T, size_t N>
constexpr array_ref<T> make_array_ref(const T (&elements)[N]) {
  return elements;
}

}  // namespace metal
