#pragma once

#include <functional>
#include <future>
#include <map>
#include <memory>

#include "device/backend.h"
#include "runner/binding.h"

namespace iron::runner {

/// The launches and buffers of one setup, on one device
///
/// It goes through three steps, so that a runner can time and overlap them apart: construction,
/// `wait_for_compiler` and `allocate`.
class Workload {
 public:
  using Warn = std::function<void(const std::string&)>;

  /// Trace each kernel, check the setup against it, and start compiling in the background
  Workload(detail::SetupData setup, std::shared_ptr<device::Backend> backend, const Warn& warn);

  void wait_for_compiler();

  /// Make the buffers and check every launch. An input's host copy is let go once it is on the
  /// device.
  void allocate();

  /// Queue all the launches
  void launch(Stream stream = {}) const;

  const detail::SetupData& setup() const { return setup_; }
  const Buffer& buffer(const std::string& name) const { return buffers_.at(name); }
  device::Backend& backend() const { return *backend_; }

 private:
  struct Launch {
    Grid grid;
    std::vector<Binding> bindings;
    std::future<std::shared_ptr<const device::Program>> compiling;
    std::shared_ptr<const device::Program> program = {};
    std::vector<Argument> arguments = {};
  };

  void add_launch(const detail::LaunchData& launch, const Warn& warn);
  void add_buffer(const BufferSource& source, bool poisoned);

  detail::SetupData setup_;
  std::shared_ptr<device::Backend> backend_;
  std::vector<Launch> launches_;
  std::map<std::string, Buffer> buffers_;
};

}  // namespace iron::runner
