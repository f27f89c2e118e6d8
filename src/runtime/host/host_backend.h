#pragma once

#include "runtime/backend.h"

namespace iron::device {

/// A device with this machine's memory and clock, whose launches end before they return
class HostBackend : public Backend {
 public:
  const DeviceInfo& info() const final { return info_; }

  std::shared_ptr<void> allocate(std::size_t bytes) override;
  void write(void* destination, std::span<const std::byte> source) override;
  void read(std::span<std::byte> destination, const void* source) final;
  void copy(void* destination, const void* source, std::size_t bytes) final;
  void clear(void* destination, std::size_t bytes) override;

  void synchronize(Stream stream) final;
  Sample time(const std::function<void(Stream)>& work, Hold hold) final;

 protected:
  explicit HostBackend(DeviceInfo info) : info_(std::move(info)) {}

 private:
  DeviceInfo info_;
};

}  // namespace iron::device
