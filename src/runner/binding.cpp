#include "runner/binding.h"

#include <algorithm>

#include "dsl/trace.h"
#include "support/errors.h"

namespace iron::runner {
namespace {

using detail::LaunchData;
using detail::SetupData;
using dsl::ParameterKind;

// A parameter and the keys that stand for it.
struct Slot {
  dsl::Parameter parameter;
  std::string index;

  bool answers_to(std::string_view key) const {
    return key == parameter.name || (!index.empty() && key == index);
  }
  bool is_tensor() const { return parameter.kind == ParameterKind::tensor; }
};

std::vector<Slot> slots_of(const Kernel& kernel) {
  std::vector<Slot> slots;
  int index = 0;
  for (const dsl::Parameter& parameter : dsl::parameters_of(kernel)) {
    slots.push_back(
        {parameter, parameter.kind == ParameterKind::constant ? "" : Key(index++).text()});
  }
  return slots;
}

std::vector<std::string> names_of(const std::vector<Slot>& slots, bool tensors) {
  std::vector<std::string> names;
  for (const Slot& slot : slots) {
    if (slot.is_tensor() == tensors) names.push_back(slot.parameter.name);
  }
  return names;
}

const BufferSource* buffer_named(const SetupData& setup, std::string_view name) {
  const BufferSource* input = detail::find_buffer(setup.buffers, name);
  return input != nullptr ? input : detail::find_buffer(setup.expected, name);
}

// Returns where a tensor's elements come from: a view, or else the buffer with one of its keys.
std::optional<detail::View> source_of(const SetupData& setup, const LaunchData& launch,
                                      const Slot& slot) {
  for (const detail::View& view : launch.views) {
    if (slot.answers_to(view.key)) return view;
  }
  for (const std::string& key : {slot.parameter.name, slot.index}) {
    if (buffer_named(setup, key) != nullptr) return detail::View{key, key, 0};
  }
  return std::nullopt;
}

Slice slice_for(const SetupData& setup, const detail::View& view) {
  const BufferSource* buffer = buffer_named(setup, view.buffer);
  if (buffer == nullptr)
    throw usage_error("the view for '{}' is of '{}', and no buffer has that name", view.key,
                      view.buffer);
  const std::size_t element = size_of(buffer->dtype());
  if (view.byte_offset % element != 0 || view.byte_offset > buffer->size_bytes()) {
    throw usage_error(
        "the view for '{}' starts at byte {}, which is not one of the {} {}-byte elements of '{}'",
        view.key, view.byte_offset, buffer->size(), element, view.buffer);
  }
  return {view.buffer, view.byte_offset / element, buffer->size() - (view.byte_offset / element)};
}

// A view has no length of its own. Where it must not overlap another, it ends as that one begins.
void separate_views(std::vector<Binding>& bindings, const abi::LaunchPlan& plan) {
  for (std::size_t i = 0; i < bindings.size(); ++i) {
    for (std::size_t j = 0; j < bindings.size(); ++j) {
      auto& lower = bindings[i].slice;
      const auto& upper = bindings[j].slice;
      if (!lower || !upper || lower->buffer != upper->buffer || lower->first >= upper->first)
        continue;
      if (plan.parameters[j].is_used &&
          (plan.parameters[i].is_written || plan.parameters[j].is_written)) {
        lower->length = std::min(lower->length, upper->first - lower->first);
      }
    }
  }
}

std::string quoted_list(const std::vector<std::string>& names) {
  return "'" + join(names, "', '") + "'";
}

Error missing(const SetupData& setup, const Slot& slot, const std::string& kernel) {
  const std::string& name = slot.parameter.name;
  if (!slot.is_tensor())
    return usage_error("{0} needs a value for the scalar '{1}': add .constant(\"{1}\", ...)",
                       kernel, name);
  const std::vector<std::string> spare = unbound_buffers(setup);
  return usage_error("{} needs a buffer named '{}'{}", kernel, name,
                     spare.empty() ? "" : ", and has no parameter for " + quoted_list(spare));
}

}  // namespace

std::vector<Binding> bind_parameters(const SetupData& setup, const LaunchData& launch,
                                     const abi::LaunchPlan& plan) {
  std::vector<Binding> bindings;
  for (const Slot& slot : slots_of(launch.kernel)) {
    if (slot.parameter.kind == ParameterKind::constant) continue;
    const bool is_used = plan.parameters[bindings.size()].is_used;
    Binding& binding = bindings.emplace_back();
    if (slot.is_tensor()) {
      if (const auto view = source_of(setup, launch, slot)) binding.slice = slice_for(setup, *view);
    } else {
      for (const auto& [key, value] : launch.constants.entries()) {
        if (slot.answers_to(key)) binding.number = value;
      }
    }
    if (is_used && !binding.slice && !binding.number) throw missing(setup, slot, plan.entry);
  }
  separate_views(bindings, plan);
  return bindings;
}

std::vector<std::string> unknown_keys(const LaunchData& launch) {
  const std::vector<Slot> slots = slots_of(launch.kernel);
  std::vector<std::string> warnings;
  const auto check = [&](const std::string& key, bool tensor) {
    if (std::ranges::any_of(slots, [&](const Slot& slot) {
          return slot.is_tensor() == tensor && slot.answers_to(key);
        }))
      return;
    warnings.push_back(formatted("{} has no {} named '{}'{}", launch.kernel.name(),
                                 tensor ? "tensor" : "scalar or constant", key,
                                 suggestion(key, names_of(slots, tensor))));
  };
  for (const auto& entry : launch.constants.entries()) check(entry.first, false);
  for (const detail::View& view : launch.views) check(view.key, true);
  return warnings;
}

std::vector<std::string> unbound_buffers(const SetupData& setup) {
  std::vector<std::string> names;
  for (const auto* buffers : {&setup.buffers, &setup.expected}) {
    for (const BufferSource& buffer : *buffers) {
      if (buffer_named(setup, buffer.name()) == &buffer) names.push_back(buffer.name());
    }
  }
  for (const LaunchData& launch : setup.launches) {
    for (const Slot& slot : slots_of(launch.kernel)) {
      if (const auto view = slot.is_tensor() ? source_of(setup, launch, slot) : std::nullopt)
        std::erase(names, view->buffer);
    }
  }
  return names;
}

}  // namespace iron::runner
