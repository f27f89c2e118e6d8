#include "runtime/apple/launcher.h"

#include "support/errors.h"

namespace iron::device::apple {
namespace {

using Kind = abi::MetalParameter::Kind;

// The most that Metal takes as bytes, in place of a buffer.
constexpr std::size_t max_inline_bytes = 4096;

// Only Metal 4's own encoder can bind one.
void refuse_tensors(const abi::MetalKernel& kernel) {
  for (const abi::MetalParameter& parameter : kernel.parameters) {
    if (!parameter.is_used || !parameter.rank) continue;
    throw usage_error(
        "{}: '{}' is `{}`, and Iron binds no tensors on metal: make one from a pointer in the kernel",
        kernel.name, parameter.name, parameter.type);
  }
}

}  // namespace

Launcher::Launcher(std::shared_ptr<Context> context, abi::MetalKernel kernel,
                   const PipelineRequest& request, std::vector<std::string> assertions)
    : context_(std::move(context)),
      kernel_(std::move(kernel)),
      label_(std::make_shared<KernelLabel>(KernelLabel{kernel_.name, std::move(assertions)})) {
  refuse_tensors(kernel_);
  pipeline_ = context_->gpu->make_pipeline(request);
  // The more registers a kernel takes, the fewer threads its pipeline allows.
  limits_ = {"its pipeline on this GPU", pipeline_.max_threads,
             context_->gpu->traits().threadgroup_bytes};
}

Bindings Launcher::bind(Dim3 group, std::span<const Argument> arguments) const {
  Bindings bindings(kernel_, pipeline_.static_threadgroup_bytes, arguments);
  bindings.require(limits_, group);
  return bindings;
}

void Launcher::add_buffer(const abi::MetalParameter& parameter, const Binding& binding,
                          Dispatch& dispatch) const {
  if (binding.is_number) {
    dispatch.bytes.push_back({parameter.index, {binding.data, binding.data + binding.bytes}});
  } else if (const auto place = context_->memory->find(binding.data, binding.bytes)) {
    dispatch.buffers.push_back({parameter.index, place->buffer, place->offset});
  } else if (binding.bytes == 0) {
    // Apple's compiler may count as used what Iron's does not, and then wants something bound.
    const std::size_t bytes = std::min(parameter.element_bytes, max_inline_bytes);
    dispatch.bytes.push_back({parameter.index, std::vector<std::byte>(bytes)});
  } else {
    throw usage_error("{}: the buffer for '{}' is not inside one that the device metal allocated",
                      kernel_.name, parameter.name);
  }
}

void Launcher::add_texture(const abi::MetalParameter& parameter, const Binding& binding,
                           Dispatch& dispatch) const {
  const auto place = context_->memory->find(binding.data, binding.bytes);
  if (!place)
    throw usage_error(
        "{}: the texture for '{}' is not inside a buffer that the device metal allocated",
        kernel_.name, parameter.name);
  if (binding.texel == bf16)
    throw usage_error("{}: '{}' holds bf16, which no pixel format of Metal does", kernel_.name,
                      parameter.name);
  dispatch.textures.push_back({{parameter.index, place->buffer, place->offset},
                               parameter.texture,
                               {binding.width, binding.height, binding.slices},
                               binding.channels,
                               binding.texel,
                               is_float(parameter.dtype.value_or(f32)) && !is_float(binding.texel),
                               !parameter.is_const});
}

void Launcher::launch(const Grid& grid, std::span<const Argument> arguments) const {
  const Bindings bindings = bind(grid.group_size(), arguments);
  Dispatch dispatch{pipeline_.object, grid.is_exact(),
                    grid.is_exact() ? grid.thread_count() : grid.group_count(), grid.group_size()};
  for (std::size_t i = 0; i < bindings.size(); ++i) {
    const abi::MetalParameter& parameter = kernel_.parameters[i];
    if (parameter.kind == Kind::buffer) add_buffer(parameter, bindings[i], dispatch);
    if (parameter.kind == Kind::texture && bindings[i].data != nullptr)
      add_texture(parameter, bindings[i], dispatch);
    if (parameter.kind == Kind::sampler)
      dispatch.samplers.push_back({parameter.index, bindings[i].sampler});
    if (parameter.kind == Kind::threadgroup && bindings[i].threadgroup_length > 0)
      dispatch.threadgroups.push_back({parameter.index, bindings[i].threadgroup_length});
  }
  dispatch.reachable = context_->memory->addressed();
  context_->queue.add(std::move(dispatch), label_);
}

}  // namespace iron::device::apple
