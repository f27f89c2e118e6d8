#include "runtime/cuda/tensor_maps.h"

#include <bit>
#include <cstring>

#include "runtime/cuda/driver.h"
#include "runtime/program.h"

namespace iron::device::cuda {
namespace {

// (map, type, axes, address, sizes, strides, box, steps, interleave, swizzle, L2 promotion, fill)
using EncodeTiled = Call<void*, int, unsigned, void*, const std::uint64_t*, const std::uint64_t*,
                         const std::uint32_t*, const std::uint32_t*, int, int, int, int>;

constexpr unsigned axes = 3;
constexpr int promote_to_128_bytes = 2;
constexpr std::uint64_t longest_axis = 1ULL << 31;  // Coordinates are signed.

bool encode_one(void* destination, const abi::TensorMap& map, const BufferView& tensor,
                void* const* parameters) {
  const auto shape = shape_of(map, tensor, parameters);
  if (!shape) return false;
  const auto& [sizes, strides, box] = *shape;
  const DType dtype = tensor.dtype();
  void* address = tensor.data();

  // Drivers from before Hopper lack this, and must still load.
  static const EncodeTiled encode_tiled(Driver::get().library, "cuTensorMapEncodeTiled");
  const std::array<std::uint32_t, 3> steps{1, 1, 1};
  const int swizzle = std::countr_zero(map.box_columns * size_of(dtype) / 16);
  return encode_tiled.attempt(destination, abi::tensor_map_type(dtype), axes, address, sizes.data(),
                              strides.data(), box.data(), steps.data(), 0, swizzle,
                              promote_to_128_bytes, 0);
}

}  // namespace

std::optional<TensorMapShape> shape_of(const abi::TensorMap& map, const BufferView& tensor,
                                       void* const* parameters) {
  const DType dtype = tensor.dtype();
  const void* address = tensor.data();
  const std::uint64_t rows = map.rows.evaluate(parameters);
  const std::uint64_t columns = map.columns.evaluate(parameters);
  const std::uint64_t row_stride = map.row_stride.evaluate(parameters);
  const std::uint64_t pitch = row_stride * size_of(dtype);
  const bool is_aligned =
      (std::bit_cast<std::uintptr_t>(address) | pitch) % abi::tensor_map_step == 0;
  if (!is_aligned || address == nullptr || rows == 0 || columns == 0) return std::nullopt;
  if (row_stride == 0 || row_stride >= longest_axis) return std::nullopt;

  // cuda.h has each stride span the axis before it. That holds where the view fills its tensor, and
  // so can start nowhere else. No such map reaches a view that may start anywhere: drivers take a
  // short stride, and if one does not, the kernel copies for itself.
  const std::uint64_t extent = ((rows - 1) * pitch) + (columns * size_of(dtype));
  const bool can_move = map.is_unbounded() || extent + abi::tensor_map_step <= tensor.size_bytes();
  const std::array<std::uint64_t, 3> sizes{columns, rows, can_move ? longest_axis : 1};
  const std::array<std::uint64_t, 2> strides{pitch, can_move ? abi::tensor_map_step : rows * pitch};
  return TensorMapShape{sizes, strides, {map.box_columns, map.box_rows, 1}};
}

void* TensorMaps::encode(const abi::LaunchPlan& plan, std::span<const Argument> arguments,
                         void* const* parameters) {
  std::byte* next = bytes_.data();
  std::uint32_t usable = 0;
  for (std::size_t k = 0; k < plan.tensor_maps.size(); ++k, next += abi::tensor_map_bytes) {
    const abi::TensorMap& map = plan.tensor_maps[k];
    const auto& tensor = arguments[map.tensor].buffer();
    if (tensor && encode_one(next, map, *tensor, parameters)) usable |= 1U << k;
  }
  if ((plan.required_maps & ~usable) != 0) throw UnmetAssumption();
  std::memcpy(next, &usable, sizeof usable);
  return bytes_.data();
}

}  // namespace iron::device::cuda
