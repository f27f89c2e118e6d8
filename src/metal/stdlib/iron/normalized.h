// Conversions between floats and the normalised integers of pixels.
#pragma once

#include "float_maths.h"

namespace __iron {

// `most` is the integer that stands for 1.
constexpr float from_normalized(int value, int most) {
  return maths::fmax(float(value) / float(most), -1.0f);
}

// NaN becomes 0.
inline int to_normalized(float value, int most, bool is_signed) {
  const float number = __builtin_isunordered(value, value) ? 0.0f : value;
  const float inside = maths::fmin(maths::fmax(number, is_signed ? -1.0f : 0.0f), 1.0f);
  return int(maths::rint(inside * float(most)));
}

inline float from_srgb(float c) {
  return maths::pick(c <= 0.04045f, c / 12.92f, maths::pow((c + 0.055f) / 1.055f, 2.4f));
}

inline float to_srgb(float c) {
  return maths::pick(c < 0.0031308f, 12.92f * c, 1.055f * maths::pow(c, 1 / 2.4f) - 0.055f);
}

}  // namespace __iron
