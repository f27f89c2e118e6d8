#include "metal/frontend/repairs.h"

#include <clang/Basic/DiagnosticSema.h>

#include <algorithm>
#include <map>

#include "metal/frontend/ast.h"
#include "metal/frontend/tokens.h"
#include "support/text.h"

namespace iron::metal {
namespace {

std::vector<clang::QualType> types_in(const clang::Diagnostic& error) {
  std::vector<clang::QualType> types;
  for (unsigned i = 0; i < error.getNumArgs(); ++i) {
    if (error.getArgKind(i) != clang::DiagnosticsEngine::ak_qualtype) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a diagnostic keeps a type as an integer.
    auto* const pointer = reinterpret_cast<void*>(error.getRawArg(i));
    if (pointer != nullptr) types.push_back(clang::QualType::getFromOpaquePtr(pointer));
  }
  return types;
}

bool converts_half_and_bfloat(const clang::Diagnostic& error) {
  const bool is_conversion = error.getID() == clang::diag::err_bad_cxx_cast_generic ||
                             error.getID() == clang::diag::err_init_conversion_failed ||
                             error.getID() == clang::diag::err_typecheck_convert_incompatible;
  return is_conversion &&
         std::ranges::any_of(types_in(error),
                             [](clang::QualType type) { return type->isFloat16Type(); }) &&
         std::ranges::any_of(types_in(error),
                             [](clang::QualType type) { return type->isBFloat16Type(); });
}

/// Return the helper that gives a pointer or object the address space that it is bound to, or ""
std::string helper_into_space(const clang::Diagnostic& error) {
  const bool binds_object = error.getID() == clang::diag::err_reference_bind_drops_quals;
  if (!binds_object && error.getID() != clang::diag::err_init_conversion_failed &&
      error.getID() != clang::diag::err_typecheck_incompatible_address_space)
    return "";
  std::set<Space> spaces;
  std::set<const clang::Type*> targets;
  for (clang::QualType type : types_in(error)) {
    if (!binds_object && !type->isPointerType() && !type->isArrayType()) return "";
    if (!binds_object)
      type = type->isArrayType() ? type->getAsArrayTypeUnsafe()->getElementType()
                                 : type->getPointeeType();
    spaces.insert(space_of(type));
    targets.insert(type.getCanonicalType().getTypePtr());
  }
  if (targets.size() != 1 || spaces.size() != 2 || !spaces.contains(Space::thread)) return "";
  return formatted("__iron_{}_in<{}>", binds_object ? "object" : "pointer",
                   static_cast<unsigned>(*spaces.rbegin()));
}

bool selects_across_spaces(const clang::Diagnostic& error) {
  return error.getID() == clang::diag::err_typecheck_cond_incompatible_operands &&
         std::ranges::any_of(types_in(error),
                             [](clang::QualType type) { return type.hasAddressSpace(); });
}

}  // namespace

bool Repairs::learn(const clang::Diagnostic& error) {
  if (error.getNumRanges() == 0) return false;
  if (converts_half_and_bfloat(error))
    return add(error.getRanges().back().getAsRange(), "__iron_via_float");
  if (const std::string helper = helper_into_space(error); !helper.empty())
    return add(error.getRanges().back().getAsRange(), helper);
  if (!selects_across_spaces(error)) return false;
  bool is_new = false;
  for (const clang::CharSourceRange& operand : error.getRanges())
    is_new |= add(operand.getAsRange(), "__iron_any_space");
  return is_new;
}

bool Repairs::add(clang::SourceRange range, const std::string& helper) {
  const Operand operand{range.getBegin(), range.getEnd(), helper};
  operands_.insert(operand);
  return !applied_.contains(operand);
}

void Repairs::apply(Tokens& tokens) {
  applied_ = operands_;
  if (operands_.empty()) return;
  std::map<clang::SourceLocation, std::size_t> indices;
  for (const auto& [first, last, helper] : operands_)
    indices[first] = indices[last] = tokens.size();
  for (std::size_t i = 0; i < tokens.size(); ++i)
    if (const auto found = indices.find(tokens[i].getLocation()); found != indices.end())
      found->second = i;

  // Of two operands that start together, the longer opens first.
  std::vector<Operand> ordered(operands_.begin(), operands_.end());
  std::ranges::sort(ordered, std::greater(),
                    [&](const Operand& operand) { return indices[std::get<1>(operand)]; });
  for (const auto& [first, last, helper] : ordered) {
    if (indices[first] == tokens.size() || indices[last] == tokens.size()) continue;
    tokens.insert_before(indices[first], "(" + helper + "(),");
    tokens.insert_after(indices[last], ")");
  }
}

}  // namespace iron::metal
