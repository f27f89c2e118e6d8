// Samplers, and the options of a sample.
#pragma once

#include "../builtins.h"
#include "../vector.h"

namespace metal {

enum class coord { normalized, pixel };

enum class filter { nearest, linear };
enum class mag_filter { nearest, linear };
enum class min_filter { nearest, linear };
enum class mip_filter { none, nearest, linear };

enum class address { clamp_to_edge, repeat, mirrored_repeat, clamp_to_zero, clamp_to_border };
enum class s_address { clamp_to_edge, repeat, mirrored_repeat, clamp_to_zero, clamp_to_border };
enum class t_address { clamp_to_edge, repeat, mirrored_repeat, clamp_to_zero, clamp_to_border };
enum class r_address { clamp_to_edge, repeat, mirrored_repeat, clamp_to_zero, clamp_to_border };

enum class border_color { transparent_black, opaque_black, opaque_white };

enum class compare_func {
  none,
  less,
  less_equal,
  greater,
  greater_equal,
  equal,
  not_equal,
  always,
  never
};

enum class reduction {
  weighted_average,
  minimum __attribute__((unavailable("Iron does not support minimum filtering"))),
  maximum __attribute__((unavailable("Iron does not support maximum filtering"))),
};

struct max_anisotropy {
  constexpr max_anisotropy(int) {}
};

struct lod_clamp {
  constexpr lod_clamp(float, float) {}
};

struct sampler {
  __iron_sampler __state = {};

  constexpr sampler() = default;

  template <class First, class... Rest>
  constexpr explicit sampler(First first, Rest... rest) {
    set(first), (set(rest), ...);
  }

 private:
  constexpr void set(coord value) { __state.pixel_coordinates = uchar(value); }
  constexpr void set(mag_filter value) { __state.linear_magnification = uchar(value); }
  constexpr void set(min_filter value) { __state.linear_minification = uchar(value); }
  constexpr void set(filter value) { set(mag_filter(value)), set(min_filter(value)); }
  constexpr void set(s_address value) { __state.s_address = uchar(value); }
  constexpr void set(t_address value) { __state.t_address = uchar(value); }
  constexpr void set(r_address value) { __state.r_address = uchar(value); }
  constexpr void set(address value) {
    set(s_address(value)), set(t_address(value)), set(r_address(value));
  }
  constexpr void set(border_color value) { __state.border = uchar(value); }

  // These have no use in a colour texture of one level.
  constexpr void set(mip_filter) {}
  constexpr void set(compare_func) {}
  constexpr void set(reduction) {}
  constexpr void set(max_anisotropy) {}
  constexpr void set(lod_clamp) {}
};

// With one level, the level of detail only chooses between the two filters.
struct level {
  float __lod;
  constexpr explicit level(float lod) : __lod(lod) {}
};

struct bias {
  float __lod;
  constexpr explicit bias(float value) : __lod(value) {}
};

struct min_lod_clamp {
  float __lod;
  constexpr explicit min_lod_clamp(float lod) : __lod(lod) {}
};

struct gradient2d {
  float3 __across, __down;
  constexpr gradient2d(float2 dPdx, float2 dPdy) : __across(dPdx, 0), __down(dPdy, 0) {}
};

struct gradient3d {
  float3 __across, __down;
  constexpr gradient3d(float3 dPdx, float3 dPdy) : __across(dPdx), __down(dPdy) {}
};

struct gradientcube : gradient3d {
  using gradient3d::gradient3d;
};

enum class component { x, y, z, w };

}  // namespace metal
