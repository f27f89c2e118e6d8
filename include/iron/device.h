// Iron as a library: open a device, make buffers, compile and launch.
#pragma once

#include <iron/checks.h>
#include <iron/const_value.h>
#include <iron/grid.h>
#include <iron/kernel.h>
#include <iron/metal.h>

#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace iron {
namespace device {
class Backend;
class Program;
}  // namespace device

/// What a device is, or why it cannot be used
struct DeviceInfo {
  std::string name;         ///< "cpu", "sim", "sim:sm_90", "cuda" or "metal"
  std::string description;  ///< The hardware, or the reason that it is unavailable
  bool available = false;
  bool is_gpu = false;
  unsigned processors = 0;        ///< Cores, or multiprocessors
  std::size_t shared_bytes = 0;   ///< The most shared memory for a group, or 0 on `cpu`
  std::string architecture = {};  ///< The NVIDIA GPU that code is made for, such as "sm_90", or ""
};

/// Elements in device memory that someone else owns, such as a `Buffer` or an engine
///
/// ```cpp
/// std::vector<float> on_host(1024);  // For the device `cpu`
/// const BufferView second_half = BufferView(on_host.data(), 1024, f32).slice(512, 512);
/// ```
class IRON_API BufferView {
 public:
  /// Refer to `length` elements at `pointer`: a device pointer on `cuda`, and else a host one
  BufferView(void* pointer, std::size_t length, DType dtype)
      : pointer_(pointer), length_(length), dtype_(dtype) {}

  /// Return `length` elements from element `first` on, or throw an `Error` if there are too few
  BufferView slice(std::size_t first, std::size_t length) const;

  void* data() const { return pointer_; }
  std::size_t size() const { return length_; }
  std::size_t size_bytes() const { return size_of(dtype_, length_); }
  DType dtype() const { return dtype_; }

 private:
  void* pointer_;
  std::size_t length_;
  DType dtype_;
};

/// Elements in device memory. Copies share them, and the last one frees them.
///
/// ```cpp
/// const Buffer x = Device::best().buffer(4, f16);
/// x.write_values({1, 2, 3, 4});
/// const std::vector<double> values = x.values();
/// ```
class IRON_API Buffer : public BufferView {
 public:
  /// Copy bytes in, after all earlier launches on the default stream
  void write(std::span<const std::byte> bytes, std::size_t byte_offset = 0) const;

  /// Copy bytes out, after all earlier launches on the default stream
  void read(std::span<std::byte> bytes, std::size_t byte_offset = 0) const;

  /// Set every element, rounding each to the dtype
  void write_values(const std::vector<double>& values) const;

  /// Return every element
  std::vector<double> values() const;

 private:
  friend class Device;
  Buffer(std::shared_ptr<device::Backend> backend, std::shared_ptr<void> memory, std::size_t length,
         DType dtype);

  std::shared_ptr<device::Backend> backend_;
  std::shared_ptr<void> memory_;
};

/// A buffer seen as a texture, whose rows and slices are packed
///
/// Slices are the depth of a 3-D texture, the layers of a 2-D array, or the faces of cubes. The
/// layers of a 1-D array are its rows.
class IRON_API TextureView {
 public:
  /// Throws an `Error` unless the buffer holds 1, 2 or 4 channels of at most 32 bits for each texel
  TextureView(const BufferView& texels, std::size_t width, std::size_t height,
              std::size_t slices = 1);

  const BufferView& texels() const { return texels_; }
  std::uint32_t width() const { return width_; }
  std::uint32_t height() const { return height_; }
  std::uint32_t slices() const { return slices_; }
  std::uint32_t channels() const;

 private:
  BufferView texels_;
  std::uint32_t width_;
  std::uint32_t height_;
  std::uint32_t slices_;
};

/// A buffer seen as one of Metal's `tensor`s, whose elements are packed
class IRON_API ShapedView {
 public:
  /// The outermost size comes first, which Metal has last. Throws an `Error` unless they hold the
  /// whole buffer, in at most 8 axes.
  ShapedView(const BufferView& elements, std::span<const std::size_t> shape);

  const BufferView& elements() const { return elements_; }

  /// Return the sizes in Metal's order
  std::span<const std::uint32_t> extents() const { return std::span(extents_).first(rank_); }

 private:
  BufferView elements_;
  std::array<std::uint32_t, 8> extents_{};
  std::size_t rank_;
};

/// What a launch passes for one parameter
class Argument {
 public:
  /// Pass nothing, for a parameter that the compiled kernel does not use
  Argument() = default;
  Argument(const BufferView& buffer) : buffer_(buffer) {}
  Argument(ConstValue number) : number_(number) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Argument(Number number) : number_(number) {}
  Argument(ThreadgroupBytes length) : threadgroup_bytes_(length) {}
  Argument(const TextureView& texture) : texture_(texture) {}
  Argument(const ShapedView& tensor) : tensor_(tensor) {}
  Argument(const Sampler& sampler) : sampler_(sampler) {}

