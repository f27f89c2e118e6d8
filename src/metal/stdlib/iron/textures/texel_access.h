// What every type of texture has: its size, and reads, writes and atomics by whole coordinates.
#pragma once

#include "texels.h"

namespace metal {

enum class access { sample, read, write, read_write };
enum memory_coherence { memory_coherence_threadgroup, memory_coherence_device };

}  // namespace metal

namespace __iron {

constexpr int axes_of(__iron_texture_type type) {
  return type == __iron_3d ? 3 : type <= __iron_1d_array || type == __iron_buffer ? 1 : 2;
}

constexpr bool is_cube(__iron_texture_type type) {
  return type == __iron_cube || type == __iron_cube_array;
}

template <class T, int Axes>
using coordinates_t = conditional_t<Axes == 1, T, vector<T[Axes]>>;

template <class T>
constexpr vector<element_t<T>[3]> padded_to_3(T v) {
  if constexpr (length_of<T> == 0) return {v, 0, 0};
  if constexpr (length_of<T> == 2) return {v.x, v.y, 0};
  if constexpr (length_of<T> == 3) return v;
}

// Coordinates of uint or of ushort. The constructors are such that a braced list means the former.
template <int Axes>
struct texel_coordinates {
  uint3 value;

  constexpr texel_coordinates(coordinates_t<uint, Axes> given) : value(padded_to_3(given)) {}

  template <class U, bool Packed,
            enable_if_t<__is_same(U, ushort) || (__is_same(U, uint) && Packed), int> = 0>
  constexpr texel_coordinates(vector<U[Axes], Packed> given) : value(padded_to_3(given)) {}

  template <class... U, enable_if_t<Axes != 1 && (sizeof...(U) == Axes || sizeof...(U) == 1) &&
                                        (is_number<U> && ...),
                                    int> = 0>
  constexpr texel_coordinates(U... given) : texel_coordinates(vector<uint[Axes]>(given...)) {}
};

// `Selector` is a uint for a cube's face and one for an array's layer, where there is either.
template <__iron_texture_type Type, class T, metal::access Access, class... Selector>
struct texel_access {
  static_assert(__is_same(T, float) || __is_same(T, half) || __is_same(T, int) ||
                    __is_same(T, uint) || __is_same(T, short) || __is_same(T, ushort),
                "Iron supports textures of float, half, int, uint, short and ushort");

  using __coordinates = texel_coordinates<axes_of(Type)>;
  using __colour = vector<T[4]>;

  const __iron_texture* __texture;

  uint get_width(uint lod = 0) const { return reduced(__texture->width, lod); }

  uint get_height(uint lod = 0) const {
    static_assert(axes_of(Type) > 1, "a texture with one axis has no height");
    return reduced(__texture->height, lod);
  }

  uint get_depth(uint lod = 0) const {
    static_assert(Type == __iron_3d, "only a texture3d has a depth");
    return reduced(__texture->slices, lod);
  }

  uint get_array_size() const {
    static_assert(sizeof...(Selector) > is_cube(Type), "only an array texture has an array size");
    return __texture->slices / (is_cube(Type) ? 6 : 1);
  }

  uint get_num_mip_levels() const { return 1; }

  __colour read(__coordinates coord, Selector... selector, uint lod = 0) const {
    static_assert(Access != metal::access::write, "a texture with access::write cannot be read");
    const uint3 place = place_of(coord, selector...);
    return __colour(reaches(place, lod) ? texels<T>::load(*__texture, place)
                                        : texels<T>::blank(*__texture));
  }

  void write(__colour color, __coordinates coord, Selector... selector, uint lod = 0) const {
    static_assert(Access == metal::access::write || Access == metal::access::read_write,
                  "writing a texture needs access::write or access::read_write");
    const uint3 place = place_of(coord, selector...);
    if (reaches(place, lod)) texels<T>::store(*__texture, place, color);
  }

  // A thread always sees its own writes.
  void fence() const {}

  __colour atomic_load(__coordinates coord, Selector... selector) const {
    return atomically(place_of(coord, selector...),
                      [](auto* texel) { return __atomic_load_n(texel, __ATOMIC_RELAXED); });
  }

  void atomic_store(__coordinates coord, Selector... selector, __colour color) const {
    atomically(place_of(coord, selector...), [=](auto* texel) {
      return __atomic_store_n(texel, color.x, __ATOMIC_RELAXED), T();
    });
  }

  bool atomic_compare_exchange_weak(__coordinates coord, Selector... selector, __colour* expected,
                                    __colour desired) const {
    const T hoped = expected->x;
    *expected = atomically(place_of(coord, selector...), [=](auto* texel) {
      return __sync_val_compare_and_swap(texel, hoped, desired.x);
    });
    return expected->x == hoped;
  }

#define __IRON_TEXEL_UPDATE(name, builtin)                                                       \
  __colour name(__coordinates coord, Selector... selector, __colour operand) const {             \
    return atomically(place_of(coord, selector...),                                              \
                      [=](auto* texel) { return builtin(texel, operand.x, __ATOMIC_RELAXED); }); \
  }

  __IRON_TEXEL_UPDATE(atomic_exchange, __atomic_exchange_n)
  __IRON_TEXEL_UPDATE(atomic_fetch_add, __atomic_fetch_add)
  __IRON_TEXEL_UPDATE(atomic_fetch_sub, __atomic_fetch_sub)
  __IRON_TEXEL_UPDATE(atomic_fetch_and, __atomic_fetch_and)
  __IRON_TEXEL_UPDATE(atomic_fetch_or, __atomic_fetch_or)
  __IRON_TEXEL_UPDATE(atomic_fetch_xor, __atomic_fetch_xor)
  __IRON_TEXEL_UPDATE(atomic_fetch_min, __atomic_fetch_min)
  __IRON_TEXEL_UPDATE(atomic_fetch_max, __atomic_fetch_max)

 private:
  static uint reduced(uint size, uint lod) { return size >> lod > 1 ? size >> lod : 1; }

  static uint3 place_of(__coordinates coord) { return coord.value; }
  static uint3 place_of(__coordinates coord, uint slice) {
    return {coord.value.x, coord.value.y, slice};
  }
  static uint3 place_of(__coordinates coord, uint face, uint layer) {
    return place_of(coord, (face < 6) & (layer < 1 << 28) ? 6 * layer + face : ~0u);
  }

  bool reaches(uint3 place, uint lod) const {
    const bool inside = (place.x < __texture->width) & (place.y < __texture->height) &
                        (place.z < __texture->slices) & (lod == 0);
    if (!inside) __iron_texel_outside(__texture->texels, place.x, place.y, place.z);
    return inside;
  }

  template <class F>
  __colour atomically(uint3 place, F f) const {
    static_assert(Access == metal::access::read_write && has_integers<T> && sizeof(T) == 4,
                  "a texture's atomics need int or uint, and access::read_write");
    if (__texture->channels != 1 || __texture->type < __iron_i32)
      __iron_assertion_failed("an atomic texture has one channel of 32 bits");
    auto* first = (__attribute__((address_space(1))) T*)__texture->texels;
    return {reaches(place, 0) ? f(first + texel_index(*__texture, place)) : T(), 0, 0, 1};
  }
};

}  // namespace __iron
