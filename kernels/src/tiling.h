// How the families that use `dot` cut their work into tiles and launches.
#pragma once

#include <algorithm>

#include "plan/plan.h"

namespace iron::kernels {

/// The sizes of a tiled product: `batch` times, (m, k) by (k, n)
struct ProductSizes {
  std::size_t batch;
  std::size_t m;
  std::size_t n;
  std::size_t k;
};

/// Whether `dot` is `wgmma`, which does best with one large group on a multiprocessor. The other
/// GPUs, later ones too, read operands warp by warp, so they want few warps with large shares, and
/// a second group to hide the barriers.
inline bool is_hopper(const DeviceInfo& device) { return device.architecture == "sm_90"; }

/// Choose the `tile_height` and `tile_width` of the result, the `tile_depth` of a step, and `group`
Constants product_choices(const DeviceInfo& device, DType dt, const ProductSizes& sizes);

/// Return the three sides among such choices, as a kernel's constants
template <class Choices>
Constants tile_constants(const Choices& choices) {
  return {{"tile_height", choices["tile_height"]},
          {"tile_width", choices["tile_width"]},
          {"tile_depth", choices["tile_depth"]}};
}

/// Call `launch(first, size)` for runs of `count` groups, each short enough for CUDA's y or z axis
template <class Launch>
void in_parts(std::size_t count, const Launch& launch) {
  constexpr std::size_t most = 65535;
  for (std::size_t first = 0; first < count; first += most)
    launch(first, std::min(most, count - first));
}

#ifndef IRON_KERNELS_LIBRARY

/// Return the device as if it had this many processors. With one, small tests get large tiles.
inline DeviceInfo device_with(unsigned processors) {
  DeviceInfo device = current_device();
  device.processors = processors;
  return device;
}

#endif

}  // namespace iron::kernels
