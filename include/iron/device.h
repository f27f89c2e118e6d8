// Iron as a library: open a device, make buffers, compile and launch.
#pragma once

#include <iron/const_value.h>
#include <iron/grid.h>
#include <iron/kernel.h>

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
  std::string name;         ///< "cpu", "sim", "cuda" or "metal"
  std::string description;  ///< The hardware, or the reason that it is unavailable
  bool available = false;
  bool is_gpu = false;
  unsigned processors = 0;  ///< Cores, or multiprocessors
};

/// Elements in device memory that someone else owns, such as a `Buffer` or an engine
class IRON_API BufferView {
 public:
  /// Refer to `length` elements at `pointer`: a device pointer on `cuda`, a host one on `cpu`
  BufferView(void* pointer, std::size_t length, DType dtype)
      : pointer_(pointer), length_(length), dtype_(dtype) {}

  /// Return `length` elements from element `first` on, or throw an `Error` if there are too few
  BufferView slice(std::size_t first, std::size_t length) const;

  void* data() const { return pointer_; }
  std::size_t size() const { return length_; }
  std::size_t size_bytes() const { return length_ * size_of(dtype_); }
  DType dtype() const { return dtype_; }

 private:
  void* pointer_;
  std::size_t length_;
  DType dtype_;
};

/// Elements in device memory. Copies share them, and the last one frees them.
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

/// What a launch passes for one `Tensor` or `Scalar` parameter
class Argument {
 public:
  /// Pass nothing, for a parameter that the compiled kernel does not use
  Argument() = default;
  Argument(const BufferView& buffer) : buffer_(buffer) {}
  Argument(ConstValue number) : number_(number) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Argument(Number number) : number_(number) {}

  const std::optional<BufferView>& buffer() const { return buffer_; }
  const std::optional<ConstValue>& number() const { return number_; }

 private:
  std::optional<BufferView> buffer_;
  std::optional<ConstValue> number_;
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
class IRON_API CompiledKernel {
 public:
  /// Launch with the tensors and scalars in the order that the kernel declares them
  ///
  /// On `cuda` this returns at once, allocates nothing and can be captured in a graph. On `cpu` it
  /// returns when the work is done. Any thread may call it.
  ///
  /// Throws an `Error`, before anything runs, if an argument or the grid does not suit the kernel.
  void launch(const Grid& grid, std::span<const Argument> arguments, Stream stream = {}) const;
  void launch(const Grid& grid, std::initializer_list<Argument> arguments,
              Stream stream = {}) const {
    launch(grid, std::span(arguments.begin(), arguments.size()), stream);
  }

 private:
  friend class Device;
  explicit CompiledKernel(std::shared_ptr<const device::Program> program)
      : program_(std::move(program)) {}

  std::shared_ptr<const device::Program> program_;
};

/// A processor that runs kernels. Copies refer to the same one.
class IRON_API Device {
 public:
  /// Open "cpu", "cuda" or, by ordinal, "cuda:1". Throws an `Error` that says why it cannot.
  static Device open(std::string_view name);

  /// Open the fastest device that is present
  static Device best();

  /// Describe every kind of device, present or not
  static std::vector<DeviceInfo> list();

  explicit Device(std::shared_ptr<device::Backend> backend) : backend_(std::move(backend)) {}

  const DeviceInfo& info() const;

  /// Allocate `length` zeros
  Buffer buffer(std::size_t length, DType dtype) const;

  /// Allocate these values, each rounded to the dtype
  Buffer buffer_from(const std::vector<double>& values, DType dtype) const;

  /// Compile a kernel, or fetch it from the cache, for grids like this one
  ///
  /// The result takes any grid with the same group size. One with partial groups needs a kernel
  /// that was compiled for a `Grid::threads`.
  CompiledKernel compile(const Kernel& kernel, const Grid& grid,
                         const Constants& constants = {}) const;

  /// Wait for the stream. Throws an `Error` if a kernel faulted or failed an assertion.
  void synchronize(Stream stream = {}) const;

 private:
  std::shared_ptr<device::Backend> backend_;
};

}  // namespace iron
