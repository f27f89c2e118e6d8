// The types of texture, and the calls that sample them.
#pragma once

#include "../geometric.h"
#include "sampling.h"
#include "texel_access.h"

namespace __iron {

// `Layer` is a uint for an array texture, and otherwise nothing.
template <__iron_texture_type Type, class T, metal::access Access, class Base, class... Layer>
struct sampled_texture : Base {
  using __position = coordinates_t<float, is_cube(Type) ? 3 : axes_of(Type)>;
  using __offset = coordinates_t<int, axes_of(Type)>;
  using __gradient =
      conditional_t<is_cube(Type), metal::gradientcube,
                    conditional_t<Type == __iron_3d, metal::gradient3d, metal::gradient2d>>;
  using __colour = vector<T[4]>;

  __colour sample(metal::sampler s, __position coord, Layer... layer, __offset offset = 0) const {
    return sample(s, coord, layer..., metal::level(0), offset);
  }

  __colour sample(metal::sampler s, __position coord, Layer... layer, metal::level options,
                  __offset offset = 0) const {
    return __colour(
        with(s, coord, layer...).sample(on_slice(coord), padded_to_3(offset), options.__lod > 0));
  }

  __colour sample(metal::sampler s, __position coord, Layer... layer, metal::bias options,
                  __offset offset = 0) const {
    return sample(s, coord, layer..., metal::level(options.__lod), offset);
  }

  __colour sample(metal::sampler s, __position coord, Layer... layer, metal::min_lod_clamp options,
                  __offset offset = 0) const {
    return sample(s, coord, layer..., metal::level(options.__lod), offset);
  }

  __colour sample(metal::sampler s, __position coord, Layer... layer, __gradient options,
                  __offset offset = 0) const {
    return sample(s, coord, layer..., options, metal::min_lod_clamp(0), offset);
  }

  __colour sample(metal::sampler s, __position coord, Layer... layer, metal::bias options,
                  metal::min_lod_clamp least, __offset offset = 0) const {
    return sample(s, coord, layer..., metal::level(maths::fmax(options.__lod, least.__lod)),
                  offset);
  }

  __colour sample(metal::sampler s, __position coord, Layer... layer, __gradient options,
                  metal::min_lod_clamp least, __offset offset = 0) const {
    const auto stride = [&](float3 step) {
      if constexpr (is_cube(Type)) step = float3((on_cube(coord + step) - on_cube(coord)).xy, 0);
      return metal::length(with(s, coord, layer...).in_texels(step));
    };
    const float lod = maths::log2(maths::fmax(stride(options.__across), stride(options.__down)));
    return sample(s, coord, layer..., metal::level(maths::fmax(lod, least.__lod)), offset);
  }

  __colour gather(metal::sampler s, __position coord, Layer... layer, __offset offset = 0,
                  metal::component c = metal::component::x) const {
    static_assert(axes_of(Type) == 2, "only a 2-D or cube texture has gather");
    return __colour(with(s, coord, layer...).gather(on_slice(coord), padded_to_3(offset), int(c)));
  }

  __colour gather(metal::sampler s, __position coord, Layer... layer, metal::component c) const {
    static_assert(is_cube(Type), "gather takes an offset before the component");
    return gather(s, coord, layer..., 0, c);
  }

 private:
  static float3 on_slice(__position coord) {
    if constexpr (is_cube(Type)) return on_cube(coord);
    return padded_to_3(coord);
  }

  // A sampler clamps the layer.
  sampling<T, axes_of(Type), is_cube(Type)> with(metal::sampler s, __position coord,
                                                 uint layer = 0) const {
    static_assert(Access == metal::access::sample, "sampling a texture needs access::sample");
    constexpr uint faces = is_cube(Type) ? 6 : 1;
    const uint last = this->__texture->slices / faces - 1;
    return {*this->__texture, s.__state,
            faces * (layer < last ? layer : last) + (is_cube(Type) ? uint(on_slice(coord).z) : 0)};
  }
};

template <__iron_texture_type Type, class T, metal::access Access, class... Layer>
using texture_t =
    sampled_texture<Type, T, Access,
                    conditional_t<is_cube(Type), texel_access<Type, T, Access, uint, Layer...>,
                                  texel_access<Type, T, Access, Layer...>>,
                    Layer...>;

}  // namespace __iron

namespace metal {

// The front end reads a texture's type from its base's first argument.
#define __IRON_TEXTURE(name, ...)                            \
  template <class T, access Access = access::sample,         \
            memory_coherence = memory_coherence_threadgroup> \
  struct name : __iron::texture_t<__VA_ARGS__> {};

__IRON_TEXTURE(texture1d, __iron_1d, T, Access)
__IRON_TEXTURE(texture1d_array, __iron_1d_array, T, Access, uint)
__IRON_TEXTURE(texture2d, __iron_2d, T, Access)
__IRON_TEXTURE(texture2d_array, __iron_2d_array, T, Access, uint)
__IRON_TEXTURE(texture3d, __iron_3d, T, Access)
__IRON_TEXTURE(texturecube, __iron_cube, T, Access)
__IRON_TEXTURE(texturecube_array, __iron_cube_array, T, Access, uint)

template <class T, access Access = access::read, memory_coherence = memory_coherence_threadgroup>
struct texture_buffer : __iron::texel_access<__iron_buffer, T, Access> {
  static_assert(Access != access::sample, "a texture_buffer cannot be sampled");
};

template <__iron_texture_type Type, class T, access Access, class... Selector>
bool is_null_texture(__iron::texel_access<Type, T, Access, Selector...> texture) {
  return texture.__texture == nullptr || texture.__texture->texels == nullptr;
}

}  // namespace metal
