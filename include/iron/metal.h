// Kernels in `.metal` files, and the arguments that only they take.
#pragma once

#include <iron/kernel.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace iron {

/// A kernel in a `.metal` file. Each builder call returns a copy.
///
/// ```cpp
/// const MetalKernel scan = metal_kernel("metal/scan.metal", "scan").define("WIDTH", "4");
/// ```
class IRON_API MetalKernel : public Kernel {
 public:
  MetalKernel(std::string file, std::string function);

  /// Search a folder for headers, before those of the manifest
  [[nodiscard]] MetalKernel include(std::string folder) const;

  /// Define a macro, in place of any of that name in the manifest
  [[nodiscard]] MetalKernel define(std::string_view name, std::string_view value = "1") const;

  /// Name the version of the language, such as "metal3.2", whatever the manifest says
  [[nodiscard]] MetalKernel standard(std::string name) const;

  /// Read a header before the file, as `-include` does
  [[nodiscard]] MetalKernel preinclude(std::string header) const;

  /// Name another file of its library, which may define what this one only declares
  [[nodiscard]] MetalKernel link(std::string file) const;

  /// Say that the real build has fast maths or safe maths, whatever the manifest says
  [[nodiscard]] MetalKernel fast_math(bool enabled = true) const;

 private:
  explicit MetalKernel(detail::MetalSource source) : Kernel(std::move(source)) {}
};

/// Name a kernel by its `host_name`, or else by its function's name
///
/// A relative path starts at the project's root, or outside a project at the current folder. The
/// file is read when the kernel is compiled.
inline MetalKernel metal_kernel(std::string file, std::string function) {
  return {std::move(file), std::move(function)};
}

/// The length of a `threadgroup` pointer parameter
struct ThreadgroupBytes {
  std::size_t value = 0;
};

/// The state of a `sampler` parameter
class IRON_API Sampler {
 public:
  /// Make Metal's default: normalised coordinates, the nearest texel, and clamping to the edge
  Sampler() = default;

  /// Change the default by Metal's own words, as in "linear,repeat". Throws an `Error` that lists
  /// them if one is unknown.
  explicit Sampler(std::string_view words);

 private:
  friend struct detail::Access;

  // As Metal's standard library lays it out.
  const std::array<std::uint8_t, 8>& data() const { return bytes_; }

  std::array<std::uint8_t, 8> bytes_{};
};

}  // namespace iron
