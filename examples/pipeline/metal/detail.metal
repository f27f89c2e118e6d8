// How much of a picture's detail survives in a distorted copy, in integers throughout.
#include <metal_stdlib>

#include "parameters.h"

using namespace metal;

static int rounded_shift(int value, int shift) { return (value + (1 << (shift - 1))) >> shift; }

// One step of a Haar wavelet, on both pictures: each 2x2 block gives a sum and a difference.
template <typename In, typename Out>
kernel void split(device const In* planes [[buffer(0)]],
                  device Out* low [[buffer(1)]],
                  device Out* detail [[buffer(2)]],
                  constant BandSize& size [[buffer(3)]],
                  uint3 at [[thread_position_in_grid]]) {
  const uint row = at.z * size.height + at.y;
  const uint stride = 2 * size.width;
  const auto block = planes + 2 * (row * stride + at.x);
  const int left = block[0] + block[stride];
  const int right = block[1] + block[stride + 1];
  low[row * size.width + at.x] = Out(left + right);
  detail[row * size.width + at.x] = Out(left - right);
}

template [[host_name("split_8")]] kernel decltype(split<uchar, short>) split<uchar, short>;
template [[host_name("split_16")]] kernel decltype(split<short, int>) split<short, int>;
template [[host_name("split_32")]] kernel decltype(split<int, int>) split<int, int>;

// The part of the distorted detail that was in the reference.
static int kept(int reference, int distorted) {
  return (reference < 0) == (distorted < 0) ? min(abs(reference), abs(distorted)) : 0;
}

// Each group sums the energy of the detail that is still visible, and of all that there was.
template <typename Band>
kernel void measure(device const Band* reference [[buffer(0)]],
                    device const Band* distorted [[buffer(1)]],
                    device uint* slots [[buffer(2)]],
                    constant BandSize& size [[buffer(3)]],
                    threadgroup uint2* partial [[threadgroup(0)]],
                    uint index [[thread_position_in_grid]],
                    uint group [[threadgroup_position_in_grid]],
                    uint lane [[thread_index_in_simdgroup]],
                    uint simdgroup [[simdgroup_index_in_threadgroup]],
                    uint simdgroups [[simdgroups_per_threadgroup]]) {
  uint2 energy = 0;
  if (index < size.width * size.height) {
    const int2 at = int2(index % size.width, index / size.width);
    int artefacts = 0;
    for (int y = max(at.y - 1, 0); y <= min(at.y + 1, int(size.height) - 1); ++y) {
      for (int x = max(at.x - 1, 0); x <= min(at.x + 1, int(size.width) - 1); ++x) {
        const uint near = y * size.width + x;
        artefacts += abs(int(distorted[near])) - kept(reference[near], distorted[near]);
      }
    }
    const int original = reference[index];
    const int mask = rounded_shift(artefacts, MASK_SHIFT);
    const int visible = max(kept(original, distorted[index]) - mask, 0);
    energy.x = rounded_shift(visible * visible, ENERGY_SHIFT);
    energy.y = rounded_shift(original * original, ENERGY_SHIFT);
  }

  energy = simd_sum(energy);
  if (lane == 0) partial[simdgroup] = energy;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  if (simdgroup != 0 || lane != 0) return;
  for (uint other = 1; other < simdgroups; ++other) energy += partial[other];
  device uint* slot = slots + SLOT_LENGTH * group;
  slot[0] = energy.x;
  slot[1] = energy.y;
}

template [[host_name("measure_16")]] kernel decltype(measure<short>) measure<short>;
template [[host_name("measure_32")]] kernel decltype(measure<int>) measure<int>;

// One thread adds up the slots of every scale.
kernel void conclude(device const uint* slots [[buffer(0)]],
                     device ulong* score [[buffer(1)]],
                     constant Conclusion& how [[buffer(3)]]) {
  ulong numerator = how.noise_floor;
  ulong denominator = how.noise_floor;
  for (uint i = 0; i < how.slots; ++i) {
    if (i >= how.first_numerator) numerator += slots[SLOT_LENGTH * i];
    denominator += slots[SLOT_LENGTH * i + 1];
  }
  score[0] = numerator;
  score[1] = denominator;
}
