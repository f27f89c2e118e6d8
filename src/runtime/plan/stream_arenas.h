// The working memory of launch plans.
#pragma once

#include <iron/device.h>

#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace iron::device {

/// Memory that only grows. What it outgrows stays, since queued work or a graph may still use it.
class Arena {
 public:
  void* reserve(const Device& device, std::size_t bytes);

  /// Make the next call take new memory, which holds zeros
  void abandon() { size_ = 0; }

 private:
  std::vector<Buffer> blocks_;
  std::size_t size_ = 0;
};

/// A stream runs one plan after another, so they can all use the same memory
class StreamArenas {
 public:
  struct OfStream {
    std::mutex mutex;  ///< Keeps two threads' launches from interleaving
    Arena garbage;
    Arena zeros;
  };

  explicit StreamArenas(Device device) : device_(std::move(device)) {}

  const Device& device() const { return device_; }
  OfStream& of(Stream stream);

 private:
  Device device_;
  std::mutex mutex_;
  std::map<std::pair<std::uintptr_t, std::thread::id>, OfStream> streams_;
};

}  // namespace iron::device
