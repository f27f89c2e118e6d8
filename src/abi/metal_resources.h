// How a texture or a tensor is described to compiled Metal code, on every device.
//
// A kernel's own texture or tensor is a pointer to one of these, so it takes 8 bytes as Apple's
// does.
#pragma once

#include <array>
#include <cstdint>

namespace iron::abi {

inline constexpr std::size_t max_tensor_rank = 8;

/// `__iron_texture` in the standard library
struct TextureDescriptor {
  std::uint64_t texels;
  std::uint32_t width;
  std::uint32_t height;
  std::uint32_t slices;  ///< Its depth, its layers or its faces
  std::uint32_t channels;
  std::uint32_t dtype;
  std::uint32_t unused = 0;
};

/// `__iron_tensor` in the standard library
struct TensorDescriptor {
  std::uint64_t elements;
  std::array<std::uint32_t, max_tensor_rank> extents;  ///< From the innermost out
};

/// What a parameter is passed as: one of those, a sampler's state, or a pointer and its length
using ArgumentWords = std::array<std::uint64_t, sizeof(TensorDescriptor) / sizeof(std::uint64_t)>;

}  // namespace iron::abi
