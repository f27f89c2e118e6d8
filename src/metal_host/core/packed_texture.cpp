#include "metal_host/core/packed_texture.h"

#include <algorithm>

#include "metal_host/core/session.h"

namespace iron::metal_host {
namespace {

namespace sim = device::sim;

// Calls `visit` with each texel's offset in the texture, and in its packed copy.
template <class Visit>
void for_each_texel(const TextureLayout& layout, const Visit& visit) {
  const std::size_t bytes = layout.texel_bytes();
  for (std::size_t row = 0; row < layout.size.y * layout.size.z; ++row) {
    for (std::size_t x = 0; x < layout.size.x; ++x)
      visit((row * layout.row_bytes) + (x * bytes), ((row * layout.size.x) + x) * bytes);
  }
}

void copy_texel(const TextureLayout& layout, const std::byte* from, std::byte* to) {
  std::copy_n(from, layout.texel_bytes(), to);
  if (layout.is_bgra) std::swap(to[0], to[2]);
}

}  // namespace

std::vector<std::byte> packed_texels(const TextureLayout& layout, const std::byte* memory) {
  std::vector<std::byte> texels(layout.size.volume() * layout.texel_bytes());
  for_each_texel(layout, [&](std::size_t own, std::size_t packed) {
    copy_texel(layout, memory + own, &texels[packed]);
  });
  return texels;
}

TextureView PackedTextures::view_of(const Resource& texture, bool may_write) {
  const TextureLayout layout = texture.texture.value_or(TextureLayout());
  std::byte* texels = texture.memory.get();
  if (!layout.is_plain()) {
    Copy& copy = copies_[&texture];
    if (copy.texels.empty()) copy = {layout, packed_texels(layout, texels)};
    copy.may_write |= may_write;
    texels = copy.texels.data();
  }
  const auto [width, height, slices] = layout.size;
  const BufferView elements(texels, layout.size.volume() * layout.channels, layout.dtype);
  return layout.type == abi::TextureType::texture1d_array
             ? TextureView(elements, width, slices)
             : TextureView(elements, width, height, slices);
}

void PackedTextures::write_back(sim::Footprint& footprint) const {
  Session& session = Session::get();
  for (const auto& entry : copies_) {
    const Resource& texture = *entry.first;
    const Copy& copy = entry.second;
    const auto start = reinterpret_cast<std::uintptr_t>(copy.texels.data());
    const std::size_t bytes = copy.layout.texel_bytes();
    for_each_texel(copy.layout, [&](std::size_t own, std::size_t packed) {
      if (copy.may_write) copy_texel(copy.layout, &copy.texels[packed], texture.memory.get() + own);
      if (!session.checks) return;
      for (const sim::Use use : {sim::plain_read, sim::plain_write, sim::atomic_write}) {
        const auto touched = footprint.find(start + packed, bytes, use);
        if (!touched) continue;
        footprint.add(texture.start() + own, bytes, use, touched->site);
        if (use != sim::plain_read)
          session.launcher.mark_written(texture.memory.get() + own, bytes);
      }
    });
    footprint.erase(start, copy.texels.size());
  }
}

}  // namespace iron::metal_host
