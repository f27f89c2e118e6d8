#include "metal/frontend/repairs.h"

#include <clang/Basic/DiagnosticSema.h>

#include <algorithm>
#include <set>

#include "metal/frontend/ast.h"
#include "metal/frontend/dialect/tokens.h"
#include "support/text.h"

namespace iron::metal {
namespace {

namespace tok = clang::tok;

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

bool casts_half_and_bfloat(const clang::Diagnostic& error) {
  return error.getID() == clang::diag::err_bad_cxx_cast_generic &&
         std::ranges::any_of(types_in(error),
                             [](clang::QualType type) { return type->isFloat16Type(); }) &&
         std::ranges::any_of(types_in(error),
                             [](clang::QualType type) { return type->isBFloat16Type(); });
}

std::string helper_into(Space space, bool is_object) {
  return formatted("__iron_{}_in<{}>", is_object ? "object" : "pointer",
                   static_cast<unsigned>(space));
}

/// Return the helper that gives a pointer or object the address space that it is bound to, or ""
std::string helper_for_binding(const clang::Diagnostic& error) {
  const std::vector<clang::QualType> types = types_in(error);
  const bool is_cast = error.getID() == clang::diag::err_bad_cxx_cast_generic ||
                       error.getID() == clang::diag::err_bad_cxx_cast_qualifiers_away;
  const bool is_object = error.getID() == clang::diag::err_reference_bind_drops_quals ||
                         (is_cast && !types.empty() && types.back()->isReferenceType());
  if (!is_cast && !is_object && error.getID() != clang::diag::err_init_conversion_failed &&
      error.getID() != clang::diag::err_typecheck_incompatible_address_space)
    return "";
  std::set<Space> spaces;
  std::set<const clang::Type*> targets;
  for (clang::QualType type : types) {
    if (is_object)
      type = type.getNonReferenceType();
    else if (type->isArrayType())
      type = type->getAsArrayTypeUnsafe()->getElementType();
    else if (type->isPointerType())
      type = type->getPointeeType();
    else
      return "";
    spaces.insert(space_of(type));
    targets.insert(type.getCanonicalType().getTypePtr());
  }
  if ((targets.size() != 1 && !is_cast) || spaces.size() != 2 || !spaces.contains(Space::thread))
    return "";
  return helper_into(*spaces.rbegin(), is_object);
}

bool selects_across_spaces(const clang::Diagnostic& error) {
  return error.getID() == clang::diag::err_typecheck_cond_incompatible_operands &&
         std::ranges::any_of(types_in(error),
                             [](clang::QualType type) { return type.hasAddressSpace(); });
}

/// The tokens from `begin` up to `end`
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// Step over a token, or over what can only be a template's arguments
std::size_t after_operand_part(const Tokens& tokens, std::size_t index) {
  const std::optional<std::size_t> end =
      tokens.is(index, tok::less) ? tokens.after_angles(index) : std::nullopt;
  return end && tokens.is(*end, tok::l_paren, tok::coloncolon) ? *end : tokens.after(index);
}

Span find_argument(const Tokens& tokens, std::size_t name, unsigned position) {
  const std::size_t opener =
      tokens.is(name + 1, tok::less) ? after_operand_part(tokens, name + 1) : name + 1;
  if (!tokens.is(opener, tok::l_paren)) return {};
  Span span{opener, opener};
  for (unsigned i = 0; i < position; ++i) {
    if (tokens.is(span.end, tok::r_paren, tok::eof)) return {};
    span.begin = ++span.end;
    while (!tokens.is(span.end, tok::comma, tok::r_paren, tok::eof))
      span.end = after_operand_part(tokens, span.end);
  }
  return span;
}

}  // namespace

bool Repairs::learn(const clang::Diagnostic& error) {
  last_error_ = error.getLocation();
  if (error.getNumRanges() == 0) return false;
  const auto wrap = [&](clang::CharSourceRange range, const std::string& helper) {
    return add({range.getBegin(), range.getEnd()}, helper);
  };
  if (casts_half_and_bfloat(error)) return wrap(error.getRanges().back(), "__iron_via_float");
  if (const std::string helper = helper_for_binding(error); !helper.empty())
    return wrap(error.getRanges().back(), helper);
  if (!selects_across_spaces(error)) return false;
  bool is_new = false;
  for (const clang::CharSourceRange& operand : error.getRanges())
    is_new |= wrap(operand, "__iron_any_space");
  return is_new;
}

void Repairs::learn_from_note(const clang::Diagnostic& note) {
  // After three that describe the candidate: two spaces, whether it is a reference, and its place
  if (note.getID() != clang::diag::note_ovl_candidate_bad_addrspace || note.getNumArgs() != 7)
    return;
  const auto from = static_cast<clang::LangAS>(note.getRawArg(3));
  const auto to = static_cast<clang::LangAS>(note.getRawArg(4));
  if (from == clang::LangAS::Default && clang::isTargetAddressSpace(to))
    add({last_error_, last_error_, static_cast<unsigned>(note.getRawArg(6))},
        helper_into(static_cast<Space>(clang::toTargetAddressSpace(to)), note.getRawArg(5) != 0));
}

bool Repairs::add(const Operand& operand, const std::string& helper) {
  helpers_.emplace(operand, helper);
  return !applied_.contains(operand);
}

void Repairs::apply(Tokens& tokens) {
  omissions_.apply(tokens);
  applied_ = helpers_;
  if (helpers_.empty()) return;
  std::map<clang::SourceLocation, std::size_t> indices;
  for (const auto& [operand, helper] : helpers_)
    indices[operand.first] = indices[operand.last] = tokens.size();
  for (std::size_t i = 0; i < tokens.size(); ++i)
    if (const auto found = indices.find(tokens[i].getLocation()); found != indices.end())
      found->second = i;

  // Of two operands that start together, the longer opens first.
  std::multimap<std::size_t, std::pair<Span, std::string>, std::greater<>> by_end;
  for (const auto& [operand, helper] : helpers_) {
    const Span span = operand.argument > 0
                          ? find_argument(tokens, indices[operand.first], operand.argument)
                          : Span{indices[operand.first], indices[operand.last] + 1};
    if (span.begin < span.end && span.end < tokens.size() && !tokens.is_erased(span.begin))
      by_end.insert({span.end, {span, helper}});
  }
  for (const auto& [span, helper] : llvm::make_second_range(by_end)) {
    tokens.insert_before(span.begin, "(" + helper + "(),");
    tokens.insert_after(span.end - 1, ")");
  }
}

}  // namespace iron::metal
