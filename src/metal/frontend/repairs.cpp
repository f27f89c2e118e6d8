#include "metal/frontend/repairs.h"

#include <clang/AST/Type.h>
#include <clang/Basic/DiagnosticSema.h>

#include <algorithm>
#include <map>

#include "metal/frontend/tokens.h"

namespace iron::metal {
namespace {

template <class Predicate>
bool mentions_type(const clang::Diagnostic& error, Predicate matches) {
  for (unsigned i = 0; i < error.getNumArgs(); ++i) {
    if (error.getArgKind(i) != clang::DiagnosticsEngine::ak_qualtype) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a diagnostic keeps a type as an integer.
    const auto type =
        clang::QualType::getFromOpaquePtr(reinterpret_cast<void*>(error.getRawArg(i)));
    if (!type.isNull() && matches(type)) return true;
  }
  return false;
}

bool converts_half_and_bfloat(const clang::Diagnostic& error) {
  const bool is_conversion = error.getID() == clang::diag::err_bad_cxx_cast_generic ||
                             error.getID() == clang::diag::err_init_conversion_failed ||
                             error.getID() == clang::diag::err_typecheck_convert_incompatible;
  return is_conversion &&
         mentions_type(error, [](clang::QualType type) { return type->isFloat16Type(); }) &&
         mentions_type(error, [](clang::QualType type) { return type->isBFloat16Type(); });
}

bool selects_across_spaces(const clang::Diagnostic& error) {
  return error.getID() == clang::diag::err_typecheck_cond_incompatible_operands &&
         mentions_type(error, [](clang::QualType type) { return type.hasAddressSpace(); });
}

}  // namespace

bool Repairs::learn(const clang::Diagnostic& error) {
  if (error.getNumRanges() == 0) return false;
  if (converts_half_and_bfloat(error))
    return add(error.getRanges().back().getAsRange(), "__iron_via_float");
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
