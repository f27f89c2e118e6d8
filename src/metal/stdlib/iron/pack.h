// Packs vectors of floats into the bit fields of one integer, and unpacks them.
#pragma once

#include "componentwise.h"
#include "normalized.h"

namespace __iron {

enum class encoding { unorm, snorm, srgb };

// The first component is in the lowest bits.
template <encoding Encoding, int... Widths>
struct bit_fields {
  static constexpr bool is_signed = Encoding == encoding::snorm;

  template <class T>
  using unpacked = vector<T[sizeof...(Widths)]>;

  template <class T>
  static uint pack(unpacked<T> v) {
    uint bits = 0;
    int index = 0, offset = 0;
    ((bits |= encode(v[index], index, Widths) << offset, ++index, offset += Widths), ...);
    return bits;
  }

  template <class T>
  static unpacked<T> unpack(uint bits) {
    unpacked<T> v;
    int index = 0;
    ((v[index] = decode(bits, index, Widths), ++index, bits >>= Widths), ...);
    return v;
  }

 private:
  // Alpha is always linear.
  static constexpr bool is_curved(int index) { return Encoding == encoding::srgb && index < 3; }
  static constexpr int most(int width) { return (1 << (width - is_signed)) - 1; }

  static uint encode(float value, int index, int width) {
    const float stored = is_curved(index) ? to_srgb(value) : value;
    return to_normalized(stored, most(width), is_signed) & ((1u << width) - 1);
  }

  static float decode(uint bits, int index, int width) {
    const uint at_top = bits << (32 - width);
    const int field = is_signed ? int(at_top) >> (32 - width) : at_top >> (32 - width);
    const float stored = from_normalized(field, most(width));
    return is_curved(index) ? from_srgb(stored) : stored;
  }
};

}  // namespace __iron

namespace metal {

// Templates only so that their vector types are not made until a kernel calls one.
#define __IRON_PACKING_OF(Real, Bits, packer, unpacker, kind, ...)                             \
  template <class T = Real, class F = __iron::bit_fields<__iron::encoding::kind, __VA_ARGS__>> \
  Bits pack_##Real##_to_##packer(typename F::template unpacked<T> x) {                         \
    return F::template pack<T>(x);                                                             \
  }                                                                                            \
  template <class T = Real, class F = __iron::bit_fields<__iron::encoding::kind, __VA_ARGS__>> \
  auto unpack_##unpacker##_to_##Real(Bits x) {                                                 \
    return F::template unpack<T>(x);                                                           \
  }
#define __IRON_PACKING(...) \
  __IRON_PACKING_OF(float, __VA_ARGS__) __IRON_PACKING_OF(half, __VA_ARGS__)

__IRON_PACKING(uint, unorm4x8, unorm4x8, unorm, 8, 8, 8, 8)
__IRON_PACKING(uint, snorm4x8, snorm4x8, snorm, 8, 8, 8, 8)
__IRON_PACKING(uint, srgb_unorm4x8, unorm4x8_srgb, srgb, 8, 8, 8, 8)
__IRON_PACKING(uint, unorm2x16, unorm2x16, unorm, 16, 16)
__IRON_PACKING(uint, snorm2x16, snorm2x16, snorm, 16, 16)
__IRON_PACKING(uint, unorm10a2, unorm10a2, unorm, 10, 10, 10, 2)
__IRON_PACKING(ushort, unorm565, unorm565, unorm, 5, 6, 5)

}  // namespace metal
