#include "metal_host/core/resource.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "metal_host/core/session.h"
#include "metal_host/core/stop.h"
#include "runtime/host/lazy_pages.h"

namespace iron::metal_host {
namespace {

struct Registry {
  static Registry& get() {
    static auto* const registry = new Registry;
    return *registry;
  }

  std::mutex mutex;
  std::vector<std::weak_ptr<Resource>> addressed;
  ResidencySets requested;
  std::atomic<std::size_t> allocated = 0;
};

std::uint64_t address_of_memory(const Resource& resource) {
  Session& session = Session::get();
  if (!session.checks) return resource.start();
  return or_stop([&] {
    return session.launcher.address_of({resource.memory.get(), resource.bytes, u8},
                                       resource.label.empty() ? "resource" : resource.label);
  });
}

}  // namespace

Memory forgotten_when_freed(const Memory& memory, std::size_t bytes, bool is_hosts) {
  return {memory.get(), [memory, bytes, is_hosts](std::byte* start) {
            // Several buffers may wrap the same memory of the host's.
            const auto is_within = [&](const ResourceRef& other) {
              return other->start() - reinterpret_cast<std::uintptr_t>(start) < bytes;
            };
            if (is_hosts && std::ranges::any_of(addressed_resources(), is_within)) return;
            Session::get().launcher.forget(start, bytes);
          }};
}

Memory allocate_memory(std::size_t bytes, bool is_private) {
  const Memory pages = or_stop([&] { return device::reserve_pages(bytes + slack_bytes); });
  if (is_private && Session::get().checks)
    Session::get().launcher.mark_unwritten({pages.get(), bytes, u8});
  Registry::get().allocated += bytes;
  return {pages.get(), [kept = forgotten_when_freed(pages, bytes), bytes](std::byte* /*start*/) {
            Registry::get().allocated -= bytes;
          }};
}

std::size_t allocated_bytes() { return Registry::get().allocated; }

std::string Resource::describe() const {
  const char* kind = texture ? "texture" : "buffer";
  return label.empty() ? formatted("a {} of {} bytes", kind, bytes)
                       : formatted("the {} '{}'", kind, label);
}

ResourceRef inline_bytes(std::span<const std::byte> bytes) {
  struct alignas(32) Chunk {  // As aligned as any type of Metal.
    std::array<std::byte, 32> bytes;
  };
  const auto chunks = std::make_shared<std::vector<Chunk>>((bytes.size() / sizeof(Chunk)) + 1);
  auto resource = std::make_shared<Resource>();
  resource->bytes = bytes.size();
  resource->is_inline = true;
  resource->memory = {chunks, chunks->front().bytes.data()};
  std::ranges::copy(bytes, resource->memory.get());
  return resource;
}

std::uint64_t address_of(const ResourceRef& resource) {
  Registry& registry = Registry::get();
  const std::scoped_lock lock(registry.mutex);
  if (resource->address != 0) return resource->address;
  resource->address = address_of_memory(*resource);
  if (const auto& texture = resource->texture) {
    const auto narrow = [](auto number) { return static_cast<std::uint32_t>(number); };
    const abi::TextureDescriptor described{resource->address,       narrow(texture->size.x),
                                           narrow(texture->size.y), narrow(texture->size.z),
                                           texture->channels,       narrow(texture->dtype)};
    const ResourceRef descriptor = resource->descriptor =
        inline_bytes(std::as_bytes(std::span(&described, 1)));
    descriptor->memory = forgotten_when_freed(descriptor->memory, descriptor->bytes);
    resource->address = address_of_memory(*descriptor);
  }
  if (std::has_single_bit(registry.addressed.size()))
    std::erase_if(registry.addressed, [](const auto& weak) { return weak.expired(); });
  registry.addressed.push_back(resource);
  return resource->address;
}

std::vector<ResourceRef> addressed_resources() {
  Registry& registry = Registry::get();
  std::vector<ResourceRef> live;
  const std::scoped_lock lock(registry.mutex);
  for (const auto& weak : registry.addressed) {
    if (ResourceRef resource = weak.lock()) live.push_back(std::move(resource));
  }
  return live;
}

std::optional<Position> resolve(std::uint64_t address) {
  for (const ResourceRef& resource : addressed_resources()) {
    const std::uint64_t offset = address - resource->address;
    if (offset < (resource->texture ? 1 : resource->bytes)) return Position{resource, offset};
  }
  return std::nullopt;
}

void ResidencySet::add(const Allocation* allocation) {
  const std::scoped_lock lock(mutex_);
  members_.insert(allocation);
}

void ResidencySet::remove(const Allocation* allocation) {
  const std::scoped_lock lock(mutex_);
  members_.erase(allocation);
}

bool ResidencySet::contains(const Allocation* allocation) const {
  const std::scoped_lock lock(mutex_);
  return members_.contains(allocation);
}

void ResidencySet::request(const std::shared_ptr<const ResidencySet>& set, bool is_wanted) {
  Registry& registry = Registry::get();
  const std::scoped_lock lock(registry.mutex);
  std::erase(registry.requested, set);
  if (is_wanted) registry.requested.push_back(set);
}

ResidencySets ResidencySet::requested() {
  Registry& registry = Registry::get();
  const std::scoped_lock lock(registry.mutex);
  return registry.requested;
}

}  // namespace iron::metal_host
