// Values that all threads share. That is only a hint, so they are ordinary values here.
#pragma once

namespace metal {

template <class T>
using uniform = T;

template <class T>
constexpr T make_uniform(T value) {
  return value;
}

}  // namespace metal
