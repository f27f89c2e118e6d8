#pragma once

#include <functional>
#include <future>
#include <memory>
#include <set>

#include "device/backend.h"
#include "runner/binding.h"

namespace iron::runner {

/// The launches and buffers of one setup, on one device
///
/// It goes through three steps, so that a runner can time and overlap them apart: construction,
/// `wait_for_compiler` and `allocate`. Each also takes the setup's reference through that step.
class Workload {
 public:
  using Warn = std::function<void(const std::string&)>;

  /// Trace each DSL kernel, and start compiling in the background
  Workload(detail::SetupData setup, std::shared_ptr<device::Backend> backend, Warn warn)
      : Workload(std::move(setup), std::move(backend), std::move(warn), nullptr) {}
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;

  void wait_for_compiler();

  /// Make the buffers, bind them and check every launch. An input's host copy is let go once it is
  /// on the device.
  void allocate();

  /// Queue all the launches
  void launch(Stream stream = {}) const;

  /// Return the names of the buffers that some launch takes, or only of those that it may write
  std::set<std::string> bound_buffers(bool only_written = false) const;

  const detail::SetupData& setup() const { return setup_; }
  const Buffer& buffer(const std::string& name) const { return buffers_.at(name); }
  device::Backend& backend() const { return *backend_; }

  /// Return the reference, which has buffers of its own, or null
  const Workload* reference() const { return reference_.get(); }

 private:
  struct Compiled {
    std::shared_ptr<const device::Program> program;
    Signature signature;
  };

  struct Launch {
    detail::LaunchData data;
    Grid grid;
    std::future<Compiled> compiling;
    Compiled compiled = {};
    Bound bound = {};
  };

  Workload(detail::SetupData setup, std::shared_ptr<device::Backend> backend, Warn warn,
           const Workload* model);

  void add_launch(const detail::LaunchData& launch);
  std::function<Compiled()> trace(const detail::LaunchData& launch, const Grid& grid) const;
  void add_buffer(const BufferSource& source, bool poisoned);
  std::vector<std::string> unbound_buffers() const;
  void bind(Launch& launch);

  detail::SetupData setup_;
  std::shared_ptr<device::Backend> backend_;
  Warn warn_;
  const Workload* model_;  // What this is the reference of, or null.
  std::vector<Launch> launches_;
  Buffers buffers_;
  std::unique_ptr<Workload> reference_;
};

}  // namespace iron::runner
