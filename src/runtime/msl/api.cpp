// iron/metal.h, and textures.
#include <iron/detail/embedding.h>
#include <iron/device.h>
#include <iron/metal.h>

#include <algorithm>
#include <utility>

#include "runtime/msl/bindings.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron {
namespace {

// The bytes of `__iron_sampler`, in the standard library.
enum SamplerByte : std::uint8_t {
  coordinates,
  magnifying,
  minifying,
  along_s,
  along_t,
  border,
  along_r
};

struct SamplerWord {
  std::string word;
  std::vector<SamplerByte> bytes;
  std::uint8_t value;
};

std::vector<SamplerWord> sampler_words() {
  std::vector<SamplerWord> words;
  const auto add = [&](const std::string& prefix, const std::vector<SamplerByte>& bytes,
                       const std::vector<std::string>& choices) {
    std::uint8_t value = 0;
    for (const std::string& choice : choices) words.push_back({prefix + choice, bytes, value++});
  };
  const std::vector<std::string> filters{"nearest", "linear"};
  const std::vector<std::string> modes{"clamp_to_edge", "repeat", "mirrored_repeat",
                                       "clamp_to_zero", "clamp_to_border"};
  add("", {coordinates}, {"normalized", "pixel"});
  add("", {magnifying, minifying}, filters);
  add("", {along_s, along_t, along_r}, modes);
  add("", {border}, {"transparent_black", "opaque_black", "opaque_white"});
  add("mag_", {magnifying}, filters);
  add("min_", {minifying}, filters);
  add("s_", {along_s}, modes);
  add("t_", {along_t}, modes);
  add("r_", {along_r}, modes);
  return words;
}

}  // namespace

MetalKernel::MetalKernel(std::string file, std::string function)
    : Kernel(detail::MetalSource{std::move(file), std::move(function)}) {}

MetalKernel MetalKernel::include(std::string folder) const {
  detail::MetalSource changed = *detail::Access::metal_source(*this);
  changed.include.push_back(std::move(folder));
  return MetalKernel(std::move(changed));
}

MetalKernel MetalKernel::define(std::string_view name, std::string_view value) const {
  detail::MetalSource changed = *detail::Access::metal_source(*this);
  const bool has_value = name.find('=') != std::string_view::npos;
  changed.defines.push_back(has_value ? std::string(name) : formatted("{}={}", name, value));
  return MetalKernel(std::move(changed));
}

MetalKernel MetalKernel::standard(std::string name) const {
  detail::MetalSource changed = *detail::Access::metal_source(*this);
  changed.standard = std::move(name);
  return MetalKernel(std::move(changed));
}

MetalKernel MetalKernel::preinclude(std::string header) const {
  detail::MetalSource changed = *detail::Access::metal_source(*this);
  changed.preincludes.push_back(std::move(header));
  return MetalKernel(std::move(changed));
}

MetalKernel MetalKernel::link(std::string file) const {
  detail::MetalSource changed = *detail::Access::metal_source(*this);
  changed.links.push_back(std::move(file));
  return MetalKernel(std::move(changed));
}

MetalKernel MetalKernel::fast_math(bool enabled) const {
  detail::MetalSource changed = *detail::Access::metal_source(*this);
  changed.fast_math = enabled;
  return MetalKernel(std::move(changed));
}

std::string device::words_of(const Sampler& sampler) {
  std::vector<std::string> words;
  for (const auto& [word, bytes, value] : sampler_words()) {
    if (bytes.size() == 1 && detail::Access::data(sampler)[bytes.front()] == value)
      words.push_back(word);
  }
  return join(words, ",");
}

Sampler::Sampler(std::string_view words) {
  const std::vector<SamplerWord> known = sampler_words();
  for (const std::string& part : split(words, ',')) {
    const auto found = std::ranges::find(known, trim(part), &SamplerWord::word);
    if (found == known.end()) {
      std::vector<std::string> names;
      for (const SamplerWord& word : known) names.push_back(word.word);
      throw usage_error("a sampler takes {}, and not '{}'{}", join(names), part,
                        suggestion(part, names));
    }
    for (const SamplerByte byte : found->bytes) bytes_[byte] = found->value;
  }
}

TextureView::TextureView(const BufferView& texels, std::size_t width, std::size_t height,
                         std::size_t slices)
    : texels_(texels),
      width_(static_cast<std::uint32_t>(width)),
      height_(static_cast<std::uint32_t>(height)),
      slices_(static_cast<std::uint32_t>(slices)) {
  constexpr std::size_t longest_texture_buffer = 1 << 28;
  const std::string size =
      formatted("{} by {}{}", width, height, slices == 1 ? "" : formatted(" by {}", slices));
  const bool is_one_row = height == 1 && slices == 1 && width <= longest_texture_buffer;
  if (std::min({width, height, slices}) == 0 ||
      (std::max({width, height, slices}) > device::longest_texture_side && !is_one_row))
    throw usage_error("a texture is 1 to {} texels wide and high, and this one is {}",
                      device::longest_texture_side, size);
  const std::size_t count = width * height * slices;
  if (texels.size() != count && texels.size() != 2 * count && texels.size() != 4 * count) {
    throw usage_error("a texture has 1, 2 or 4 channels, and this one has {} for {} texels",
                      counted(texels.size(), "element"), size);
  }
  if (size_of(texels.dtype()) > 4 || texels.dtype() == boolean || is_packed(texels.dtype()) ||
      is_fp8(texels.dtype()))
    throw usage_error("a texture cannot hold {}", to_string(texels.dtype()));
  if (texels.data() == nullptr) throw usage_error("a texture's buffer is a null pointer");
}

std::uint32_t TextureView::channels() const {
  return static_cast<std::uint32_t>(texels_.size() / width_ / height_ / slices_);
}

ShapedView::ShapedView(const BufferView& elements, std::span<const std::size_t> shape)
    : elements_(elements), rank_(shape.size()) {
  if (rank_ > extents_.size())
    throw usage_error("a tensor has at most {} axes, and this one has {}", extents_.size(), rank_);
  double count = 1;  // It cannot wrap.
  for (std::size_t axis = 0; axis < rank_; ++axis) {
    const std::size_t size = shape[rank_ - 1 - axis];
    if (!std::in_range<std::int32_t>(size))
      throw usage_error("an axis of a tensor cannot have {} elements", size);
    extents_[axis] = static_cast<std::uint32_t>(size);
    count *= extents_[axis];
  }
  if (count != static_cast<double>(elements.size()))
    throw usage_error("a tensor's shape has {} elements, and its buffer has {}", count,
                      elements.size());
}

TextureView detail::texture_of_shape(const BufferView& texels, std::span<const std::size_t> shape,
                                     unsigned axes) {
  constexpr std::array<std::string_view, 3> forms{"W or WxC", "HxW or HxWxC",
                                                  "SxHxW or SxHxWxC, for S slices"};
  if (shape.size() != axes && shape.size() != axes + 1)
    throw usage_error("a texture's shape is {}, and this array has {}", forms.at(axes - 1),
                      counted(shape.size(), "axis", "axes"));
  return {texels, shape[axes - 1], axes > 1 ? shape[axes - 2] : 1, axes > 2 ? shape[0] : 1};
}

}  // namespace iron
