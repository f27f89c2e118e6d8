#include "harness/workload/reference.h"

#include "support/parse.h"

namespace iron::runner {
namespace {

using detail::LaunchData;
using Kind = Slot::Kind;

template <class Setting>
void inherit(const Slot& slot, detail::ByKey<Setting>& settings, const Setting* inherited) {
  if (inherited != nullptr && setting_for(slot, settings) == nullptr)
    settings[slot.name] = *inherited;
}

// Returns the model's parameter that plays the same part, or null.
const Slot* counterpart(const Signature& signature, const Slot& slot, const Signature& model,
                        const Buffers& buffers) {
  if (const Slot* namesake = model.find(slot.kind, slot.name)) return namesake;
  if (slot.kind == Kind::buffer && buffers.contains(slot.name)) return nullptr;
  const Slot* same_index = model.find(slot.kind, Key(static_cast<int>(slot.index)).text());
  const bool is_taken =
      same_index != nullptr && signature.find(slot.kind, same_index->name) != nullptr;
  return is_taken ? nullptr : same_index;
}

// Sets parts of a slot, but for those that the reference sets itself.
void inherit_parts(const Signature& signature, const Slot& slot, LaunchData& reference,
                   const Constants& parts) {
  if (!signature.takes_constants(slot) || setting_for(slot, reference.views) != nullptr) return;
  Constants merged;
  for (const auto& [key, value] : parts.entries())
    merged.set(slot.name + key.substr(head_of(key).size()), value);
  for (const auto& [key, value] : reference.constants.entries()) merged.set(key, value);
  reference.constants = merged;
}

}  // namespace

Constants inherited_constants(const LaunchData& reference, const LaunchData& model) {
  const bool has_function_constants = detail::Access::metal_source(model.kernel) != nullptr;
  Constants constants;
  for (const auto& [key, value] : model.constants.entries()) {
    if (has_function_constants || !parse_natural(key)) constants.set(key, value);
  }
  for (const auto& [key, value] : reference.constants.entries()) constants.set(key, value);
  return constants;
}

void inherit_bindings(const Signature& signature, LaunchData& reference,
                      const Signature& model_signature, const LaunchData& model,
                      const Buffers& buffers) {
  for (const Slot& slot : signature.slots) {
    if (const ConstValue* named = model.constants.find(slot.name)) {  // It may be a `Constant`.
      inherit_parts(signature, slot, reference, {{std::string(head_of(slot.name)), *named}});
      continue;
    }
    if (head_of(slot.name) != slot.name) continue;  // A field goes by its name alone.
    const Slot* other = counterpart(signature, slot, model_signature, buffers);
    if (other == nullptr) continue;
    if (slot.kind == Kind::sampler) {
      inherit(slot, reference.samplers, setting_for(*other, model.samplers));
    } else if (slot.kind == Kind::threadgroup) {
      inherit(slot, reference.threadgroup_memory, setting_for(*other, model.threadgroup_memory));
    } else if (const auto view = source_of(model_signature, *other, model, buffers)) {
      if (constants_for(signature, slot, reference).entries().empty())
        inherit(slot, slot.kind == Kind::texture ? reference.textures : reference.views, &*view);
    } else {
      inherit_parts(signature, slot, reference, constants_for(model_signature, *other, model));
    }
  }
}

}  // namespace iron::runner
