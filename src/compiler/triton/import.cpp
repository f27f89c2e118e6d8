#include "compiler/triton/import.h"

#include <algorithm>
#include <cctype>

#include "compiler/ir/verify.h"
#include "compiler/triton/group_size.h"
#include "compiler/triton/importer.h"
#include "support/errors.h"

namespace iron::triton {
namespace {

std::string as_identifier(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0; }, '_');
  return name.empty() || std::isdigit(name.front()) != 0 ? "_" + name : name;
}

std::string name_of(const Operation& kernel, const Binding& binding) {
  if (binding.argument == any_memory) return formatted("any_{}", to_string(binding.dtype));
  const std::string name = as_identifier(kernel.operands[binding.argument]);
  if (binding.kind == Binding::Kind::address) return name + "_address";
  if (binding.kind == Binding::Kind::first_element) return name + "_first";
  if (binding.kind == Binding::Kind::elements_before)
    return formatted("{}_{}_before", name, to_string(binding.counted));
  if (binding.kind == Binding::Kind::elements_in_all)
    return formatted("{}_{}_in_all", name, to_string(binding.counted));
  const bool is_own = binding.dtype == kernel.type(binding.argument).dtype;
  return is_own ? name : formatted("{}_as_{}", name, to_string(binding.dtype));
}

bool may_alias(const Binding& binding, const Needs& needs, const ImportOptions& options) {
  if (binding.kind != Binding::Kind::tensor) return false;
  const std::size_t argument = binding.argument;
  if (options.aliased.contains(argument) || needs.polled.contains(argument) ||
      needs.written.contains(any_memory))
    return true;
  if (argument == any_memory) return !needs.written.empty();
  const auto reaches_it = [&](const Binding& other) {
    return other != binding && other.kind == Binding::Kind::tensor &&
           (other.argument == argument || other.argument == any_memory);
  };
  return needs.written.contains(argument) && std::ranges::any_of(needs.bindings, reaches_it);
}

ir::Function import_with(const Module& module, const ImportOptions& options, Needs& needs) {
  const Operation& kernel = module.kernel();
  ir::Signature signature;
  signature.name = as_identifier(kernel.symbol);
  signature.line = kernel.line;
  signature.language = ir::Language::triton;
  signature.contracts = options.contracts;
  std::vector<ir::Type> types;
  for (const Binding& binding : needs.bindings) {
    signature.parameters.push_back(
        {name_of(kernel, binding), binding.dtype, may_alias(binding, needs, options)});
    const bool is_tensor = binding.kind == Binding::Kind::tensor;
    types.push_back({binding.dtype, is_tensor ? ir::Space::device : ir::Space::none});
  }
  Importer importer(module, options, needs, signature, types);
  import_entry(importer, kernel);
  return importer.finish();
}

}  // namespace

// Each attempt adds to the needs, and the first to add nothing is right.
Imported import_kernel(const Module& module, const ImportOptions& options) {
  constexpr unsigned max_attempts = 32;
  Needs needs;
  for (std::size_t k = 0; options.keeps_signature && k < module.kernel().operands.size(); ++k) {
    const Type& type = module.kernel().type(k);
    needs.bindings.push_back(
        {type.is_pointer ? Binding::Kind::tensor : Binding::Kind::scalar, k, type.dtype});
  }
  for (unsigned attempt = 0; attempt < max_attempts; ++attempt) {
    const Needs before = needs;
    ir::Function function = import_with(module, options, needs);
    if (needs != before) continue;
    ir::verify_input(function);
    const unsigned threads = choose_group_size(function, options.warps);
    return {std::move(function), std::move(needs.bindings), std::move(needs.written), threads};
  }
  throw module.kernel().error(
      formatted("passes pointers along a chain of more than {} variables", max_attempts));
}

}  // namespace iron::triton
