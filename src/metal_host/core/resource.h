// The memory of buffers, textures and heaps.
#pragma once

#include <iron/device.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "abi/metal.h"

namespace iron::metal_host {

/// Memory that lasts as long as the resources in it
using Memory = std::shared_ptr<std::byte>;

/// An Apple GPU survives a read a little past its buffer, and working kernels make them. So that
/// they do on `cpu`, this much is mapped after each allocation. It costs nothing until it is
/// touched.
inline constexpr std::size_t slack_bytes = 1 << 20;

/// Return zeros in pages of their own. On `sim`, private memory counts as unwritten.
Memory allocate_memory(std::size_t bytes, bool is_private);

/// Return the same memory, whose addresses on `sim` end with it
Memory forgotten_when_freed(const Memory& memory, std::size_t bytes, bool is_hosts = false);

/// Return the bytes that `allocate_memory`'s results hold now
std::size_t allocated_bytes();

/// A texture's shape, and where its texels are in its memory
struct TextureLayout {
  abi::TextureType type = abi::TextureType::texture2d;
  Dim3 size;  ///< The last is its depth, or else its layers and faces
  DType dtype = u8;
  unsigned channels = 4;
  bool is_normalized = false;
  bool is_bgra = false;
  bool is_readable = true;
  bool is_writable = true;
  std::size_t row_bytes = 0;

  std::size_t texel_bytes() const { return size_of(dtype) * channels; }
  std::size_t image_bytes() const { return row_bytes * size.y; }

  /// Whether a kernel can take its memory as it is
  bool is_plain() const { return !is_bgra && row_bytes == size.x * texel_bytes(); }
};

/// What can be made resident: a resource or a heap
struct Allocation {
  std::size_t bytes = 0;
  bool is_tracked = true;                         ///< Whether Metal orders the passes that use it
  std::shared_ptr<const Allocation> parent = {};  ///< The heap or the buffer that it is in

  const Allocation& outermost() const { return parent ? parent->outermost() : *this; }
};

struct Resource : Allocation {
  Memory memory;
  bool is_private = false;
  bool is_inline = false;  ///< From `setBytes`, so that only one encoder can reach it
  bool has_own_pages = false;
  std::optional<TextureLayout> texture = {};
  std::string label = {};

  std::atomic<bool> is_released = false;      ///< By the host. Commands keep its memory.
  std::uint64_t address = 0;                  ///< Once the host has asked for it
  std::shared_ptr<Resource> descriptor = {};  ///< What a texture's resource ID points to

  std::uintptr_t start() const { return reinterpret_cast<std::uintptr_t>(memory.get()); }
  bool contains(std::uintptr_t byte) const { return byte - start() < bytes; }

  /// Return "the buffer 'weights'", or "a texture of 256 bytes" if it has no label
  std::string describe() const;
};

using ResourceRef = std::shared_ptr<Resource>;

/// A byte of a resource, or of none
struct Position {
  ResourceRef resource;
  std::size_t offset = 0;

  std::byte* data() const { return resource->memory.get() + offset; }
  std::size_t bytes_left() const { return resource->bytes - offset; }
};

/// Return a copy of the host's bytes that only the GPU sees
ResourceRef inline_bytes(std::span<const std::byte> bytes);

/// Return the `gpuAddress` of a buffer, or the `gpuResourceID` of a plain texture
std::uint64_t address_of(const ResourceRef& resource);

/// Return the live resources that those were asked of
std::vector<ResourceRef> addressed_resources();

/// Return where one of those leads
std::optional<Position> resolve(std::uint64_t address);

/// What `commit` last made the members of a residency set
class ResidencySet {
 public:
  void add(const Allocation* allocation);
  void remove(const Allocation* allocation);
  bool contains(const Allocation* allocation) const;

  /// Say whether it is resident for every queue, as `requestResidency` makes it
  static void request(const std::shared_ptr<const ResidencySet>& set, bool is_wanted);
  static std::vector<std::shared_ptr<const ResidencySet>> requested();

 private:
  mutable std::mutex mutex_;
  std::set<const Allocation*> members_;
};

using ResidencySets = std::vector<std::shared_ptr<const ResidencySet>>;

}  // namespace iron::metal_host
