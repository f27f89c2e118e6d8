#include "metal_host/core/bindings.h"

#include "metal_host/core/session.h"
#include "metal_host/core/stop.h"

namespace iron::metal_host {
namespace {

using Kind = abi::MetalParameter::Kind;

class Checker {
 public:
  Checker(Dispatch& dispatch, const abi::MetalParameter& parameter)
      : dispatch_(&dispatch), parameter_(&parameter) {}

  /// Return whether there is one
  bool require(bool is_bound, std::string_view kind) const {
    if (is_bound) return true;
    fault(FindingKind::api_misuse, "missing",
          formatted("and no {} is bound at index {}", kind, parameter_->index));
    dispatch_->is_invalid = true;
    return false;
  }

  void check_buffer(const Position& bound) const {
    if (parameter_->rank) lacks(formatted("MTLTensor, which '{}' is", parameter_->name));
    if (!require(bound.resource != nullptr, "buffer")) return;
    if (bound.bytes_left() < parameter_->element_bytes) {
      fault(FindingKind::api_misuse, "short",
            formatted("which needs {} bytes, and its binding at index {} has {}",
                      parameter_->element_bytes, parameter_->index, bound.bytes_left()));
    }
    if (bound.offset % parameter_->alignment != 0) {
      fault(FindingKind::misaligned, "offset",
            formatted("and its offset of {} is not a multiple of {}", bound.offset,
                      parameter_->alignment));
    }
  }

  void check_texture(const ResourceRef& bound) const {
    if (!require(bound != nullptr, "texture") || !bound->texture) return;
    const TextureLayout& texture = *bound->texture;
    const bool holds_floats = is_float(texture.dtype) || texture.is_normalized;
    if (texture.type != parameter_->texture) {
      fault(FindingKind::api_misuse, "type", "and its texture is of another type");
      dispatch_->is_invalid = true;
    } else if (holds_floats != is_float(parameter_->dtype.value_or(f32))) {
      fault(FindingKind::api_misuse, "format",
            formatted("and its texture's pixel format gives {}",
                      holds_floats ? "floats" : "integers"));
    } else if (!(parameter_->is_const ? texture.is_readable : texture.is_writable)) {
      fault(FindingKind::api_misuse, "usage",
            formatted("and its texture's usage lacks MTLTextureUsageShader{}",
                      parameter_->is_const ? "Read" : "Write"));
    }
  }

 private:
  void fault(FindingKind kind, std::string_view rule, std::string_view end) const {
    const Origin& origin = dispatch_->origin;
    report(kind, formatted("{} {}", rule, parameter_->name),
           {formatted("{} takes '{}' as `{}`, {}", origin.pipeline->reflection().name,
                      parameter_->name, parameter_->type, end),
            &origin});
  }

  Dispatch* dispatch_;
  const abi::MetalParameter* parameter_;
};

}  // namespace

void Bindings::bind(Dispatch& dispatch, Pass& pass) const {
  const std::vector<abi::MetalParameter>& parameters =
      dispatch.origin.pipeline->reflection().parameters;
  dispatch.arguments.resize(parameters.size());
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const abi::MetalParameter& parameter = parameters[i];
    if (!parameter.is_used) continue;
    const Checker checker(dispatch, parameter);
    Given& given = dispatch.arguments[i];
    switch (parameter.kind) {
      case Kind::buffer:
        given.memory = buffers.at(parameter.index);
        checker.check_buffer(given.memory);
        break;
      case Kind::texture:
        given.memory = {textures.at(parameter.index)};
        checker.check_texture(given.memory.resource);
        break;
      case Kind::sampler:
        given.sampler = samplers.at(parameter.index);
        checker.require(given.sampler.has_value(), "sampler");
        break;
      case Kind::threadgroup:
        given.threadgroup_bytes = threadgroup_bytes.at(parameter.index);
        checker.require(given.threadgroup_bytes != 0, "length of threadgroup memory");
        break;
      case Kind::builtin: break;
    }
    if (given.memory.resource) pass.use(given.memory.resource, !parameter.is_const);
  }
  if (const auto& unset = dispatch.origin.pipeline->reflection().zeroed_constants;
      !unset.empty() && Session::get().checks) {
    report(FindingKind::undefined_result, "constant",
           {formatted("{} uses a function constant that was given no value: {}",
                      dispatch.origin.describe(), join(unset)),
            &dispatch.origin});
  }
  if (dispatch.indirect.resource) pass.use(dispatch.indirect.resource, false);
}

}  // namespace iron::metal_host
