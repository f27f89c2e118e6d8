#include "harness/workload/signature.h"

#include <algorithm>

#include "compiler/trace/trace.h"
#include "support/text.h"

namespace iron::runner {

bool answers_to(const Slot& slot, std::string_view key) {
  return key == slot.name || key == formatted("{}", slot.index);
}

std::string_view head_of(std::string_view key) { return key.substr(0, key.find_first_of(".[")); }

const Slot* Signature::find(Slot::Kind kind, std::string_view key) const {
  const auto found = std::ranges::find_if(
      slots, [&](const Slot& slot) { return slot.kind == kind && answers_to(slot, key); });
  return found == slots.end() ? nullptr : &*found;
}

bool Signature::takes_buffer(const Slot& slot) const {
  return slot.kind == Slot::Kind::buffer && !(takes_numbers && slot.is_reference);
}

bool Signature::takes_constants(const Slot& slot) const {
  return slot.kind == Slot::Kind::buffer &&
         (slot.is_reference || (slot.is_const && !takes_numbers));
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
