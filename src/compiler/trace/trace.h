// What the rest of Iron needs of DSL kernels: listing, describing and tracing them.
#pragma once

#include <iron/const_value.h>
#include <iron/error.h>
#include <iron/kernel.h>

#include <string>
#include <vector>

#include "compiler/ir/function.h"

namespace iron::dsl {

using detail::ParameterKind;

struct Parameter {
  std::string name;
  ParameterKind kind;
  DType dtype;
};

/// Return a kernel's parameters, constants included, in the order that it declares them
std::vector<Parameter> parameters_of(const Kernel& kernel);

/// Return every kernel in the program, by name. Throws an `Error` if two share a name.
std::vector<const detail::KernelDefinition*> registered_kernels();

/// Return a kernel at each dtype, or pair of dtypes, that it lists
std::vector<Kernel> instances_of(const detail::KernelDefinition& definition);

/// What tracing throws when a kernel reads a `Constant` that has no value
class IRON_API MissingConstant : public Error {
 public:
  explicit MissingConstant(const std::string& message) : Error(Kind::usage, message) {}
};

struct Traced {
  ir::Function function;
  std::vector<std::string> warnings;
};

/// Run a kernel's C++ body, and return ops that mean what it does
Traced trace(const Kernel& kernel, const Constants& constants = {});

/// Return just the ops that the body asked for. They tell its versions apart, but are not to be
/// run.
ir::Function trace_as_written(const Kernel& kernel, const Constants& constants);

}  // namespace iron::dsl