  bool is_empty() const {
    return !(buffer_ || number_ || threadgroup_bytes_ || texture_ || tensor_ || sampler_);
  }
  const std::optional<BufferView>& buffer() const { return buffer_; }
  const std::optional<ConstValue>& number() const { return number_; }
  const std::optional<ThreadgroupBytes>& threadgroup_bytes() const { return threadgroup_bytes_; }
  const std::optional<TextureView>& texture() const { return texture_; }
  const std::optional<ShapedView>& tensor() const { return tensor_; }
  const std::optional<Sampler>& sampler() const { return sampler_; }

 private:
  std::optional<BufferView> buffer_;
  std::optional<ConstValue> number_;
  std::optional<ThreadgroupBytes> threadgroup_bytes_;
  std::optional<TextureView> texture_;
  std::optional<ShapedView> tensor_;
  std::optional<Sampler> sampler_;
};

/// A `cudaStream_t` or `CUstream` to launch on. The default is the default stream.
class Stream {
 public:
  Stream() = default;
  explicit Stream(void* native) : native_(native) {}

  void* native() const { return native_; }

 private:
  void* native_ = nullptr;
};

/// A kernel compiled for one device, one group size and one set of `Constant`s
///
/// ```cpp
/// const Device device = Device::best();
/// const CompiledKernel kernel = device.compile(scale::kernel_ir_for(f32), Grid::groups(1, 256));
/// const Buffer x = device.buffer(4096, f32);
/// const Buffer out = device.buffer(4096, f32);
/// kernel.launch(Grid::linear(1024, 256), {x, out, 2.0f});
/// kernel.launch(Grid::linear(4096, 256), {x, out, 0.5f});  // Any grid with that group size
/// device.synchronize();
/// ```
class IRON_API CompiledKernel {
 public:
  /// Launch with the arguments in the order that the kernel declares them, but for its `Constant`s
  /// or built-ins
  ///
  /// On `cuda` this returns at once and can be captured in a graph. With tiles, a new kind of
  /// launch may compile first, and a split sum allocates on its first use of a stream. On `cpu` and
  /// `sim` it returns when the work is done. Any thread may call it. An empty grid runs nothing.
  ///
  /// Throws an `Error`, before anything runs, if an argument or the grid does not suit the kernel.
  void launch(const Grid& grid, std::span<const Argument> arguments, Stream stream = {}) const;
  void launch(const Grid& grid, std::initializer_list<Argument> arguments,
              Stream stream = {}) const {
    launch(grid, std::span(arguments.begin(), arguments.size()), stream);
  }

 private:
  friend struct detail::Access;
  explicit CompiledKernel(std::shared_ptr<const device::Program> program)
      : program_(std::move(program)) {}

  std::shared_ptr<const device::Program> program_;
};

/// A processor that runs kernels. Copies refer to the same one.
///
/// ```cpp
/// const Device device = Device::best();
/// const Buffer x = device.buffer_from({1, 2, 3}, f32);
/// const Buffer out = device.buffer(3, f32);
/// const Grid grid = Grid::threads(3, 32);
/// device.compile(scale::kernel_ir_for(f32), grid).launch(grid, {x, out, 2.0f});
/// device.synchronize();
/// ```
class IRON_API Device {
 public:
  /// Open "cpu", "sim", "cuda", "cuda:1" or "metal". Throws an `Error` that says why it cannot.
  ///
  /// "sim:sm_90" runs and checks the code that DSL kernels become on that NVIDIA architecture, and
  /// "sim:sm_90:8" does so for a card with 8 multiprocessors.
  static Device open(std::string_view name);

  /// Open the fastest device that is present
  static Device best();

  /// Describe every kind of device, present or not
  static std::vector<DeviceInfo> list();

  const DeviceInfo& info() const;

  /// Allocate `length` zeros
  Buffer buffer(std::size_t length, DType dtype) const;

  /// Allocate these values, each rounded to the dtype
  Buffer buffer_from(const std::vector<double>& values, DType dtype) const;

  /// Compile a kernel, or fetch it from the cache, for grids like this one
  ///
  /// The result takes any grid with the same group size. One with partial groups needs a kernel
  /// that was compiled for a `Grid::threads`. A Metal kernel takes any grid, and its constants are
  /// its function constants. So does a CUDA kernel, whose constants only name the fields of its
  /// structs, such as "args.n": a launch passes each in place of the struct.
  CompiledKernel compile(const Kernel& kernel, const Grid& grid,
                         const Constants& constants = {}) const;

  /// Return what a pointer in a Metal argument buffer must hold to reach these elements
  std::uint64_t address_of(const BufferView& view) const;

  /// Set how later launches are scheduled and checked, on a device that does either
  void set_checks(const Checks& checks) const;

  /// Return what `sim` has found since the last call, which `synchronize` then does not throw
  std::vector<Finding> take_findings() const;

  /// Wait for the stream. Throws an `Error` if a kernel faulted, failed an assertion or drew a
  /// finding.
  void synchronize(Stream stream = {}) const;

 private:
  friend struct detail::Access;
  explicit Device(std::shared_ptr<device::Backend> backend) : backend_(std::move(backend)) {}

  std::shared_ptr<device::Backend> backend_;
};

}  // namespace iron
