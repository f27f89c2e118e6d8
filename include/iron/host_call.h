// Host code as a bench's rival, such as a call to cuBLAS.
#pragma once

#include <iron/device.h>

#include <memory>
#include <type_traits>
#include <utility>

namespace iron {
namespace runner {
class Workload;
}

/// What a bench gives a host callback each time that it runs
class IRON_API HostCall {
 public:
  /// Return the bench's buffer of this name, or throw an `Error` if there is none
  BufferView buffer(const Key& name) const;

  /// Return that buffer's first element: a device pointer on `cuda`, and else a host one
  template <class Element = void>
  Element* pointer(const Key& name) const {
    return static_cast<Element*>(buffer(name).data());
  }

  /// Return the stream to queue the work on. A callback need not wait for it.
  Stream stream() const { return stream_; }

 private:
  friend class runner::Workload;
  HostCall(const runner::Workload& workload, Stream stream)
      : workload_(&workload), stream_(stream) {}

  const runner::Workload* workload_;
  Stream stream_;
};

/// Any function of a `HostCall`. It stands in for `std::function`, which is slow to compile.
class HostCallback {
 public:
  template <class Function>
    requires std::is_invocable_v<Function&, const HostCall&>
  HostCallback(Function function)
      : closure_(std::make_shared<Function>(std::move(function))),
        call_([](void* closure, const HostCall& call) {
          (*static_cast<Function*>(closure))(call);
        }) {}

  /// Call the function
  void run(const HostCall& call) const { call_(closure_.get(), call); }

 private:
  std::shared_ptr<void> closure_;
  void (*call_)(void* closure, const HostCall& call);
};

}  // namespace iron
