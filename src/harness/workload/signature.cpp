#include "harness/workload/signature.h"

#include <algorithm>

#include "compiler/trace/trace.h"
#include "support/parse.h"
#include "support/text.h"

namespace iron::runner {

bool answers_to(const Slot& slot, std::string_view key) {
  return key == slot.name || key == formatted("{}", slot.index);
}

std::string_view head_of(std::string_view key) { return key.substr(0, key.find_first_of(".[")); }

const Slot* Signature::find(Slot::Kind kind, std::string_view key) const {
  for (const std::vector<Slot>* list : {&slots, &members}) {
    for (const Slot& slot : *list) {
      if (slot.kind == kind && answers_to(slot, key)) return &slot;
    }
  }
  return nullptr;
}

void Signature::name_member(const std::string& key) {
  constexpr std::uint64_t most_elements = 1 << 16;
  const Slot* owner = find(Slot::Kind::buffer, head_of(key));
  if (owner == nullptr || std::ranges::count(members, key, &Slot::name) > 0) return;
  std::string_view path = std::string_view(key).substr(head_of(key).size());
  std::uint64_t element = 0;
  if (const std::size_t end = path.find(']');
      path.starts_with('[') && end != std::string_view::npos) {
    element = parse_natural(path.substr(1, end - 1)).value_or(most_elements);
    path.remove_prefix(end + 1);
  } else if (path.empty()) {
    return;
  }
  if (path.starts_with('.')) path.remove_prefix(1);
  const auto found = std::ranges::find(owner->members, path, &Slot::name);
  if (found == owner->members.end() || element >= most_elements) return;
  Slot member = *found;
  member.name = key;
  member.index = ~0U;  // It has none.
  member.offset += element * owner->element_bytes;
  members.push_back(std::move(member));
}

std::vector<Slot> Signature::members_of(const Slot& slot) const {
  std::vector<Slot> found = members;
  std::erase_if(found, [&](const Slot& member) {
    return slot.kind != Slot::Kind::buffer || !answers_to(slot, head_of(member.name));
  });
  return found;
}

bool Signature::takes_buffer(const Slot& slot) const {
  return slot.kind == Slot::Kind::buffer && !(takes_numbers && slot.is_reference);
}

bool Signature::takes_constants(const Slot& slot) const {
  return slot.kind == Slot::Kind::buffer && !slot.rank &&
         (slot.is_reference || !slot.members.empty() || (slot.is_const && !takes_numbers));
}

bool Signature::is_for(const Slot& slot, const std::string& key) const {
  const std::string_view head = takes_numbers ? key : head_of(key);
  if (!takes_constants(slot) || !answers_to(slot, head)) return false;
  return head == slot.name || std::ranges::find(compiled_in, key) == compiled_in.end();
}

Signature signature_of(const Kernel& kernel, const abi::LaunchPlan* plan) {
  Signature signature{plan != nullptr ? plan->entry : std::string(kernel.name()), {}, {}, true};
  for (const dsl::Parameter& parameter : dsl::parameters_of(kernel)) {
    if (parameter.kind == dsl::ParameterKind::constant) {
      signature.compiled_in.push_back(parameter.name);
      continue;
    }
    const std::size_t index = signature.slots.size();
    signature.slots.push_back({.name = parameter.name,
                               .type = std::string(to_string(parameter.dtype)),
                               .index = static_cast<unsigned>(index),
                               .element = Slot::Element::scalar,
                               .dtype = parameter.dtype,
                               .element_bytes = size_of(parameter.dtype),
                               .is_reference = parameter.kind == dsl::ParameterKind::scalar,
                               .is_const = plan != nullptr && !plan->parameters[index].is_written,
                               .is_used = plan == nullptr || plan->parameters[index].is_used});
    if (plan != nullptr && !plan->parameters[index].is_read)
      signature.write_only.insert(parameter.name);
  }
  return signature;
}

Signature signature_of(const device::MetalProgram& program) {
  Signature signature{program.reflection().name, program.reflection().parameters,
                      device::keys_of(program.function_constants())};
  std::erase_if(signature.slots, [](const Slot& slot) { return slot.kind == Slot::Kind::builtin; });
  return signature;
}

Signature signature_of(const device::cuda::FileKernel& kernel) {
  Signature signature{kernel.name, {}, {}, true};
  for (const device::cuda::Input& input : kernel.inputs) {
    signature.slots.push_back({.name = input.name,
                               .type = "",
                               .index = input.parameter,
                               .element = Slot::Element::scalar,
                               .dtype = input.dtype.value_or(f32),
                               .is_reference = !input.is_pointer,
                               .is_const = input.is_const || !input.is_pointer});
  }
  signature.slots.push_back(
      {.name = "shared", .type = "", .kind = Slot::Kind::threadgroup, .is_used = false});
  return signature;
}

}  // namespace iron::runner
