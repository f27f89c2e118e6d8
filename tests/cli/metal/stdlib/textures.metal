#include <metal_stdlib>
using namespace metal;

kernel void copy(texture2d<TEXEL, access::read> source, texture2d<TEXEL, access::write> target,
                 device TEXEL* seen, ushort2 place [[thread_position_in_grid]]) {
  const vec<TEXEL, 4> texel = source.read(place);
  for (int c = 0; c < 4; ++c) seen[(place.y * source.get_width() + place.x) * 4 + c] = texel[c];
  target.write(texel.bgra * 2, uint2(place.x, target.get_height() - 1 - place.y));
}

constexpr sampler in_pixels(coord::pixel, filter::linear, address::clamp_to_zero);

kernel void sample(texture2d<float> image, sampler given, device const float2* places,
                   device float4* out, uint i [[thread_position_in_grid]]) {
  constexpr sampler plain;
  constexpr sampler tiled(filter::linear, s_address::repeat, t_address::mirrored_repeat);
  constexpr sampler framed(address::clamp_to_border, border_color::opaque_white);
  constexpr sampler when_small(min_filter::linear);
  const float2 place = places[i], size(image.get_width(), image.get_height());
  out += 9 * i;
  out[0] = image.sample(plain, place);
  out[1] = image.sample(tiled, place);
  out[2] = image.sample(framed, place);
  out[3] = image.sample(in_pixels, place * size);
  out[4] = image.sample(given, place, int2(1, -2));
  out[5] = image.sample(when_small, place, level(0));
  out[6] = image.sample(when_small, place, level(1));
  out[7] = image.sample(when_small, place, gradient2d(float2(0.5, 0), 0));
  out[8] = image.gather(plain, place, 0, component::y);
}
