#include <iron/kernel.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "compiler/trace/trace.h"
#include "support/errors.h"

namespace iron {
namespace {

using detail::KernelDefinition;
using detail::KernelInstance;

std::vector<const KernelDefinition*>& definitions() {
  static std::vector<const KernelDefinition*> all;
  return all;
}

std::string listed(const KernelDefinition& definition, DType KernelInstance::* which) {
  std::vector<std::string> names;
  for (const KernelInstance& instance : definition.instances) {
    const std::string name(to_string(instance.*which));
    if (std::ranges::find(names, name) == names.end()) names.push_back(name);
  }
  return join(names);
}

std::vector<std::string_view> split_declarations(std::string_view signature) {
  std::vector<std::string_view> declarations;
  std::size_t start = 0;
  int brackets = 0;
  int angles = 0;
  for (std::size_t at = 0; at < signature.size(); ++at) {
    const char c = signature[at];
    if (c == '(' || c == '[' || c == '{') ++brackets;
    if (c == ')' || c == ']' || c == '}') --brackets;
    if (brackets > 0) continue;  // In there, < and > are comparisons.
    if (c == '<') ++angles;
    if (c == '>') --angles;
    if (c == ',' && angles == 0) {
      declarations.push_back(signature.substr(start, at - start));
      start = at + 1;
    }
  }
  if (!trim(signature).empty()) declarations.push_back(signature.substr(start));
  return declarations;
}

std::string_view last_identifier(std::string_view declaration) {
  declaration = trim(declaration);
  const auto in_name = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '\\' || c > 127;
  };
  std::size_t start = declaration.size();
  while (start > 0 && in_name(static_cast<unsigned char>(declaration[start - 1]))) --start;
  return declaration.substr(start);
}

}  // namespace

bool detail::register_kernel(const KernelDefinition& definition) noexcept {
  definitions().push_back(&definition);
  return true;
}

Kernel::Kernel(const KernelDefinition& definition, DType t, std::optional<DType> u)
    : definition_(&definition) {
  if (u && !definition.has_u) {
    throw error_at(definition.line, "{} has one dtype, and was given two", name());
  }
  for (const KernelInstance& instance : definition.instances) {
    if (instance.t != t || (u && instance.u != *u)) continue;
    if (instance_ != nullptr && definition.has_u && !u) {
      throw error_at(definition.line,
                     "{} needs its second dtype: call kernel_ir_for(t, u) with u in {}", name(),
                     listed(definition, &KernelInstance::u));
    }
    instance_ = &instance;
  }
  if (instance_ != nullptr) return;
  const bool has_t =
      std::ranges::any_of(definition.instances, [&](const auto& one) { return one.t == t; });
  throw error_at(definition.line, "{} does not support {} = {}: it lists {}", name(),
                 has_t ? "U" : "T", to_string(has_t ? u.value_or(t) : t),
                 listed(definition, has_t ? &KernelInstance::u : &KernelInstance::t));
}

Kernel::Kernel(detail::MetalSource source)
    : metal_(std::make_shared<detail::MetalSource>(std::move(source))) {}

Kernel::Kernel(detail::CudaSource source)
    : cuda_(std::make_shared<detail::CudaSource>(std::move(source))) {}

std::string_view Kernel::name() const {
  if (definition_ != nullptr) return definition_->name;
  return metal_ ? metal_->function : cuda_->function;
}

void Kernel::require_dsl() const {
  if (definition_ != nullptr) return;
  throw usage_error("{} is a kernel in {}, so it has no dtype or IR", name(),
                    metal_ ? metal_->file : cuda_->file);
}

const KernelDefinition& Kernel::definition() const {
  require_dsl();
  return *definition_;
}

const KernelInstance& Kernel::instance() const {
  require_dsl();
  return *instance_;
}

std::string Kernel::entry_name() const {
  if (definition_ == nullptr) return std::string(name());
  const std::string first = formatted("{}_{}", name(), to_string(instance_->t));
  return definition_->has_u ? formatted("{}_{}", first, to_string(instance_->u)) : first;
}

namespace dsl {

std::vector<Parameter> parameters_of(const Kernel& kernel) {
  const auto types = detail::Access::instance(kernel).parameters;
  const auto declarations = split_declarations(detail::Access::definition(kernel).signature);
  if (declarations.size() != types.size()) {
    throw error_at(detail::Access::definition(kernel).line,
                   "cannot read the parameter names of {}: write them out, without macros",
                   kernel.name());
  }
  std::vector<Parameter> parameters;
  for (std::size_t place = 0; place < types.size(); ++place) {
    const std::string name(last_identifier(declarations[place]));
    parameters.push_back({name.empty() ? formatted("unnamed_{}", place) : name, types[place].kind,
                          types[place].dtype});
  }
  return parameters;
}

std::vector<const KernelDefinition*> registered_kernels() {
  auto sorted = definitions();
  std::ranges::stable_sort(sorted, {},
                           [](const auto* kernel) { return std::string_view(kernel->name); });
  std::vector<const KernelDefinition*> kernels;
  for (const KernelDefinition* kernel : sorted) {
    if (kernels.empty() || std::string_view(kernels.back()->name) != kernel->name) {
      kernels.push_back(kernel);
      continue;
    }
    // A header's kernel registers once for each file that includes it, by whatever path.
    const SourceLine first = kernels.back()->line;
    std::error_code unreadable;
    const bool same_file = std::string_view(first.file) == kernel->line.file ||
                           std::filesystem::equivalent(first.file, kernel->line.file, unreadable);
    if (!same_file || first.line != kernel->line.line) {
      throw error_at(kernel->line, "there is already a kernel named {}, at {}", kernel->name,
                     to_string(first));
    }
  }
  return kernels;
}

std::vector<Kernel> instances_of(const KernelDefinition& definition) {
  std::vector<Kernel> kernels;
  for (const KernelInstance& instance : definition.instances) {
    kernels.push_back(detail::Access::make<Kernel>(
        definition, instance.t, definition.has_u ? std::optional(instance.u) : std::nullopt));
  }
  return kernels;
}

}  // namespace dsl
}  // namespace iron
