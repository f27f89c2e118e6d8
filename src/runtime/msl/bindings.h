// What each parameter of a Metal kernel gets, and whether a group fits a device. Every device that
// runs Metal binds and sizes through this, so a launch on `sim` tests it for the others.
#pragma once

#include <iron/device.h>

#include <array>
#include <span>
#include <string>
#include <vector>

#include "abi/metal.h"
#include "abi/metal_resources.h"

namespace iron::device {

inline constexpr std::size_t longest_texture_side = 16384;

/// What one parameter gets. A built-in gets nothing, nor does an unused one that was given nothing.
struct Binding {
  std::byte* data = nullptr;  ///< A buffer's, a texture's or a number's. Several may overlap.
  std::size_t bytes = 0;      ///< Those, or the length of threadgroup memory as it was asked for
  bool is_number = false;     ///< If so, `data` is host memory that the `Bindings` own

  std::size_t threadgroup_offset = 0;  ///< From the start of the group's memory
  std::size_t threadgroup_length = 0;  ///< `bytes`, rounded up as Metal demands

  std::uint32_t width = 0;  ///< Of a texture, whose rows are packed
  std::uint32_t height = 0;
  std::uint32_t slices = 0;
  std::uint32_t channels = 0;
  DType texel = f32;  ///< At most 32 bits

  std::array<std::uint8_t, 8> sampler = {};  ///< As `__iron_sampler` in the standard library

  std::optional<std::array<std::uint32_t, abi::max_tensor_rank>> extents;  ///< Of a tensor

  /// Return it as iron-metal's code reads it
  abi::ArgumentWords words() const;
};

/// Bind an argument that has been checked, and is no number
Binding binding_of(const abi::MetalParameter& parameter, const Argument& argument);

/// Return the words from which `Sampler` would make this one
std::string words_of(const Sampler& sampler);

/// What a device allows a group. The default is an Apple GPU's.
struct GroupLimits {
  std::string_view device = "an Apple GPU";  ///< As the subject of a sentence
  std::uint64_t threads = max_group_size;
  std::size_t threadgroup_bytes = abi::max_threadgroup_bytes;
};

/// A `threadgroup` variable that a kernel declares
struct ThreadgroupVariable {
  std::string_view name;
  std::size_t bytes = 0;
};

/// A binding for each reflected parameter of a kernel, which must outlive this
class Bindings {
 public:
  /// Bind arguments that have been checked: one for each parameter that is no built-in
  ///
  /// The kernel's own variables take the first `static_bytes` of threadgroup memory.
  Bindings(const abi::MetalKernel& kernel, std::size_t static_bytes,
           std::span<const Argument> arguments);
  Bindings(const Bindings&) = delete;
  Bindings(Bindings&&) = default;

  std::size_t size() const { return bindings_.size(); }
  const Binding& operator[](std::size_t parameter) const { return bindings_[parameter]; }

  /// Return all that a group needs, static and dynamic
  std::size_t threadgroup_bytes() const { return threadgroup_bytes_; }

  /// Return a sentence for each limit that a group is past. It need not be one that `Grid` allows.
  ///
  /// The variables, if they are known, say where the static bytes go.
  std::vector<std::string> exceeded(const GroupLimits& limits, Dim3 group,
                                    std::span<const ThreadgroupVariable> variables = {}) const;

  /// Throw those sentences as an `Error`, for a device that cannot launch in spite of them
  void require(const GroupLimits& limits, Dim3 group) const;

 private:
  const abi::MetalKernel* kernel_;
  std::size_t static_bytes_;
  std::size_t threadgroup_bytes_;
  std::vector<Binding> bindings_;
  std::vector<std::uint64_t> numbers_;
};

}  // namespace iron::device
