#include "runtime/msl/metal_program.h"

#include <algorithm>

#include "runtime/msl/bindings.h"
#include "support/errors.h"

namespace iron::device {
namespace {

using abi::MetalParameter;
using Element = MetalParameter::Element;
using Kind = MetalParameter::Kind;

// Returns what is wrong with the argument, as the end of a sentence about its parameter, or "".
std::string buffer_mistake(const MetalParameter& parameter, const Argument& argument) {
  if (const auto& number = argument.number()) {
    const bool is_scalar =
        parameter.element == Element::scalar && parameter.is_const && !parameter.rank;
    if (!is_scalar || !parameter.dtype) return "and needs a buffer";
    return number->fits(*parameter.dtype) ? "" : "which cannot hold " + number->to_string();
  }
  const auto& tensor = argument.tensor();
  if (parameter.rank && *parameter.rank != (tensor ? tensor->extents().size() : 1))
    return formatted("and needs a shape of {}", counted(*parameter.rank, "axis", "axes"));
  const std::optional<BufferView> buffer =
      tensor && parameter.rank ? tensor->elements() : argument.buffer();
  if (!buffer) return "and needs a buffer";
  if (buffer->data() == nullptr && buffer->size() > 0) return "and its buffer is a null pointer";
  if (tensor && buffer->dtype() != parameter.dtype)
    return formatted("and its buffer holds {}", to_string(buffer->dtype()));
  const bool is_raw = buffer->dtype() == u8;
  if (is_raw || takes_elements(parameter, buffer->dtype())) return "";
  return formatted("and its buffer holds {}", to_string(buffer->dtype()));
}

std::string texture_mistake(const MetalParameter& parameter, const Argument& argument) {
  const auto& texture = argument.texture();
  if (!texture) return "and needs a texture";
  using enum abi::TextureType;
  if ((axes_of(parameter) < 3 && texture->slices() > 1) ||
      (axes_of(parameter) < 2 && texture->height() > 1))
    return formatted("and its texture has more than {}",
                     counted(axes_of(parameter), "axis", "axes"));
  if (parameter.texture != texture_buffer && texture->width() > longest_texture_side)
    return formatted("and a texture is 1 to {} texels wide", longest_texture_side);
  const bool is_cube = parameter.texture == texturecube || parameter.texture == texturecube_array;
  if (is_cube && (texture->width() != texture->height() || texture->slices() % 6 != 0 ||
                  (parameter.texture == texturecube && texture->slices() != 6)))
    return "and a cube has six square slices";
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
    const std::string problem = mistake_in(*passed[i], arguments[i]);
    if (!problem.empty()) throw usage_error("{}: {}", reflection_.name, problem);
  }
}

std::string mistake_in(const MetalParameter& parameter, const Argument& argument) {
  const std::string problem = mistake(parameter, argument);
  return problem.empty() ? ""
                         : formatted("'{}' is `{}`, {}", parameter.name, parameter.type, problem);
}

unsigned axes_of(const MetalParameter& parameter) {
  using enum abi::TextureType;
  if (parameter.kind != Kind::texture) return parameter.rank.value_or(0);
  if (parameter.texture == texture1d || parameter.texture == texture_buffer) return 1;
  return parameter.texture == texture1d_array || parameter.texture == texture2d ? 2 : 3;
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
