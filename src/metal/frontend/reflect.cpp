#include "metal/frontend/reflect.h"

#include <clang/Basic/SourceManager.h>

#include <array>
#include <map>

#include "metal/frontend/ast.h"
#include "metal/frontend/checks/unsupported.h"
#include "metal/frontend/compiler.h"
#include "metal/frontend/layout.h"
#include "support/text.h"

namespace iron::metal {
namespace {

using Kind = abi::MetalParameter::Kind;

struct Builtin {
  std::string_view name;
  unsigned most_components;
};

constexpr std::array<Builtin, 20> builtins = {{
    {"dispatch_quadgroups_per_threadgroup", 1},
    {"dispatch_simdgroups_per_threadgroup", 1},
    {"dispatch_threads_per_threadgroup", 3},
    {"grid_origin", 3},
    {"grid_size", 3},
    {"quadgroup_index_in_threadgroup", 1},
    {"quadgroups_per_threadgroup", 1},
    {"simdgroup_index_in_threadgroup", 1},
    {"simdgroups_per_threadgroup", 1},
    {"thread_execution_width", 1},
    {"thread_index_in_quadgroup", 1},
    {"thread_index_in_simdgroup", 1},
    {"thread_index_in_threadgroup", 1},
    {"thread_position_in_grid", 3},
    {"thread_position_in_threadgroup", 3},
    {"threadgroup_position_in_grid", 3},
    {"threadgroups_per_grid", 3},
    {"threads_per_grid", 3},
    {"threads_per_simdgroup", 1},
    {"threads_per_threadgroup", 3},
}};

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
bool refuses_attribute(const clang::ParmVarDecl& declaration, const Attribute& attribute) {
  if (attribute.name == "function_constant") return false;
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

void describe_builtin(const clang::ParmVarDecl& declaration, const Builtin& builtin,
                      abi::MetalParameter& parameter) {
  parameter.kind = Kind::builtin;
  parameter.attribute = builtin.name;
  const std::optional<Numbers> numbers = as_numbers(declaration.getType());
  if (numbers && (numbers->dtype == u32 || numbers->dtype == u16) &&
      numbers->components <= builtin.most_components)
    return describe_element(declaration, declaration.getType(), parameter);
  refuse(declaration,
         formatted("[[{}]] needs uint or ushort{}, not '{}'", builtin.name,
                   builtin.most_components > 1 ? ", or a vector of 2 or 3" : "", parameter.type));
}

void describe_texture(const clang::ParmVarDecl& declaration, abi::MetalParameter& parameter) {
  const llvm::ArrayRef<clang::TemplateArgument> arguments =
      template_arguments(declaration.getType());
  parameter.kind = Kind::texture;
  describe_element(declaration, arguments[0].getAsType(), parameter);
  for (const clang::EnumConstantDecl* access :
       arguments[1].getIntegralType()->getAsEnumDecl()->enumerators())
    if (llvm::APSInt::isSameValue(access->getInitVal(), arguments[1].getAsIntegral()))
      parameter.is_const = !access->getName().contains("write");
}

/// Describe a parameter that the host binds. Return whether its type allows that.
bool describe_resource(Compiler& compiler, const clang::ParmVarDecl& declaration,
                       abi::MetalParameter& parameter) {
  const clang::QualType type = declaration.getType();
  const std::string_view name = library_class_name(type);
  if (name == "texture2d") {
    describe_texture(declaration, parameter);
  } else if (name == "sampler") {
    parameter.kind = Kind::sampler;
  } else if (name == "array" || name == "array_ref") {
    refuse(declaration, "Iron does not support arrays of textures, samplers or buffers");
    return false;
  } else if (type->isPointerOrReferenceType() &&
             space_of(type->getPointeeType()) != Space::thread) {
    const clang::QualType target = type->getPointeeType();
    parameter.kind = space_of(target) == Space::threadgroup ? Kind::threadgroup : Kind::buffer;
    parameter.is_reference = type->isReferenceType();
    parameter.is_const = target.isConstant(compiler.ast());
    compiler.complete(target, declaration.getLocation());
    describe_element(declaration, target, parameter);
  } else {
    refuse(declaration,
           formatted("a kernel's parameter must point or refer to device, constant or threadgroup "
                     "memory, or be a texture, a sampler or a built-in; '{}' has type '{}'",
                     parameter.name, parameter.type));
    return false;
  }
  return true;
}

/// Describe a parameter, but for its index
abi::MetalParameter describe(Compiler& compiler, const clang::ParmVarDecl& declaration) {
  abi::MetalParameter parameter{declaration.getNameAsString(),
                                metal_spelling(compiler.ast(), declaration.getType())};
  const Table* table = nullptr;
  for (const Attribute& attribute : attributes_of(declaration)) {
    if (const auto* builtin = std::ranges::find(builtins, attribute.name, &Builtin::name);
        builtin != builtins.end()) {
      describe_builtin(declaration, *builtin, parameter);
    } else if (const auto* named = std::ranges::find(tables, attribute.name, &Table::attribute);
               named != tables.end()) {
      table = named;
    } else if (refuses_attribute(declaration, attribute)) {
      parameter.kind = Kind::builtin;
      return parameter;
    }
  }
  if (parameter.kind != Kind::builtin && !describe_resource(compiler, declaration, parameter))
    parameter.kind = Kind::builtin;
  else if (table != nullptr && table->kind != parameter.kind)
    refuse(declaration,
           formatted("[[{}]] does not fit the type '{}'", table->attribute, parameter.type));
  return parameter;
}

/// Give each parameter of one kind its own index, or else the first that is free
void assign_indices(const clang::FunctionDecl& function, const Table& table,
                    std::vector<abi::MetalParameter>& parameters) {
  std::map<unsigned, const clang::ParmVarDecl*> taken;
  std::vector<const clang::ParmVarDecl*> implicit;
  for (const clang::ParmVarDecl* declaration : function.parameters()) {
    abi::MetalParameter& parameter = parameters[declaration->getFunctionScopeIndex()];
    if (parameter.kind != table.kind) continue;
    const std::optional<Attribute> attribute = find_attribute(*declaration, table.attribute);
    if (!attribute) {
      implicit.push_back(declaration);
      continue;
    }
    parameter.index = integer_argument(*declaration, *attribute, table.last_index).value_or(0);
    const auto [holder, is_free] = taken.emplace(parameter.index, declaration);
    // Function constants may choose between parameters that share an index.
    if (!is_free && !find_attribute(*declaration, "function_constant") &&
        !find_attribute(*holder->second, "function_constant"))
      refuse(*declaration, formatted("[[{}({})]] is already taken by '{}'", table.attribute,
                                     parameter.index, holder->second->getNameAsString()));
  }
  unsigned next = 0;
  for (const clang::ParmVarDecl* declaration : implicit) {
    while (taken.contains(next)) ++next;
    if (next > table.last_index)
      refuse(*declaration, formatted("a kernel has at most {} [[{}]] parameters",
                                     table.last_index + 1, table.attribute));
    parameters[declaration->getFunctionScopeIndex()].index = next++;
  }
}

}  // namespace

abi::MetalKernel reflect(Compiler& compiler, const Catalog::Kernel& kernel) {
  const clang::FunctionDecl& function = *kernel.function;
  const clang::PresumedLoc place =
      compiler.ast().getSourceManager().getPresumedLoc(function.getLocation());
  abi::MetalKernel result{kernel.name, place.getFilename(), place.getLine(), {}};
  if (!function.getReturnType()->isVoidType()) refuse(function, "a kernel must return void");
  for (const clang::ParmVarDecl* declaration : function.parameters())
    result.parameters.push_back(describe(compiler, *declaration));
  for (const Table& table : tables) assign_indices(function, table, result.parameters);
  if (const auto limit = find_attribute(function, "max_total_threads_per_threadgroup"))
    result.max_threads = integer_argument(function, *limit, std::numeric_limits<int>::max());
  return result;
}

}  // namespace iron::metal
