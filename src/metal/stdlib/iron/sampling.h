// Addressing and filtering: from a sampler and a position to a colour.
#pragma once

#include "sampler.h"
#include "texels.h"
#include "vector_operators.h"

namespace __iron {

// The texel that an index stands for, or a negative number for the border.
inline int addressed(int index, int size, uchar mode) {
  const int turn = (index % (2 * size) + 2 * size) % (2 * size);
  switch (metal::address(mode)) {
    case metal::address::clamp_to_edge: return index < 0 ? 0 : index < size ? index : size - 1;
    case metal::address::repeat: return turn % size;
    case metal::address::mirrored_repeat: return turn < size ? turn : 2 * size - 1 - turn;
    default: return index < size ? index : -1;
  }
}

template <class T>
struct sampling {
  using wide = typename texels<T>::wide;
  using colour = vector<wide[4]>;

  __iron_texture texture;
  __iron_sampler sampler;

  float2 in_texels(float2 position) const {
    return sampler.pixel_coordinates ? position : position * float2(texture.width, texture.height);
  }

  // Integers are never blended.
  colour sample(float2 position, int2 offset, bool minifies) const {
    const bool linear =
        has_floats<T> && (minifies ? sampler.linear_minification : sampler.linear_magnification);
    const float2 place = in_texels(position) - (linear ? 0.5f : 0.0f);
    const int2 corner = floored(place);
    const float2 far = linear ? place - float2(corner) : float2(0), near = 1 - far;

    // A loop, since each fetch holds the code for every format. Minus zero adds nothing, even to
    // itself.
    colour sum = -0.0f;
    for (int i = 0; i < 4; ++i) {
      const float weight = (i % 2 ? far.x : near.x) * (i / 2 ? far.y : near.y);
      if (weight != 0) sum += fetch(corner + offset + int2(i % 2, i / 2)) * weight;
    }
    return sum;
  }

  // Anticlockwise from the lower left.
  colour gather(float2 position, int2 offset, int channel) const {
    const int2 corner = floored(in_texels(position) - 0.5f) + offset;
    colour gathered = 0;
    for (int i = 0; i < 4; ++i)
      gathered[i] = fetch(corner + int2(i == 1 || i == 2, i < 2))[channel];
    return gathered;
  }

 private:
  // Far enough inside an int's range that adding an offset cannot overflow.
  static int2 floored(float2 place) {
    return each<int2>(
        [](float x) { return maths::fmin(maths::fmax(maths::floor(x), -0x1p30f), 0x1p30f); },
        place);
  }

  colour fetch(int2 place) const {
    const int x = addressed(place.x, texture.width, sampler.s_address);
    const int y = addressed(place.y, texture.height, sampler.t_address);
    if (x >= 0 && y >= 0) return texels<T>::load(texture, x, y);

    const auto mode = metal::address(x < 0 ? sampler.s_address : sampler.t_address);
    const auto border = metal::border_color(sampler.border);
    if (mode == metal::address::clamp_to_zero || border == metal::border_color::transparent_black) {
      return texels<T>::blank(texture);
    }
    const bool white = border == metal::border_color::opaque_white;
    return {white, white && texture.channels > 1, white && texture.channels > 2, 1};
  }
};

}  // namespace __iron
