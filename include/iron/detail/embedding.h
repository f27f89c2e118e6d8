// What a binding for another language needs besides the public API. It may change in any release.
#pragma once

#include <iron/device.h>
#include <iron/tuning.h>
#include <iron/units.h>

#include <atomic>
#include <functional>

namespace iron::detail {

struct ParameterInfo {
  enum class Kind : std::uint8_t { tensor, scalar, constant, threadgroup, texture, sampler };

  std::string name;
  Kind kind = Kind::tensor;
  std::optional<DType> dtype = {};
  bool is_written = false;  ///< For a kernel in a file, whether its type would let it be
  bool is_used = true;
  std::size_t least_bytes = 0;  ///< Of what a reference refers to
  unsigned axes = 0;            ///< Of a Metal texture or `tensor`
  unsigned index = 0;           ///< Of a Metal parameter, among those of its kind
};

/// See an array as a texture with this many axes, which an axis of channels may follow
IRON_API TextureView texture_of_shape(const BufferView& texels, std::span<const std::size_t> shape,
                                      unsigned axes);

/// Return a kernel's parameters as far as they are known without a device: for a DSL kernel with
/// its `Constant`s and no accesses, and for one in a `.cu` file only by name
IRON_API std::vector<ParameterInfo> declared_parameters(const Kernel& kernel,
                                                        const Constants& constants);

/// Return the most threads that a group of a kernel in a `.metal` file may have
IRON_API std::size_t max_threads_per_group(const Kernel& kernel);

/// Return one parameter for each argument of a launch
IRON_API std::vector<ParameterInfo> launch_parameters(const CompiledKernel& kernel);

struct MetalContents {
  std::vector<std::string> kernels;
  std::vector<std::string> constants;  ///< Every key that sets a function constant
};

/// Check a file. Throws an `Error` with the compiler's words if it is refused.
IRON_API MetalContents read_metal_file(const MetalSource& source);

/// Load a product of `iron build --library` for good, and return each of its kernels' instances
IRON_API std::vector<std::vector<Kernel>> load_kernel_library(const std::string& path);

struct WinnerQuery {
  std::string kernel;  ///< These three are as a tuning file spells them
  std::string dtype;
  std::string variant;
  std::vector<std::size_t> shape;
};

struct NearestWinner {
  Constants values = {};
  std::string warning = {};  ///< Why it is stale, or ""
};

/// Return the winner for this hardware whose shape is nearest, or no values if there is none
IRON_API NearestWinner nearest_winner(const Winners& winners, const WinnerQuery& query,
                                      const Kernel& kernel, const DeviceInfo& device);

/// Have launches on `sim` end early with an `Error` while a flag is set, or never if it is null
///
/// A signal handler may set it. `set_checks` undoes this.
IRON_API void interrupt_launches_on(const Device& device, const std::atomic<bool>* flag);

struct DeviceTiming {
  Microseconds time;
  std::optional<double> clock_mhz;
  bool throttled;
  bool stalled;  ///< The work waited for the stream while that was held
};

/// Time what `work` queues on the default stream. If that is held, it starts once all is queued.
IRON_API DeviceTiming time_on(const Device& device, const std::function<void()>& work,
                              bool holds_stream);

}  // namespace iron::detail
