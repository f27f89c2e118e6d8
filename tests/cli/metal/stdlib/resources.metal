#include <metal_stdlib>
using namespace metal;

#ifdef TEXTURE
kernel void double_texels(TEXTURE<float, access::read> source, TEXTURE<float, access::write> target,
                          uint3 p [[thread_position_in_grid]]) {
  target.write(2 * source.read(PLACE), PLACE);
}
#endif

kernel void sample_all(texture3d<float> volume, texture2d_array<float> layers, texturecube<float> cube, device float* out) {
  constexpr sampler blend(filter::linear), wrap(r_address::repeat), nearest;
  *out++ = volume.sample(blend, float3(0.5)).x;
  *out++ = volume.sample(wrap, float3(0.2, 0.2, 1.2)).x;
  *out++ = layers.sample(blend, float2(0.5), 1).x;
  *out++ = layers.sample(blend, float2(0.5), 9, level(0)).x;
  for (int face = 0; face < 6; ++face) {
    float3 direction = 0.5;
    direction[face / 2] = face % 2 ? -1 : 1;
    *out++ = cube.sample(nearest, direction).x;
  }
  *out = cube.sample(blend, float3(1, 0, 1)).x;
}

kernel void count(texture2d<uint, access::read_write> counts, uint t [[thread_position_in_grid]]) {
  counts.atomic_fetch_add(uint2(t % 4, 0), 1);
  counts.atomic_fetch_max(uint2(t % 4, 1), t);
  uint4 expected = 0;
  counts.atomic_compare_exchange_weak(uint2(0, 2), &expected, 9);
}

kernel void choose(array<texture2d<float>, 2> images [[texture(3)]], array<sampler, 2> samplers, device float* out,
                   uint t [[thread_position_in_grid]]) {
  out[t] = images[t].sample(samplers[t], float2(0.5)).x;
}

struct List {
  array<device float*, 2> data;
  uint lengths[2];
  texture2d<float> factor;
  sampler filter;
};

uint2 place [[thread_position_in_grid]];

kernel void scale_list(constant List& list) {
  if (place.x < list.lengths[place.y]) list.data[place.y][place.x] *= list.factor.sample(list.filter, float2(0.5)).x;
}

struct Link {
  device float* to;
};

kernel void relay(device Link* table, device float* out) {
  table[place.x].to = out + place.x;
  threadgroup_barrier(mem_flags::mem_device);
  *table[1 - place.x].to = place.x;
}
