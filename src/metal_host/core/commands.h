// What an encoder records, for the GPU to do when its command buffer is committed.
#pragma once

#include <map>
#include <variant>

#include "metal_host/core/findings.h"
#include "metal_host/core/library.h"
#include "metal_host/core/resource.h"

namespace iron::metal_host {

/// What a dispatch gives one of its kernel's parameters
struct Given {
  Position memory = {};
  std::size_t threadgroup_bytes = 0;
  std::optional<Sampler> sampler = {};
};

struct Dispatch {
  Origin origin;
  std::vector<Given> arguments;  ///< One for each parameter, built-ins too
  Dim3 count;
  Dim3 group;
  bool counts_threads = false;
  Position indirect = {};   ///< Where `count` is to be read from, if anywhere
  bool is_invalid = false;  ///< If so it has been reported, and fails its command buffer
};

/// Rows of bytes in a resource
struct Rows {
  Position first;
  std::size_t row_bytes = 0;  ///< From the start of one to that of the next
  std::size_t image_bytes = 0;
};

struct Blit {
  Origin origin;
  std::variant<Rows, std::byte> source;  ///< Or what to fill with
  Rows destination;
  Dim3 size;  ///< The bytes of a row, the rows of an image, and the images
};

/// Orders the dispatches of a concurrent encoder
struct Barrier {
  bool covers_buffers = false;
  bool covers_textures = false;
  std::vector<ResourceRef> resources = {};
};

/// Counts up from 1, over all that the GPU has been given to do
using WorkId = std::uint64_t;

struct Fence {
  std::vector<WorkId> updates;
};

/// From which of its encoder's commands on a resource is bound or declared
struct Use {
  std::size_t readable_from = 0;
  std::optional<std::size_t> writable_from = {};

  bool may_write() const { return writable_from.has_value(); }
};

/// The work of one encoder
struct Pass {
  bool is_concurrent = false;
  std::vector<std::variant<Dispatch, Blit, Barrier>> commands;
  std::map<ResourceRef, Use> uses;
  std::map<std::shared_ptr<const Allocation>, Use> heaps;
  std::vector<std::shared_ptr<Fence>> awaited;
  std::vector<std::shared_ptr<Fence>> updated;

  void use(const ResourceRef& resource, bool may_write) {
    if (resource->is_inline) return;
    Use& use = uses.try_emplace(resource, Use{commands.size()}).first->second;
    if (may_write && !use.may_write()) use.writable_from = commands.size();
  }
};

}  // namespace iron::metal_host
