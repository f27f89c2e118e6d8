// Laying constants out as a parameter's type has them: a struct's fields, a vector or an array.
#pragma once

#include <iron/device.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/workload/signature.h"
#include "runtime/backend.h"

namespace iron::runner {

/// Whether a key, such as "args.nb[2]" or "size.x", names a scalar within the slot
bool has_part(const Slot& slot, std::string_view key);

/// Return a key for each field of the slot, or for the slot itself
std::vector<std::string> part_names(const Slot& slot);

struct Packed {
  Buffer buffer;
  std::vector<std::string> unset;  ///< Parts that are zero, and that `sim` counts as never written
};

/// Make a slot's bytes from constants for its parts, and the words of its members by their offsets
///
/// Throws an `Error` for a constant that does not fit.
Packed pack(const Signature& signature, const Slot& slot, const Constants& parts,
            const std::map<std::size_t, std::uint64_t>& members,
            const std::shared_ptr<device::Backend>& backend);

}  // namespace iron::runner
