#pragma once

#include "runtime/host/host_backend.h"
#include "runtime/sim/host_launcher.h"

namespace iron::device {

/// A device that keeps findings, and knows which bytes of its memory nothing has written
class CheckingBackend : public HostBackend {
 public:
  const std::shared_ptr<HostLauncher>& launcher() const { return launcher_; }
  const std::shared_ptr<const CodeStore>& store() const { return store_; }

  void set_checks(const Checks& checks) final { launcher_->set_checks(checks); }
  std::vector<Finding> take_findings() final { return launcher_->take_findings(); }
  void mark_unwritten(const Buffer& buffer) final { launcher_->mark_unwritten(buffer); }

  std::shared_ptr<void> allocate(std::size_t bytes) final {
    const std::shared_ptr<void> memory = HostBackend::allocate(bytes);
    return {memory.get(),
            [memory, bytes, launcher = launcher_](void* start) { launcher->forget(start, bytes); }};
  }

  void write(void* destination, std::span<const std::byte> source) final {
    HostBackend::write(destination, source);
    launcher_->mark_written(destination, source.size());
  }

  void clear(void* destination, std::size_t bytes) final {
    HostBackend::clear(destination, bytes);
    launcher_->mark_written(destination, bytes);
  }

 protected:
  CheckingBackend(DeviceInfo info, std::shared_ptr<const CodeStore> store)
      : HostBackend(std::move(info)), store_(std::move(store)) {}

 private:
  std::shared_ptr<const CodeStore> store_;
  std::shared_ptr<HostLauncher> launcher_ = std::make_shared<HostLauncher>();
};

}  // namespace iron::device
