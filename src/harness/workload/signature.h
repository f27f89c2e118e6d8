// What a kernel takes. A DSL or CUDA kernel is described as its MSL would be: a tensor is a
// pointer, and a scalar a reference.
#pragma once

#include <iron/kernel.h>

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "abi/launch_plan.h"
#include "abi/metal.h"
#include "runtime/cuda/cuda_file.h"
#include "runtime/msl/metal_program.h"

namespace iron::runner {

using Slot = abi::MetalParameter;

/// Whether a key is the slot's name or its index
bool answers_to(const Slot& slot, std::string_view key);

/// Return "args" for "args.nb[2]"
std::string_view head_of(std::string_view key);

struct Signature {
  std::string name;
  std::vector<Slot> slots;               ///< One for each argument of a launch
  std::vector<std::string> compiled_in;  ///< The keys of `Constant`s or function constants
  bool takes_numbers = false;  ///< Whether a scalar is passed as a number, and not in a buffer
  std::set<std::string> write_only = {};  ///< The slots that it is known never to read
  std::vector<Slot> members = {};  ///< Those in argument buffers that `name_member` has found

  /// Add the pointer, texture, sampler or tensor that a key such as "list.data[1]" names, if any
  void name_member(const std::string& key);

  /// Return the members that have been named in a slot
  std::vector<Slot> members_of(const Slot& slot) const;

  /// Return the slot of this kind that answers to a key, or null
  const Slot* find(Slot::Kind kind, std::string_view key) const;

  bool takes_buffer(const Slot& slot) const;
  bool takes_constants(const Slot& slot) const;

  /// Whether a constant is for this slot or a part of it. An index is first a function constant's.
  bool is_for(const Slot& slot, const std::string& key) const;
};

/// Describe a DSL kernel. Until it has a plan, it uses and writes everything.
Signature signature_of(const Kernel& kernel, const abi::LaunchPlan* plan = nullptr);

Signature signature_of(const device::MetalProgram& program);
Signature signature_of(const device::cuda::FileKernel& kernel);

}  // namespace iron::runner
