#pragma once

#include "runtime/backend.h"
#include "runtime/cache.h"
#include "runtime/sim/host_launcher.h"

namespace iron::runtime {

/// What `cpu` and `sim` share: this machine's memory and clock, and kernels from `.metal` files
class HostBackend : public Backend {
 public:
  const DeviceInfo& info() const final { return info_; }

  std::shared_ptr<const MetalProgram> load_metal(const detail::MetalSource& source,
                                                 const Constants& constants) final;

  std::shared_ptr<void> allocate(std::size_t bytes) final;
  void write(void* destination, std::span<const std::byte> source) final;
  void read(std::span<std::byte> destination, const void* source) final;
  void copy(void* destination, const void* source, std::size_t bytes) final;
  void clear(void* destination, std::size_t bytes) final;

  void synchronize(Stream stream) final;
  void set_checks(const Checks& checks) final { launcher_->set_checks(checks); }
  std::vector<Finding> take_findings() final { return launcher_->take_findings(); }

  Sample time(const std::function<void(Stream)>& work, Hold hold) final;

 protected:
  HostBackend(DeviceInfo info, abi::MetalTask task) : info_(std::move(info)), task_(task) {}

  const KernelCache& cache() const { return cache_; }
  const std::shared_ptr<HostLauncher>& launcher() const { return launcher_; }

 private:
  DeviceInfo info_;
  abi::MetalTask task_;
  KernelCache cache_ = KernelCache::standard();
  std::shared_ptr<HostLauncher> launcher_ = std::make_shared<HostLauncher>();
};

}  // namespace iron::runtime
