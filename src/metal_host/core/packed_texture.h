// Kernels take texels with packed rows, and red first. Any other texture is copied for a dispatch.
#pragma once

#include <map>

#include "metal_host/core/resource.h"
#include "runtime/sim/happens_before/footprint.h"

namespace iron::metal_host {

/// Return a texture's texels as a kernel takes them
std::vector<std::byte> packed_texels(const TextureLayout& layout, const std::byte* memory);

class PackedTextures {
 public:
  TextureView view_of(const Resource& texture, bool may_write);

  /// Copy back what may have changed, and move the footprint from each copy to its texture
  void write_back(device::sim::Footprint& footprint) const;

 private:
  struct Copy {
    TextureLayout layout;
    std::vector<std::byte> texels;
    bool may_write = false;
  };

  std::map<const Resource*, Copy> copies_;
};

}  // namespace iron::metal_host
