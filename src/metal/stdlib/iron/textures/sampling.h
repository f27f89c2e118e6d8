// Addressing and filtering: from a sampler and a position to a colour.
#pragma once

#include "../vector_operators.h"
#include "sampler.h"
#include "texels.h"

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

// Returns the position from 0 to 1 on the face that a direction points at, and that face.
inline float3 on_cube(float3 direction) {
  const float x = direction.x, y = direction.y, z = direction.z;
  const float longest = maths::fmax3(maths::fabs(x), maths::fabs(y), maths::fabs(z));
  const float3 found = maths::fabs(z) == longest   ? float3(z < 0 ? -x : x, -y, 4 + (z < 0))
                       : maths::fabs(y) == longest ? float3(x, y < 0 ? -z : z, 2 + (y < 0))
                                                   : float3(x < 0 ? z : -z, -y, x < 0);
  return float3(found.xy / (2 * longest) + 0.5f, found.z);
}

inline float3 direction_to(float2 position, uint face) {
  const float s = 2 * position.x - 1, t = 2 * position.y - 1, side = face % 2 ? -1 : 1;
  return face < 2   ? float3(side, -t, -side * s)
         : face < 4 ? float3(s, side, side * t)
                    : float3(side * s, -t, side);
}

// `Axes` are those that are filtered.
template <class T, int Axes, bool IsCube>
struct sampling {
  using wide = typename texels<T>::wide;
  using colour = vector<wide[4]>;

  __iron_texture texture;
  __iron_sampler sampler;
  uint slice;  // A layer, or the face of one

  float3 in_texels(float3 position) const {
    return sampler.pixel_coordinates
               ? position
               : position * float3(texture.width, texture.height, Axes == 3 ? texture.slices : 0);
  }

  // Integers are never blended.
  colour sample(float3 position, int3 offset, bool minifies) const {
    const bool linear =
        has_floats<T> && (minifies ? sampler.linear_minification : sampler.linear_magnification);
    const float3 place = in_texels(position) - (linear ? 0.5f : 0.0f);
    const int3 corner = floored(place);
    const float3 far = linear ? place - float3(corner) : float3(0), near = 1 - far;

    // A loop, since each fetch holds the code for every format. Minus zero adds nothing, even to
    // itself.
    colour sum = -0.0f;
    for (int i = 0; i < 1 << Axes; ++i) {
      float weight = i & 1 ? far.x : near.x;
      if (Axes > 1) weight *= i & 2 ? far.y : near.y;
      if (Axes > 2) weight *= i & 4 ? far.z : near.z;
      if (weight != 0) sum += fetch(corner + offset + int3(i & 1, i >> 1 & 1, i >> 2)) * weight;
    }
    return sum;
  }

  // Anticlockwise from the lower left.
  colour gather(float3 position, int3 offset, int channel) const {
    const int3 corner = floored(in_texels(position) - 0.5f) + offset;
    colour gathered = 0;
    for (int i = 0; i < 4; ++i)
      gathered[i] = fetch(corner + int3(i == 1 || i == 2, i < 2, 0))[channel];
    return gathered;
  }

 private:
  // Far enough inside an int's range that adding an offset cannot overflow.
  static int3 floored(float3 place) {
    return each<int3>(
        [](float x) { return maths::fmin(maths::fmax(maths::floor(x), -0x1p30f), 0x1p30f); },
        place);
  }

  // Past the edge of a face lies the next face, whatever the sampler says.
  uint3 across_edges(int3 place) const {
    const float side = texture.width;
    const float3 found = on_cube(direction_to((float2(place.xy) + 0.5f) / side, slice % 6));
    const int3 texel = floored(found * side);
    return uint3(addressed(texel.x, texture.width, 0), addressed(texel.y, texture.width, 0),
                 slice / 6 * 6 + uint(found.z));
  }

  colour fetch(int3 place) const {
    if constexpr (IsCube) return texels<T>::load(texture, across_edges(place));
    const int x = addressed(place.x, texture.width, sampler.s_address);
    const int y = Axes > 1 ? addressed(place.y, texture.height, sampler.t_address) : 0;
    const int z = Axes > 2 ? addressed(place.z, texture.slices, sampler.r_address) : slice;
    if ((x | y | z) >= 0) return texels<T>::load(texture, uint3(x, y, z));

    const auto mode = metal::address(x < 0   ? sampler.s_address
                                     : y < 0 ? sampler.t_address
                                             : sampler.r_address);
    const auto border = metal::border_color(sampler.border);
    if (mode == metal::address::clamp_to_zero || border == metal::border_color::transparent_black) {
      return texels<T>::blank(texture);
    }
    const bool white = border == metal::border_color::opaque_white;
    return {white, white && texture.channels > 1, white && texture.channels > 2, 1};
  }
};

}  // namespace __iron
