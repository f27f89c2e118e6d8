#include "harness/workload/binding.h"

#include <algorithm>

#include "harness/workload/packing.h"
#include "runtime/msl/bindings.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron::runner {
namespace {

using detail::LaunchData;
using detail::View;
using Kind = Slot::Kind;

BufferView slice_for(const Slot& slot, const View& view, const Buffers& buffers) {
  const auto found = buffers.find(view.buffer);
  if (found == buffers.end()) {
    throw usage_error("the view for '{}' is of '{}', and no buffer has that name", slot.name,
                      view.buffer);
  }
  const Buffer& buffer = found->second;
  const std::size_t element = size_of(buffer.dtype());
  if (view.byte_offset % element != 0 || view.byte_offset > buffer.size_bytes()) {
    throw usage_error(
        "the view for '{}' starts at byte {}, which is not one of the {} {}-byte elements of '{}'",
        slot.name, view.byte_offset, buffer.size(), element, view.buffer);
  }
  const std::size_t first = std::min(elements_in(view.byte_offset, buffer.dtype()), buffer.size());
  if (!view.byte_length) return buffer.slice(first, buffer.size() - first);
  if (*view.byte_length % element != 0 ||
      *view.byte_length > buffer.size_bytes() - view.byte_offset) {
    throw usage_error(
        "the view for '{}' is {} bytes long, and '{}' has {} from there, in {}-byte elements",
        slot.name, *view.byte_length, view.buffer, buffer.size_bytes() - view.byte_offset, element);
  }
  return buffer.slice(
      first, std::min(elements_in(*view.byte_length, buffer.dtype()), buffer.size() - first));
}

Argument argument_from(const Slot& slot, const View& view, const Buffers& buffers) {
  const BufferView elements = slice_for(slot, view, buffers);
  try {
    if (slot.kind == Kind::texture)
      return TextureView(elements, view.width, view.height, view.slices);
    return view.shape && slot.rank ? Argument(ShapedView(elements, *view.shape)) : elements;
  } catch (const Error& error) {
    throw usage_error("the {} '{}': {}", slot.rank ? "tensor" : "texture", slot.name, error.what());
  }
}

// Returns nothing if the launch does not bind it, or sets it by its parts.
Argument resource_for(const Signature& signature, const Slot& slot, const LaunchData& launch,
                      const Buffers& buffers) {
  if (const auto view = source_of(signature, slot, launch, buffers))
    return argument_from(slot, *view, buffers);
  if (const Sampler* sampler = setting_for(slot, launch.samplers);
      sampler != nullptr && slot.kind == Kind::sampler)
    return *sampler;
  if (const auto* length = setting_for(slot, launch.threadgroup_memory);
      length != nullptr && slot.kind == Kind::threadgroup)
    return *length;
  return {};
}

// Returns what an argument buffer holds for a member: an address, or a sampler's state.
std::uint64_t word_for(const Slot& member, const Argument& argument,
                       const std::shared_ptr<device::Backend>& backend, Bound& bound) {
  if (const std::string mistake = device::mistake_in(member, argument); !mistake.empty())
    throw usage_error("{}", mistake);
  if (const auto& buffer = argument.buffer(); buffer && !member.rank)
    return backend->address_of(*buffer, member.name);
  if (backend->info().name == "metal")
    throw usage_error("'{}' is `{}`, and on metal an argument buffer can be given only pointers",
                      member.name, member.type);
  const device::Binding binding = device::binding_of(member, argument);
  abi::ArgumentWords words = binding.words();
  if (member.kind == Kind::sampler) return words[0];
  words[0] = backend->address_of({binding.data, binding.bytes, u8}, member.name);
  const Buffer& descriptor =
      bound.packed.emplace_back(device::handle_of(backend).buffer(words.size(), u64));
  descriptor.write(std::as_bytes(std::span(words)));
  return backend->address_of(descriptor, member.name);
}

// Where a view with no length must not overlap another, it ends as that one begins.
void separate_views(std::vector<Argument>& arguments, const std::vector<Slot>& slots,
                    const LaunchData& launch) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (const View* view = setting_for(slots[i], launch.views);
        view != nullptr && view->byte_length)
      continue;
    for (std::size_t j = 0; j < arguments.size(); ++j) {
      const auto& lower = arguments[i].buffer();
      const auto& upper = arguments[j].buffer();
      if (!lower || !upper || !slots[j].is_used || (slots[i].is_const && slots[j].is_const))
        continue;
      const std::uintptr_t gap = reinterpret_cast<std::uintptr_t>(upper->data()) -
                                 reinterpret_cast<std::uintptr_t>(lower->data());
      if (gap > 0 && gap < lower->size_bytes())
        arguments[i] = lower->slice(0, elements_in(gap, lower->dtype()));
    }
  }
}

