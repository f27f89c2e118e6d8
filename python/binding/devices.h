// Which device and stream a call runs on, and running it there without the GIL.
#pragma once

#include <iron/detail/embedding.h>
#include <iron/kernels/queue.h>

#include <mutex>

#include "values.h"

namespace iron::python {

/// One for each name, for the rest of the process: a CUDA graph may hold its code and its scratch
struct OpenDevice {
  Device device;
  kernels::Queue queue;
  bool is_simulator;
  std::mutex turn = {};  ///< A simulator's, so that each call takes only its own findings
};

OpenDevice& open_device(const std::string& name);

/// What `with iron.device(...)` has asked for
struct DeviceChoice {
  OpenDevice* device;
  Checks checks;
};

/// The context variable that holds it
nb::handle chosen_device();

/// What becomes `iron.FindingError`
struct Findings {
  std::vector<Finding> all;
};

class Placement {
 public:
  /// Count an array in. Throws a `Refusal` if an earlier one is elsewhere.
  void add(const Array& array);

  /// Settle on a device. Throws an `Error` if the one that was asked for lacks the arrays.
  OpenDevice& choose(std::string_view caller);

  /// Run on another simulator than the one that was chosen, with the same checks
  OpenDevice& replace(OpenDevice& simulator) { return *(device_ = &simulator); }

  /// Call `work` with the stream, and throw what the simulator has found
  template <class Work>
  void run(const Work& work) const {
    if (device_->is_simulator) return simulate(work);
    const nb::gil_scoped_release released;
    for (void* other : other_streams_) device_->device.synchronize(Stream(other));
    work(stream_);
    if (must_wait_) device_->device.synchronize(stream_);
  }

 private:
  void simulate(const std::function<void(Stream)>& work) const;

  std::optional<int> gpu_;
  Stream stream_;
  std::vector<void*> other_streams_;
  bool must_wait_ = false;
  OpenDevice* device_ = nullptr;
  nb::object choice_;
};

}  // namespace iron::python
