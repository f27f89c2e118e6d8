// How the families that use `dot` cut their work into tiles and launches.
#pragma once

#include <iron/suggest.h>

#include <algorithm>

#include "plan/plan.h"
#include "streaming.h"

namespace iron::kernels {

/// The sizes of a tiled product: `batch` times, (m, k) by (k, n)
struct ProductSizes {
  std::size_t batch;
  std::size_t m;
  std::size_t n;
  std::size_t k;
  bool is_stored_along_m = false;  ///< Whether the left operand is, and not along k
  bool is_stored_along_n = false;  ///< Likewise for the right

  RightLayout right_layout() const {
    return is_stored_along_n ? RightLayout::along_n : RightLayout::along_k;
  }
};

/// Whether `dot` is `wgmma`, which does best with one large group on a multiprocessor. The other
/// GPUs, later ones too, read operands warp by warp, so they want few warps with large shares, and
/// a second group to hide the barriers.
inline bool is_hopper(const DeviceInfo& device) { return device.architecture == "sm_90"; }

/// Return the size of a group that works on tiles. On a CPU that is one core, whatever its size.
inline std::size_t tile_group(const DeviceInfo& device, std::size_t on_gpu) {
  return is_cpu(device) ? simd_size : on_gpu;
}

/// Let the kernels see a plan's tensor as a `View` of its rows, and return the stride of that
std::size_t take_matrix(Plan& plan, const char* name);

/// Which tiles a kernel does well with
enum class TileKind : std::uint8_t {
  /// It can sum one transposed. Hopper's tensor cores take 64 rows at a time and any multiple of 16
  /// columns, so there the height may be any such multiple.
  any,
  upright,
  in_blocks,  ///< Upright, and its width is a power of two
  gathered,   ///< Upright, and wide enough to hide the work of finding each row
};

/// Choose the `tile_height` and `tile_width` of the result, the `tile_depth` of a step, and
/// `group`. `cycles` is what the model expects of them. A tile may be the same columns of several
/// `products`.
Constants product_choices(const DeviceInfo& device, DType dt, const ProductSizes& sizes,
                          TileKind kind = TileKind::any, unsigned products = 1);

template <class Choices>
bool is_summed_transposed(const DeviceInfo& device, const Choices& choices) {
  return is_hopper(device) && choices["tile_height"] % 64 != 0 && choices["tile_width"] % 64 == 0;
}

/// Whether one group alone reads each tile of the right operand, and gains by streaming it
template <class Choices>
bool streams_right(const DeviceInfo& device, const ProductSizes& sizes, unsigned element_bits,
                   const Choices& choices) {
  return is_hopper(device) && sizes.batch == 1 && sizes.m <= choices["tile_height"] &&
         sizes.n * sizes.k * element_bits / 8 <= max_streamed_bytes;
}

/// Return the three sides among such choices, as a kernel's constants
Constants tile_sides(const Constants& choices);

/// Return those, and `tile_transposed`
Constants tile_constants(const DeviceInfo& device, const Constants& choices);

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
