// Loads and stores a texture's texels, whose format is known only when the kernel runs.
#pragma once

#include "../limits.h"
#include "../normalized.h"
#include "../vector.h"

namespace __iron {

inline ulong texel_index(__iron_texture texture, uint3 place) {
  return (ulong(place.z) * texture.height + place.y) * texture.width + place.x;
}

template <class T>
struct texels {
  // Holds any channel's value.
  using wide = conditional_t<has_floats<T>, float, long>;

  static vector<wide[4]> load(__iron_texture texture, uint3 place) {
    vector<wide[4]> texel = blank(texture);
    with_channels(texture, place, [&](auto* channels) {
      texel.x = decode(channels[0]);
      if (texture.channels > 1) texel.y = decode(channels[1]);
      if (texture.channels > 2) texel.z = decode(channels[2]), texel.w = decode(channels[3]);
    });
    return texel;
  }

  static void store(__iron_texture texture, uint3 place, vector<T[4]> texel) {
    with_channels(texture, place, [&](auto* channels) {
      using Stored = plain_t<__remove_pointer(decltype(channels))>;
      channels[0] = encode<Stored>(texel.x);
      if (texture.channels > 1) channels[1] = encode<Stored>(texel.y);
      if (texture.channels > 2) {
        channels[2] = encode<Stored>(texel.z);
        channels[3] = encode<Stored>(texel.w);
      }
    });
  }

  // Zero in the channels that the texture has. Missing ones read as opaque black.
  static vector<wide[4]> blank(__iron_texture texture) { return {0, 0, 0, texture.channels < 4}; }

 private:
  template <class Stored>
  static constexpr bool is_normalized = has_floats<T> && has_integers<Stored> && sizeof(Stored) < 4;

  template <class Stored>
  static wide decode(Stored value) {
    if constexpr (is_normalized<Stored>) {
      return from_normalized(value, integer_limits<Stored>::max());
    } else {
      return wide(value);
    }
  }

  template <class Stored>
  static Stored encode(wide value) {
    if constexpr (has_floats<Stored>) {
      return Stored(value);
    } else if constexpr (is_normalized<Stored>) {
      return to_normalized(value, integer_limits<Stored>::max(), __is_signed(Stored));
    } else {
      const Stored low = integer_limits<Stored>::min(), high = integer_limits<Stored>::max();
      return value <= wide(low) ? low : value >= wide(high) ? high : Stored(value);
    }
  }

  template <class Stored>
  using pointer = __attribute__((address_space(1))) Stored*;

  // Calls `f` with a pointer to the texel's first channel, of the type that is stored.
  template <class F>
  static void with_channels(__iron_texture texture, uint3 place, F f) {
    const ulong first = texel_index(texture, place) * texture.channels;
    switch (texture.type) {
      case __iron_f32: return f(pointer<float>(texture.texels) + first);
      case __iron_f16: return f(pointer<half>(texture.texels) + first);
      case __iron_bf16: return f(pointer<bfloat>(texture.texels) + first);
      case __iron_i8: return f(pointer<char>(texture.texels) + first);
      case __iron_u8: return f(pointer<uchar>(texture.texels) + first);
      case __iron_i16: return f(pointer<short>(texture.texels) + first);
      case __iron_u16: return f(pointer<ushort>(texture.texels) + first);
      case __iron_i32: return f(pointer<int>(texture.texels) + first);
      case __iron_u32: return f(pointer<uint>(texture.texels) + first);
    }
  }
};

}  // namespace __iron
