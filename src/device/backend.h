// The interface that each kind of device implements.
#pragma once

#include <iron/device.h>
#include <iron/units.h>

#include <functional>
#include <memory>
#include <span>

#include "device/generate.h"

namespace iron::device {

/// A kernel that a device has compiled and loaded
class Program {
 public:
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  virtual ~Program() = default;

  const abi::LaunchPlan& plan() const { return plan_; }

  /// Throw an `Error` if the launch does not suit the kernel
  void check(const Grid& grid, std::span<const Argument> arguments) const;

  /// Check and launch, without allocating
  void launch(const Grid& grid, std::span<const Argument> arguments, Stream stream) const;

 protected:
  explicit Program(const Generated& generated)
      : plan_(generated.source.plan), checks_(generated.checks) {}

  /// Launch. `values` points to each of the author's parameters, and has room for the hidden ones.
  virtual void run(const Grid& grid, void** values, Stream stream) const = 0;

 private:
  abi::LaunchPlan plan_;
  passes::LaunchChecks checks_;
};

class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual const DeviceInfo& info() const = 0;

  /// Return the source of a kernel as this device wants it
  virtual Generated generate(const Kernel& kernel, Specialization specialization) const = 0;

  /// Compile, or fetch from the cache. Several threads may call this at once.
  virtual std::shared_ptr<const Program> load(const Generated& generated) = 0;

  /// Return zeroed memory, which stays valid even if the backend goes first
  virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;
  virtual void write(void* destination, std::span<const std::byte> source) = 0;
  virtual void read(std::span<std::byte> destination, const void* source) = 0;

  virtual void synchronize(Stream stream) = 0;

  /// Return how long the launches that `work` makes on the given stream take on the device
  ///
  /// They must have run once before, so that nothing is left to load.
  virtual Microseconds time(const std::function<void(Stream)>& work) = 0;
};

/// Open a device by name, or throw an `Error` that says why it is unavailable
std::shared_ptr<Backend> open_backend(std::string_view name);

/// Describe a device without opening it. Throws an `Error` only if no device has this name.
DeviceInfo describe_device(std::string_view name);

/// Describe a device without opening it, or throw an `Error` that says why it is unavailable
DeviceInfo require_device(std::string_view name);

/// Return the name of the fastest device that is present
std::string best_device_name();

}  // namespace iron::device
