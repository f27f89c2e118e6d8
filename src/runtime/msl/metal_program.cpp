#include "runtime/msl/metal_program.h"

#include <algorithm>

#include "support/errors.h"

namespace iron::device {
namespace {

using abi::MetalParameter;
using Element = MetalParameter::Element;
using Kind = MetalParameter::Kind;

// Returns what is wrong with the argument, as the end of a sentence about its parameter, or "".
std::string buffer_mistake(const MetalParameter& parameter, const Argument& argument) {
  if (const auto& number = argument.number()) {
    const bool is_scalar = parameter.element == Element::scalar && parameter.is_const;
    if (!is_scalar || !parameter.dtype) return "and needs a buffer";
    return number->fits(*parameter.dtype) ? "" : "which cannot hold " + number->to_string();
  }
  const auto& buffer = argument.buffer();
  if (!buffer) return "and needs a buffer";
  if (buffer->data() == nullptr && buffer->size() > 0) return "and its buffer is a null pointer";
  const bool is_raw = buffer->dtype() == u8;
  if (is_raw || takes_elements(parameter, buffer->dtype())) return "";
  return formatted("and its buffer holds {}", to_string(buffer->dtype()));
}

std::string texture_mistake(const MetalParameter& parameter, const Argument& argument) {
  const auto& texture = argument.texture();
  if (!texture) return "and needs a texture";
  const DType texel = texture->texels().dtype();
  // A texture of floats reads narrow integers as normalised.
  const bool suits = is_float(parameter.dtype.value_or(f32)) ? is_float(texel) || size_of(texel) < 4
                                                             : is_integer(texel);
  return suits ? "" : formatted("and its texels are {}", to_string(texel));
}

std::string mistake(const MetalParameter& parameter, const Argument& argument) {
  if (argument.is_empty() && !parameter.is_used) return "";
  switch (parameter.kind) {
    case Kind::buffer: return buffer_mistake(parameter, argument);
    case Kind::texture: return texture_mistake(parameter, argument);
    case Kind::sampler: return argument.sampler() ? "" : "and needs a Sampler";
    default: return argument.threadgroup_bytes() ? "" : "and needs ThreadgroupBytes";
  }
}

}  // namespace

void MetalProgram::check(const Grid& /*grid*/, std::span<const Argument> arguments) const {
  check_arguments(arguments);
}

void MetalProgram::check_arguments(std::span<const Argument> arguments) const {
  std::vector<const MetalParameter*> passed;
  for (const MetalParameter& parameter : reflection_.parameters) {
    if (parameter.kind != Kind::builtin) passed.push_back(&parameter);
  }
  if (arguments.size() != passed.size()) {
    std::vector<std::string> names;
    for (const MetalParameter* parameter : passed) names.push_back(parameter->name);
    throw usage_error("{} takes {} ({}), and was given {}", reflection_.name,
                      counted(names.size(), "argument"), join(names), arguments.size());
  }
  for (std::size_t i = 0; i < passed.size(); ++i) {
    const std::string problem = mistake(*passed[i], arguments[i]);
    if (problem.empty()) continue;
    throw usage_error("{}: '{}' is `{}`, {}", reflection_.name, passed[i]->name, passed[i]->type,
                      problem);
  }
}

bool takes_elements(const MetalParameter& parameter, std::optional<DType> dtype) {
  if (!parameter.dtype || parameter.dtype == dtype) return true;
  if (parameter.element == Element::scalar) return parameter.dtype == i8 || parameter.dtype == u8;
  return !is_float(*parameter.dtype);
}

std::vector<std::string> keys_of(const std::vector<abi::MetalFunctionConstant>& constants) {
  std::vector<std::string> keys;
  for (const abi::MetalFunctionConstant& constant : constants) {
    for (const std::string& key : {constant.name, formatted("{}", constant.index)}) {
      keys.push_back(key);
      for (unsigned i = 0; i < constant.components; ++i)
        keys.push_back(formatted("{}[{}]", key, i));
    }
  }
  return keys;
}

}  // namespace iron::device
