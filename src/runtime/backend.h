// The interface that each kind of device implements.
#pragma once

#include <iron/device.h>
#include <iron/units.h>

#include <functional>
#include <memory>
#include <span>

#include "compiler/generate.h"
#include "runtime/code_store.h"
#include "runtime/msl/metal_program.h"
#include "runtime/program.h"

namespace iron::device {

namespace cuda {
class FileProgram;
}

/// One timing of some work
struct Sample {
  Microseconds time;
  std::optional<double> clock_mhz = {};
  bool throttled = false;
  bool stalled = false;  ///< The work waited for a stream that was held, so the time is no good
};

/// Whether a GPU waits to start until all the work is queued
///
/// Work that has never run must not be held: loading its code waits for the stream.
enum class Hold : std::uint8_t { nothing, stream };

class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual const DeviceInfo& info() const = 0;

  /// Return the source of a traced kernel as this device wants it
  virtual Generated generate(Specialization specialization) const = 0;

  /// Whether it can compile more code once launches have begun, and gains by that
  virtual bool specializes() const { return false; }

  /// Get its code from the store, and load that. Several threads may call this at once.
  virtual std::shared_ptr<const Program> load(const Generated& generated) = 0;

  /// Return whatever shapes its code, beyond Iron and the device's description
  virtual std::string toolchain() { return ""; }

  virtual bool runs_metal_files() const { return true; }

  /// Do as `load` does for a kernel in a file. Constants that the file does not declare are
  /// ignored.
  virtual std::shared_ptr<const MetalProgram> load_metal(const detail::MetalSource& source,
                                                         const Constants& constants) = 0;

  virtual bool runs_cuda_files() const { return false; }

  /// Do as `load` does for a hand-written CUDA kernel. The constants say which fields will be set.
  virtual std::shared_ptr<const cuda::FileProgram> load_cuda(const detail::CudaSource& source,
                                                             const Constants& constants);

  /// Return zeroed memory, which stays valid even if the backend goes first
  virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;
  virtual void write(void* destination, std::span<const std::byte> source) = 0;
  virtual void read(std::span<std::byte> destination, const void* source) = 0;

  // These two stay on the device, in order with the launches on the default stream.
  virtual void copy(void* destination, const void* source, std::size_t bytes) = 0;
  virtual void clear(void* destination, std::size_t bytes) = 0;

  /// Return what a pointer in a buffer must hold to reach these elements. Findings use the name.
  virtual std::uint64_t address_of(const BufferView& view, std::string_view /*name*/) {
    return reinterpret_cast<std::uintptr_t>(view.data());
  }

  virtual void synchronize(Stream stream) = 0;

  /// Call an author's host code, with this device as the one that its calls reach
  virtual void call_host(const std::function<void()>& code) { code(); }

  // A device that checks nothing has no use for these three.
  virtual void set_checks(const Checks& /*checks*/) {}
  virtual std::vector<Finding> take_findings() { return {}; }

  /// Count all of an allocation as never written, until a kernel or `write` stores to it
  virtual void mark_unwritten(const Buffer& /*buffer*/) {}

  /// Return how long the launches that `work` makes on the given stream take on the device
  virtual Sample time(const std::function<void(Stream)>& work, Hold hold) = 0;
};

/// Open a device by name, or throw an `Error` that says why it is unavailable
std::shared_ptr<Backend> open_backend(std::string_view name);

/// Return the public face of a backend
inline Device handle_of(std::shared_ptr<Backend> backend) {
  return detail::Access::make<Device>(std::move(backend));
}

/// Return "cuda" for "cuda:1", and "sim" for "sim:sm_90". Throws an `Error` only if no device has
/// this name.
std::string_view kind_of_device(std::string_view name);

/// Describe a device without opening it. Throws an `Error` only if no device has this name.
DeviceInfo describe_device(std::string_view name);

/// Describe a device without opening it, or throw an `Error` that says why it is unavailable
DeviceInfo require_device(std::string_view name);

/// Return the name of the fastest device that is present
std::string best_device_name();

}  // namespace iron::device
