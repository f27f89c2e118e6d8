// The stages of lowering, in the order that they run. Each has a file of its own.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "abi/metal.h"
#include "metal/frontend/frontend.h"

namespace llvm {
class Function;

}  // namespace llvm

namespace iron::metal {

class Kernel;
class Target;

/// Give function constants their values, and return the symbols of those that have none
std::vector<std::string> specialize(Kernel& kernel, const abi::MetalRequest& request,
                                    const abi::MetalReply& reply,
                                    const std::vector<std::string>& symbols);

/// Make the entry set the program-scope constants, and call the kernel with its arguments
void build_entry(Kernel& kernel, llvm::Function& function,
                 const std::vector<Destination>& destinations);

/// Check each subscript whose element is accessed against the length of its own row or member
void check_subscripts(Kernel& kernel);

/// Mark the results that Metal leaves unspecified, and the ends of functions that lack a `return`
void mark_unspecified(Kernel& kernel);

/// Give what C++ leaves undefined the meaning that it has on a GPU. No pass may run before this.
void define_behaviour(Kernel& kernel);

/// Make each of the user's variables undefined where it is declared and after its scope, and drop
/// lifetime markers
void mark_declarations(Kernel& kernel);

/// Drop the checks of subscripts that are now known to pass
void prune_subscripts(llvm::Function& function);

/// Inline everything into the entry, noting the order of steps, and promote variables
void flatten(Kernel& kernel, Target& target);

/// Mark each test for NaN that finds one, since fast maths may take it to be false
void mark_nan_tests(Kernel& kernel, const std::set<std::string>& lines_that_honour_nan);

/// Number barriers and SIMD-group calls in source order
void number_steps(Kernel& kernel);

/// Refuse those of these constants that live code uses, or make them zeros. Return whether any is.
bool settle_unset_constants(Kernel& kernel, const abi::MetalRequest& request,
                            std::vector<std::string> unset);

/// Refuse what cannot run, and note the parameters and threadgroup memory that are used
///
/// Dead code must be gone.
void validate(Kernel& kernel);

/// Do the stages below, and write the shared library
void lower_to_host(Kernel& kernel, Target& target, const abi::MetalRequest& request);

/// Give each variable its place, and in checked code route every access through the checker
void place_memory(Kernel& kernel);

/// Make the entry run a whole group in loops over vectors of threads, or return why it cannot
std::optional<std::string> run_in_loops(Kernel& kernel, Target& target);

/// Turn builtins into calls of the runtime, and make loops spend fuel
void call_runtime(Kernel& kernel);

}  // namespace iron::metal
