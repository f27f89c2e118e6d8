// Showing the checker the alignments that Metal's types demand.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include <vector>

namespace llvm {
class Module;
class Type;
}  // namespace llvm

namespace clang {
class ASTContext;
class ExplicitCastExpr;
class QualType;
}  // namespace clang

namespace iron::metal {

/// Make accesses through a cast claim the alignment of the type that it casts to
///
/// Where clang can see the variable or object behind a cast, it keeps that one's alignment, and the
/// checker would not learn that a `float2` is read at an odd `float`. A thread's own memory is left
/// alone unless `is_checked`, since a GPU would trust the claim.
void demand_alignment(const clang::ASTContext& ast, clang::ExplicitCastExpr& cast, bool is_checked);

/// Return the vector types that have been instantiated, but for the packed ones
std::vector<clang::QualType> vector_types(clang::ASTContext& ast);

using VectorAlignments = llvm::DenseMap<const llvm::Type*, unsigned>;

/// Give the address of each component the `vector_alignment` of the vector that it is taken from
void mark_components(llvm::Module& module, const VectorAlignments& alignments);

}  // namespace iron::metal
