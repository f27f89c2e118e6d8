#include "metal/frontend/reflect.h"

#include <clang/AST/RecordLayout.h>
#include <clang/Basic/SourceManager.h>

#include <array>
#include <map>

#include "metal/frontend/ast.h"
#include "metal/frontend/builtins.h"
#include "metal/frontend/checks/unsupported.h"
#include "metal/frontend/compiler.h"
#include "metal/frontend/layout.h"
#include "support/text.h"

namespace iron::metal {
namespace {

using Kind = abi::MetalParameter::Kind;

/// One of the tables that the host binds arguments in
struct Table {
  Kind kind;
  std::string_view attribute;
  unsigned last_index;
};

constexpr std::array<Table, 4> tables = {{{Kind::buffer, "buffer", 30},
                                          {Kind::threadgroup, "threadgroup", 30},
                                          {Kind::texture, "texture", 127},
                                          {Kind::sampler, "sampler", 15}}};

/// Refuse an attribute that Iron lacks, or that looks like a slip. Any other is ignored, as in C++.
bool refuses_attribute(const clang::ValueDecl& declaration, const Attribute& attribute) {
  if (attribute.name == "function_constant" || attribute.name == "id") return false;
  std::vector<std::string> known = {"function_constant"};
  for (const Builtin& builtin : builtins) known.emplace_back(builtin.name);
  for (const Table& table : tables) known.emplace_back(table.attribute);
  const std::optional<std::string> refusal = refusal_of_name(attribute.name);
  const std::string hint = suggestion(attribute.name, known);
  if (!refusal && hint.empty()) return false;
  refuse(declaration.getASTContext(), attribute.location,
         refusal.value_or(formatted("unknown attribute '{}'{}", attribute.name, hint)));
  return true;
}

class Reflector {
 public:
  Reflector(Compiler& compiler, Reflection& reflection)
      : compiler_(compiler),
        parameters_(reflection.kernel.parameters),
        destinations_(reflection.destinations) {}

  void add(const clang::ValueDecl& declaration, const std::string& name,
           const Destination& destination) {
    for (const Attribute& attribute : attributes_of(declaration)) {
      if (const Builtin* builtin = find_builtin(attribute.name))
        return add_builtin(declaration, *builtin, name, destination);
      if (std::ranges::count(tables, attribute.name, &Table::attribute) == 0 &&
          attribute.name != "coherent" && refuses_attribute(declaration, attribute))
        return;
    }
    add_resources(declaration, declaration.getType(), name, destination, 0);
  }

  /// Give each parameter of one kind its own index, or else the first that is free
  void assign_indices(const Table& table) {
    std::map<unsigned, std::size_t> taken;
    std::vector<std::size_t> implicit;
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      if (parameters_[i].kind != table.kind) continue;
      const auto& [declaration, element] = sources_[i];
      const std::optional<Attribute> attribute = find_attribute(*declaration, table.attribute);
      if (!attribute) {
        implicit.push_back(i);
        continue;
      }
      parameters_[i].index =
          integer_argument(*declaration, *attribute, table.last_index).value_or(0) + element;
      const auto [holder, is_free] = taken.emplace(parameters_[i].index, i);
      // Function constants may choose between parameters that share an index.
      if (!is_free && !find_attribute(*declaration, "function_constant") &&
          !find_attribute(*sources_[holder->second].declaration, "function_constant"))
        refuse(*declaration, formatted("[[{}({})]] is already taken by '{}'", table.attribute,
                                       parameters_[i].index, parameters_[holder->second].name));
    }
    unsigned next = 0;
    for (const std::size_t i : implicit) {
      while (taken.contains(next)) ++next;
      taken.emplace(parameters_[i].index = next, i);
    }
    if (!taken.empty() && taken.rbegin()->first > table.last_index)
      refuse(*sources_[taken.rbegin()->second].declaration,
             formatted("a kernel has at most {} [[{}]] parameters", table.last_index + 1,
                       table.attribute));
  }

 private:
  struct Source {
    const clang::ValueDecl* declaration;
    unsigned element;  // In an array, whose indices are consecutive.
  };

  void keep(abi::MetalParameter parameter, Source source, const Destination& destination) {
    parameters_.push_back(std::move(parameter));
    sources_.push_back(source);
    destinations_.push_back(destination);
  }

