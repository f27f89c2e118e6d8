#include "device/cuda/tensor_maps.h"

#include <bit>
#include <cstring>

#include "device/cuda/driver.h"

namespace iron::device::cuda {
namespace {

// (map, type, axes, address, sizes, strides, box, steps, interleave, swizzle, L2 promotion, fill)
using EncodeTiled = Call<void*, int, unsigned, void*, const std::uint64_t*, const std::uint64_t*,
                         const std::uint32_t*, const std::uint32_t*, int, int, int, int>;

constexpr int type_u16 = 1;
constexpr int type_u32 = 2;
constexpr int promote_to_128_bytes = 2;
constexpr std::uint64_t longest_axis = 1ULL << 31;  // Coordinates are signed.

bool encode_one(void* destination, const abi::TensorMap& map, DType dtype,
                void* const* parameters) {
  void* address = *static_cast<void**>(parameters[map.tensor]);
  const std::array<std::uint64_t, 3> sizes{map.columns.evaluate(parameters),
                                           map.rows.evaluate(parameters), longest_axis};
  const std::array<std::uint64_t, 2> strides{map.row_stride.evaluate(parameters) * size_of(dtype),
                                             abi::tensor_map_step};
  const bool is_aligned =
      (std::bit_cast<std::uintptr_t>(address) | strides[0]) % abi::tensor_map_step == 0;
  if (!is_aligned || address == nullptr || sizes[0] == 0 || sizes[1] == 0 || strides[0] == 0)
    return false;

  // Drivers from before Hopper lack this, and must still load.
  static const EncodeTiled encode_tiled(Driver::get().library, "cuTensorMapEncodeTiled");
  const std::array<std::uint32_t, 3> box{map.box_columns, map.box_rows, 1};
  const std::array<std::uint32_t, 3> steps{1, 1, 1};
  const int swizzle = std::countr_zero(map.box_columns * size_of(dtype) / 16);
  // cuda.h describes each stride as spanning the axis before it, and the third here does not: no
  // other map can reach a view that starts anywhere. Drivers take it. If one does not, the kernel
  // copies for itself.
  return encode_tiled.attempt(destination, size_of(dtype) == 2 ? type_u16 : type_u32, sizes.size(),
                              address, sizes.data(), strides.data(), box.data(), steps.data(), 0,
                              swizzle, promote_to_128_bytes, 0);
}

}  // namespace

void* TensorMaps::encode(const abi::LaunchPlan& plan, void* const* parameters) {
  std::byte* next = bytes_.data();
  std::uint32_t usable = 0;
  for (std::size_t k = 0; k < plan.tensor_maps.size(); ++k, next += abi::tensor_map_bytes) {
    const abi::TensorMap& map = plan.tensor_maps[k];
    if (encode_one(next, map, plan.parameters[map.tensor].dtype, parameters)) usable |= 1U << k;
  }
  std::memcpy(next, &usable, sizeof usable);
  return bytes_.data();
}

}  // namespace iron::device::cuda
