// A Metal kernel's rules for its arguments, which are the same on every device.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "abi/metal.h"
#include "runtime/program.h"

namespace iron::device {

/// A kernel from a `.metal` file. It takes an argument for each parameter that is no built-in.
class MetalProgram : public Program {
 public:
  const abi::MetalKernel& reflection() const { return reflection_; }

  /// Return all those of the file, whether or not this kernel uses them
  const std::vector<abi::MetalFunctionConstant>& function_constants() const { return constants_; }

  void check(const Grid& grid, std::span<const Argument> arguments) const final;

  /// Give the device the findings for a size of group, which need not be one that `Grid` allows
  virtual void check_limits(Dim3 group, std::span<const Argument> arguments) const = 0;

 protected:
  MetalProgram(abi::MetalKernel reflection, std::vector<abi::MetalFunctionConstant> constants)
      : reflection_(std::move(reflection)), constants_(std::move(constants)) {}

  void check_arguments(std::span<const Argument> arguments) const;

 private:
  abi::MetalKernel reflection_;
  std::vector<abi::MetalFunctionConstant> constants_;
};

/// Whether elements of a dtype may lie behind a buffer parameter. No dtype is one that Metal lacks.
///
/// Pointers to bytes, to `void` and to structs take any. So do those to vectors and atomics of
/// integers, through which kernels move and swap the bits of other types.
bool takes_elements(const abi::MetalParameter& parameter, std::optional<DType> dtype);

/// Return what is wrong with an argument, as a sentence, or ""
std::string mistake_in(const abi::MetalParameter& parameter, const Argument& argument);

/// Return how many axes the array for a texture or a tensor has, but for channels, or else 0
unsigned axes_of(const abi::MetalParameter& parameter);

/// Return every key that sets one of these: its name or index, and "name[1]" for a component
std::vector<std::string> keys_of(const std::vector<abi::MetalFunctionConstant>& constants);

}  // namespace iron::device
