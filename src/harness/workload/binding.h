// Matching buffers and constants to a kernel's parameters, for setups and for `iron run`.
#pragma once

#include <iron/device.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/setup/setup_data.h"
#include "harness/workload/signature.h"
#include "runtime/backend.h"

namespace iron::runner {

using Buffers = std::map<std::string, Buffer, std::less<>>;

/// Return the constants that are for a slot or its parts
Constants constants_for(const Signature& signature, const Slot& slot,
                        const detail::LaunchData& launch);

/// Return what a launch has under a slot's name or index, or null
template <class Setting>
const Setting* setting_for(const Slot& slot, const detail::ByKey<Setting>& settings) {
  for (const auto& [key, setting] : settings) {
    if (answers_to(slot, key)) return &setting;
  }
  return nullptr;
}

/// Return where a slot's elements come from: a view or a texture, or else, unless constants set it,
/// the buffer with one of its keys
std::optional<detail::View> source_of(const Signature& signature, const Slot& slot,
                                      const detail::LaunchData& launch, const Buffers& buffers);

/// Return a warning if the kernel has nothing that a constant of this key sets, or else ""
std::string unknown_constant(const Signature& signature, const detail::LaunchData& launch,
                             const std::string& key);

/// Return a warning for each key of a launch that its kernel does not have
std::vector<std::string> unknown_keys(const Signature& signature, const detail::LaunchData& launch);

struct Bound {
  std::vector<Argument> arguments;
  std::vector<Buffer> packed;  ///< What the arguments that were made from constants point into
  std::vector<std::string> warnings;
  std::optional<Slot> missing;  ///< The first that the kernel uses and that got nothing
};

/// Return an argument for each slot, or throw an `Error` for a view or a value that cannot be
Bound bind_arguments(const Signature& signature, const detail::LaunchData& launch,
                     const Buffers& buffers, const std::shared_ptr<device::Backend>& backend);

}  // namespace iron::runner