Argument from_parts(const Signature& signature, const Slot& slot, const LaunchData& launch,
                    const Buffers& buffers, const std::shared_ptr<device::Backend>& backend,
                    Bound& bound) {
  const Constants parts = constants_for(signature, slot, launch);
  std::map<std::size_t, std::uint64_t> members;
  for (const Slot& member : signature.members_of(slot))
    members[member.offset] =
        word_for(member, resource_for(signature, member, launch, buffers), backend, bound);
  if (parts.entries().empty() && members.empty()) return {};
  if (signature.takes_numbers) return parts.entries().back().second;
  const auto& [buffer, unset] = pack(signature, slot, parts, members, backend);
  if (!unset.empty() && slot.is_used)
    bound.warnings.push_back(formatted("{} has no value for {}", signature.name, join(unset)));
  return bound.packed.emplace_back(buffer);
}

}  // namespace

std::string unknown_constant(const Signature& signature, const LaunchData& launch,
                             const std::string& key) {
  std::vector<std::string> names = signature.compiled_in;
  if (std::ranges::find(names, key) != names.end()) return "";
  for (const Slot& slot : signature.slots) {
    if (constants_for(signature, slot, launch).find(key) != nullptr) return "";
    if (signature.takes_constants(slot))
      std::ranges::copy(part_names(slot), std::back_inserter(names));
  }
  return formatted("{} has no scalar or constant named '{}'{}", signature.name, key,
                   suggestion(key, names));
}

Constants constants_for(const Signature& signature, const Slot& slot, const LaunchData& launch) {
  Constants parts;
  for (const auto& [key, value] : launch.constants.entries()) {
    if (signature.is_for(slot, key) && (signature.takes_numbers || has_part(slot, key)))
      parts.set(key, value);
  }
  return parts;
}

std::optional<View> source_of(const Signature& signature, const Slot& slot,
                              const LaunchData& launch, const Buffers& buffers) {
  const bool is_texture = slot.kind == Kind::texture;
  if (!is_texture && !signature.takes_buffer(slot)) return std::nullopt;
  if (const View* view = setting_for(slot, is_texture ? launch.textures : launch.views))
    return *view;
  if (is_texture || !constants_for(signature, slot, launch).entries().empty()) return std::nullopt;
  for (const std::string& key : {slot.name, formatted("{}", slot.index)}) {
    if (buffers.contains(key)) return View{key};
  }
  return std::nullopt;
}

std::vector<std::string> unknown_keys(const Signature& signature, const LaunchData& launch) {
  std::vector<std::string> warnings;
  for (const auto& [key, value] : launch.constants.entries()) {
    std::string warning = unknown_constant(signature, launch, key);
    if (!warning.empty()) warnings.push_back(std::move(warning));
  }
  const auto check = [&](const auto& settings, Kind kind, std::string_view what) {
    const auto suits = [&](const Slot& slot) {
      return slot.kind == kind && (kind != Kind::buffer || signature.takes_buffer(slot));
    };
    std::vector<std::string> names;
    for (const Slot& slot : signature.slots) {
      if (suits(slot)) names.push_back(slot.name);
    }
    for (const auto& [key, setting] : settings) {
      const Slot* slot = signature.find(kind, key);
      if (slot != nullptr && suits(*slot)) continue;
      warnings.push_back(formatted("{} has no {} named '{}'{}", signature.name, what, key,
                                   suggestion(key, names)));
    }
  };
  check(launch.views, Kind::buffer, signature.takes_numbers ? "tensor" : "buffer");
  check(launch.textures, Kind::texture, "texture");
  check(launch.samplers, Kind::sampler, "sampler");
  check(launch.threadgroup_memory, Kind::threadgroup, "threadgroup parameter");
  return warnings;
}

Bound bind_arguments(const Signature& signature, const LaunchData& launch, const Buffers& buffers,
                     const std::shared_ptr<device::Backend>& backend) {
  Bound bound;
  for (const Slot& slot : signature.slots) {
    Argument argument = resource_for(signature, slot, launch, buffers);
    if (argument.is_empty()) {
      argument = from_parts(signature, slot, launch, buffers, backend, bound);
    } else if (const std::vector<Slot> members = signature.members_of(slot); !members.empty()) {
      throw usage_error("'{}' is given whole, and so is its member '{}'", slot.name,
                        members.front().name);
    }
    if (argument.is_empty() && slot.is_used && !bound.missing) bound.missing = slot;
    bound.arguments.push_back(argument);
  }
  if (signature.takes_numbers) separate_views(bound.arguments, signature.slots, launch);
  return bound;
}

}  // namespace iron::runner
