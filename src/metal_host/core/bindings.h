// What a compute encoder has bound, and the rules that a dispatch must keep with it.
#pragma once

#include "metal_host/core/commands.h"

namespace iron::metal_host {

struct Bindings {
  std::array<Position, 31> buffers;
  std::array<ResourceRef, 128> textures;
  std::array<std::optional<Sampler>, 16> samplers;
  std::array<std::size_t, 31> threadgroup_bytes = {};

  /// Give a dispatch its arguments, and report those that are missing or do not suit
  void bind(Dispatch& dispatch, Pass& pass) const;
};

}  // namespace iron::metal_host