  void add_builtin(const clang::ValueDecl& declaration, const Builtin& builtin,
                   const std::string& name, const Destination& destination) {
    const clang::QualType type = declaration.getType();
    abi::MetalParameter parameter{name, metal_spelling(compiler_.ast(), type), Kind::builtin, 0,
                                  std::string(builtin.name)};
    const std::optional<Numbers> numbers = as_numbers(type);
    if (!numbers || (numbers->dtype != u32 && numbers->dtype != u16) ||
        numbers->components > builtin.most_components)
      return refuse(
          declaration,
          formatted("[[{}]] needs uint or ushort{}, not '{}'", builtin.name,
                    builtin.most_components > 1 ? ", or a vector of 2 or 3" : "", parameter.type));
    parameter.dtype = numbers->dtype;
    parameter.components = numbers->components;
    for (const abi::MetalParameter& other : parameters_) {
      if (other.kind == Kind::builtin && builtin.most_components > 1 &&
          find_builtin(other.attribute)->most_components > 1 &&
          other.components != parameter.components)
        return refuse(
            declaration,
            formatted(
                "[[{}]] is a '{}' and [[{}]] a '{}': they must have as many components as each other",
                builtin.name, parameter.type, other.attribute, other.type));
    }
    keep(std::move(parameter), {&declaration, 0}, destination);
  }

  void add_resources(const clang::ValueDecl& declaration, clang::QualType type,
                     const std::string& name, Destination destination, unsigned element) {
    const clang::ASTContext& ast = compiler_.ast();
    if (std::optional<abi::MetalParameter> parameter =
            as_resource(compiler_, declaration, type, name)) {
      parameter->is_coherent |=
          find_attribute(declaration, "coherent") || compiler_.dialect().has_other_coherence;
      for (const Table& table : tables) {
        if (table.kind != parameter->kind && find_attribute(declaration, table.attribute))
          refuse(declaration,
                 formatted("[[{}]] does not fit the type '{}'", table.attribute, parameter->type));
      }
      return keep(std::move(*parameter), {&declaration, element}, destination);
    }
    if (library_class_name(type) == "array") {
      const clang::QualType part = template_arguments(type)[0].getAsType();
      const std::uint64_t count = template_arguments(type)[1].getAsIntegral().getZExtValue();
      const unsigned errors = compiler_.error_count();
      for (unsigned i = 0;
           i < std::min<std::uint64_t>(count, 1024) && compiler_.error_count() == errors; ++i) {
        add_resources(declaration, part, formatted("{}[{}]", name, i), destination, i);
        destination.offset += static_cast<std::size_t>(ast.getTypeSizeInChars(part).getQuantity());
      }
    } else if (const clang::RecordDecl* record = type->getAsRecordDecl();
               record != nullptr && !is_in_library(*record)) {
      for (const clang::FieldDecl* field : record->fields())
        add(*field, formatted("{}.{}", name, field->getNameAsString()),
            {destination.argument, destination.global,
             destination.offset + (ast.getFieldOffset(field) / 8)});
    } else {
      refuse(declaration,
             formatted(
                 "a kernel's parameter must point or refer to device, constant or threadgroup "
                 "memory, or be a texture, a sampler, a tensor or a built-in; '{}' has type '{}'",
                 name, metal_spelling(ast, type)));
    }
  }

  Compiler& compiler_;
  std::vector<abi::MetalParameter>& parameters_;
  std::vector<Destination>& destinations_;
  std::vector<Source> sources_;
};

void read_group_limits(const clang::FunctionDecl& function, abi::MetalKernel& kernel) {
  constexpr unsigned most = std::numeric_limits<int>::max();
  if (const auto limit = find_attribute(function, "max_total_threads_per_threadgroup"))
    kernel.max_threads = integer_argument(function, *limit, most);
  const auto required = find_attribute(function, "required_threads_per_threadgroup");
  if (!required) return;
  std::array<unsigned, 3> sides{1, 1, 1};
  for (std::size_t axis = 0;
       axis < std::clamp<std::size_t>(required->arguments.size(), 1, sides.size()); ++axis)
    sides[axis] = integer_argument(function, *required, most, axis).value_or(1);
  kernel.required_threads = sides;
}

}  // namespace

Reflection reflect(Compiler& compiler, const Catalog::Kernel& kernel,
                   const std::vector<const clang::VarDecl*>& globals) {
  const clang::FunctionDecl& function = *kernel.function;
  const clang::PresumedLoc place =
      compiler.ast().getSourceManager().getPresumedLoc(function.getLocation());
  Reflection result{{kernel.name, place.getFilename(), place.getLine(), {}}, {}};
  if (!function.getReturnType()->isVoidType()) refuse(function, "a kernel must return void");
  Reflector reflector(compiler, result);
  for (const clang::ParmVarDecl* parameter : function.parameters())
    reflector.add(*parameter, parameter->getNameAsString(), {parameter->getFunctionScopeIndex()});
  for (const clang::VarDecl* global : globals)
    reflector.add(*global, global->getNameAsString(), {0, compiler.symbol(*global)});
  for (const Table& table : tables) reflector.assign_indices(table);
  read_group_limits(function, result.kernel);
  return result;
}

}  // namespace iron::metal
