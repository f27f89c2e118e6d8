#include "runtime/msl/bindings.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "support/errors.h"

namespace iron::device {
namespace {

using Kind = abi::MetalParameter::Kind;

constexpr std::size_t longest_threadgroup_argument = 16 << 20;

std::size_t padded(std::size_t bytes) {
  constexpr std::size_t alignment = 16;  // Metal's, for the length of each.
  return (bytes + alignment - 1) / alignment * alignment;
}

void point_at(Binding& binding, const BufferView& buffer) {
  binding.data = static_cast<std::byte*>(buffer.data());
  binding.bytes = buffer.size_bytes();
}

Binding binding_of_number(const abi::MetalParameter& parameter, ConstValue number,
                          std::uint64_t& word) {
  const DType dtype = parameter.dtype.value_or(u64);
  word = number.bits(dtype);
  Binding binding;
  point_at(binding, {&word, 1, dtype});
  binding.is_number = true;
  return binding;
}

}  // namespace

Binding binding_of(const abi::MetalParameter& parameter, const Argument& argument) {
  Binding binding;
  if (const auto& buffer = argument.buffer()) {
    point_at(binding, *buffer);
    if (parameter.rank)
      binding.extents = {{static_cast<std::uint32_t>(binding.bytes / parameter.element_bytes)}};
  }
  if (const auto& tensor = argument.tensor()) {
    point_at(binding, tensor->elements());
    std::ranges::copy(tensor->extents(), binding.extents.emplace().begin());
  }
  if (const auto& sampler = argument.sampler()) binding.sampler = detail::Access::data(*sampler);
  if (const auto& length = argument.threadgroup_bytes()) {
    if (length->value > longest_threadgroup_argument) {
      throw usage_error(
          "'{}' has {} bytes of threadgroup memory: an Apple GPU has {}, and Iron runs at most {}",
          parameter.name, length->value, abi::max_threadgroup_bytes, longest_threadgroup_argument);
    }
    binding.bytes = length->value;
    binding.threadgroup_length = padded(length->value);
  }
  if (const auto& texture = argument.texture()) {
    point_at(binding, texture->texels());
    binding.width = texture->width();
    binding.height = texture->height();
    binding.slices = texture->slices();
    if (parameter.texture == abi::TextureType::texture1d_array)
      std::swap(binding.height, binding.slices);
    binding.channels = texture->channels();
    binding.texel = texture->texels().dtype();
  }
  return binding;
}

abi::ArgumentWords Binding::words() const {
  const auto address = std::bit_cast<std::uintptr_t>(data);
  if (extents) return std::bit_cast<abi::ArgumentWords>(abi::TensorDescriptor{address, *extents});
  abi::ArgumentWords words{data != nullptr ? address : std::bit_cast<std::uint64_t>(sampler),
                           bytes};
  // `__iron_texel_type` is in the order of `DType`.
  const abi::TextureDescriptor texture{address, width,    height,
                                       slices,  channels, static_cast<std::uint32_t>(texel)};
  if (width != 0) std::memcpy(words.data(), &texture, sizeof texture);
  return words;
}

Bindings::Bindings(const abi::MetalKernel& kernel, std::size_t static_bytes,
                   std::span<const Argument> arguments)
    : kernel_(&kernel),
      static_bytes_(static_bytes),
      threadgroup_bytes_(padded(static_bytes)),
      bindings_(kernel.parameters.size()),
      numbers_(kernel.parameters.size()) {
  auto argument = arguments.begin();
  for (std::size_t i = 0; i < bindings_.size(); ++i) {
    if (kernel.parameters[i].kind == Kind::builtin) continue;
    if (argument == arguments.end())
      throw internal_error("{} was given {} arguments", kernel.name, arguments.size());
    const std::optional<ConstValue>& number = argument->number();
    bindings_[i] = number ? binding_of_number(kernel.parameters[i], *number, numbers_[i])
                          : binding_of(kernel.parameters[i], *argument);
    ++argument;
    bindings_[i].threadgroup_offset = threadgroup_bytes_;
    threadgroup_bytes_ += bindings_[i].threadgroup_length;
  }
}

std::vector<std::string> Bindings::exceeded(const GroupLimits& limits, Dim3 group,
                                            std::span<const ThreadgroupVariable> variables) const {
  std::vector<std::string> sentences;
  const auto too_many_threads = [&](const std::string& limit) {
    sentences.push_back(formatted("{} is launched with {} threads in a group, and {}",
                                  kernel_->name, to_string(group), limit));
  };
  const std::uint64_t longest_side = std::max({group.x, group.y, group.z});
  const auto most = kernel_->max_threads;
  if (longest_side > limits.threads || group.volume() > limits.threads) {
    too_many_threads(formatted("{} allows {}", limits.device, limits.threads));
  } else if (most && group.volume() > *most) {
    too_many_threads(formatted("its max_total_threads_per_threadgroup is {}", *most));
  } else if (const auto& sides = kernel_->required_threads;
             sides && group != Dim3((*sides)[0], (*sides)[1], (*sides)[2])) {
    too_many_threads(formatted("its required_threads_per_threadgroup is {} x {} x {}", (*sides)[0],
                               (*sides)[1], (*sides)[2]));
  }
  if (threadgroup_bytes_ <= limits.threadgroup_bytes) return sentences;

  std::vector<std::string> parts;
  const auto add_part = [&](std::string_view name, std::size_t bytes) {
    if (bytes > 0) parts.push_back(formatted("{} has {}", name, bytes));
  };
  for (std::size_t i = 0; i < bindings_.size(); ++i)
    add_part(kernel_->parameters[i].name, bindings_[i].threadgroup_length);
  for (const auto& [name, bytes] : variables) add_part(name, bytes);
  if (variables.empty()) add_part("the kernel itself", static_bytes_);
  sentences.push_back(formatted("{} needs {} bytes of threadgroup memory ({}), and {} has {}",
                                kernel_->name, threadgroup_bytes_, join(parts), limits.device,
                                limits.threadgroup_bytes));
  return sentences;
}

void Bindings::require(const GroupLimits& limits, Dim3 group) const {
  const std::vector<std::string> sentences = exceeded(limits, group);
  if (!sentences.empty()) throw usage_error("{}", join(sentences, "\n"));
}

}  // namespace iron::device
