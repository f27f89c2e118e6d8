#include <metal_stdlib>
using namespace metal;

#define GLOBAL uint i [[thread_position_in_grid]]

struct Pair {
  float4 a, b;
};

// run: 1 x 2 x=u32:4 out=u32:4
kernel void a_row_past_four_gigabytes(const device uint* x, device uint* out, GLOBAL) {
  const uint row = x[0] + 256 * i;
  const uint stride = x[0] + (1 << 24);
  const device uint* first = x + ulong(row * stride);
  out[i] = first[1];  // index-overflow
  out[i + 2] = x[((row << 24) + 2) / 2];  // index-overflow
  out[i] = x[min(row * stride, 3u)];  // index-overflow
}

// run: 1 x 1 x=u32:4 out=u32:4
kernel void carried_round_a_loop(const device uint* x, device uint* out) {
  uint offset = x[0] + 1;
  for (uint k = 0; k < x[0] + 2; ++k) offset *= 65536;
  out[offset >> 1] = 1;  // index-overflow
}

// run: 1 x 1 x=u32:4 pairs=f32:16
kernel void a_copy_of_a_struct(const device uint* x, device Pair* pairs) {
  pairs[1] = pairs[(x[0] + 65536) * 65536];  // index-overflow
}

// run: 1 x 8 x=u32:256 out=u32:8
kernel void wraps_on_purpose(const device uint* x, device uint* out, GLOBAL) {
  const uint hash = (i + 7) * 2654435761u;
  const uint back = x[0] - 1;
  uint sum = x[hash % 251] + x[hash & 255] + x[hash >> 24] + x[uchar(hash)];
  sum += x[32 + back * 16] + x[i < 8 ? i : hash];
  if (i > 8) sum += x[hash];
  out[i] = sum + hash;
}
