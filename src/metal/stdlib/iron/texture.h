// 2-D textures.
#pragma once

#include "geometric.h"
#include "sampling.h"

namespace metal {

enum class access { sample, read, write, read_write };
enum memory_coherence { memory_coherence_threadgroup, memory_coherence_device };

#define __IRON_REFUSED_MEMBER(name, feature) \
  template <class... A>                      \
  vec<T, 4> name(A...) const __attribute__((unavailable("Iron does not support " feature)));

template <class T, access Access = access::sample, memory_coherence = memory_coherence_threadgroup>
struct texture2d {
  static_assert(__is_same(T, float) || __is_same(T, half) || __is_same(T, int) ||
                    __is_same(T, uint) || __is_same(T, short) || __is_same(T, ushort),
                "Iron supports textures of float, half, int, uint, short and ushort");

  __iron_texture __texture;

  uint get_width(uint lod = 0) const { return reduced(__texture.width, lod); }
  uint get_height(uint lod = 0) const { return reduced(__texture.height, lod); }
  uint get_num_mip_levels() const { return 1; }

  vec<T, 4> read(uint2 coord, uint lod = 0) const {
    static_assert(Access != access::write, "a texture with access::write cannot be read");
    return vec<T, 4>(reaches(coord, lod) ? texels::load(__texture, coord.x, coord.y)
                                         : texels::blank(__texture));
  }

  void write(vec<T, 4> color, uint2 coord, uint lod = 0) const {
    static_assert(Access == access::write || Access == access::read_write,
                  "writing a texture needs access::write or access::read_write");
    if (reaches(coord, lod)) texels::store(__texture, coord.x, coord.y, color);
  }

  // Templates, so that a scalar or a braced list means a uint2.
  template <bool Packed>
  vec<T, 4> read(__iron::vector<ushort[2], Packed> coord, ushort lod = 0) const {
    return read(uint2(coord), lod);
  }

  template <bool Packed>
  void write(vec<T, 4> color, __iron::vector<ushort[2], Packed> coord, ushort lod = 0) const {
    write(color, uint2(coord), lod);
  }

  // A thread always sees its own writes.
  void fence() const {}

  vec<T, 4> sample(sampler s, float2 coord, int2 offset = 0) const {
    return sample(s, coord, level(0), offset);
  }

  vec<T, 4> sample(sampler s, float2 coord, level options, int2 offset = 0) const {
    return vec<T, 4>(with(s).sample(coord, offset, options.__lod > 0));
  }

  vec<T, 4> sample(sampler s, float2 coord, bias options, int2 offset = 0) const {
    return sample(s, coord, level(options.__lod), offset);
  }

  vec<T, 4> sample(sampler s, float2 coord, min_lod_clamp options, int2 offset = 0) const {
    return sample(s, coord, level(options.__lod), offset);
  }

  vec<T, 4> sample(sampler s, float2 coord, gradient2d options, int2 offset = 0) const {
    return sample(s, coord, options, min_lod_clamp(0), offset);
  }

  vec<T, 4> sample(sampler s, float2 coord, bias options, min_lod_clamp least,
                   int2 offset = 0) const {
    return sample(s, coord, level(fmax(options.__lod, least.__lod)), offset);
  }

  vec<T, 4> sample(sampler s, float2 coord, gradient2d options, min_lod_clamp least,
                   int2 offset = 0) const {
    const float stride = fmax(length(with(s).in_texels(options.__across)),
                              length(with(s).in_texels(options.__down)));
    return sample(s, coord, level(fmax(log2(stride), least.__lod)), offset);
  }

  vec<T, 4> gather(sampler s, float2 coord, int2 offset = 0, component c = component::x) const {
    return vec<T, 4>(with(s).gather(coord, offset, int(c)));
  }

  __IRON_REFUSED_MEMBER(atomic_load, "texture atomics")
  __IRON_REFUSED_MEMBER(atomic_store, "texture atomics")
  __IRON_REFUSED_MEMBER(atomic_exchange, "texture atomics")
  __IRON_REFUSED_MEMBER(atomic_compare_exchange_weak, "texture atomics")
  __IRON_REFUSED_MEMBER(atomic_fetch_add, "texture atomics")
  __IRON_REFUSED_MEMBER(atomic_fetch_sub, "texture atomics")
  __IRON_REFUSED_MEMBER(atomic_fetch_and, "texture atomics")
  __IRON_REFUSED_MEMBER(atomic_fetch_or, "texture atomics")
  __IRON_REFUSED_MEMBER(atomic_fetch_xor, "texture atomics")
  __IRON_REFUSED_MEMBER(atomic_fetch_min, "texture atomics")
  __IRON_REFUSED_MEMBER(atomic_fetch_max, "texture atomics")
  __IRON_REFUSED_MEMBER(sparse_read, "sparse textures")
  __IRON_REFUSED_MEMBER(sparse_sample, "sparse textures")
  __IRON_REFUSED_MEMBER(sparse_gather, "sparse textures")

 private:
  using texels = __iron::texels<T>;

  static uint reduced(uint size, uint lod) { return size >> lod > 1 ? size >> lod : 1; }

  bool reaches(uint2 coord, uint lod) const {
    const bool inside = (coord.x < __texture.width) & (coord.y < __texture.height) & (lod == 0);
    if (!inside) __iron_texel_outside(__texture.texels, coord.x, coord.y);
    return inside;
  }

  __iron::sampling<T> with(sampler s) const {
    static_assert(Access == access::sample, "sampling a texture needs access::sample");
    return {__texture, s.__state};
  }
};

template <class T, access Access, memory_coherence Coherence>
bool is_null_texture(texture2d<T, Access, Coherence> texture) {
  return texture.__texture.texels == nullptr;
}

}  // namespace metal
