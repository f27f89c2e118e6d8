#pragma once

#include <iron/grid.h>

#include <memory>
#include <string>

#include "runtime/cuda/driver.h"

namespace iron::device::cuda {

/// One GPU, as the driver describes it
class Gpu {
 public:
  /// Throws an `Error` if there is no driver, or no such GPU
  explicit Gpu(int ordinal);

  int handle() const { return handle_; }
  std::string name() const;
  std::string bus_id() const;
  unsigned attribute(Attribute attribute) const;

  Dim3 max_groups() const;

  /// Return 90 for sm_90
  int capability() const;

 private:
  int handle_ = 0;
};

/// A GPU's primary context, the one that the CUDA runtime uses, so pointers and streams can be lent
///
/// What it makes is freed with its last owner, and keeps the context alive until then.
class Context : public std::enable_shared_from_this<Context> {
 public:
  /// Makes the context the calling thread's current one, and then restores what was there
  class Scope {
   public:
    explicit Scope(const Context& context);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    bool is_pushed_ = false;
  };

  explicit Context(Gpu gpu);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  const Gpu& gpu() const { return gpu_; }

  std::shared_ptr<void> allocate(std::size_t bytes) const;

  /// Return zeroed host memory that kernels can reach at the same address
  std::shared_ptr<void> allocate_mapped(std::size_t bytes) const;

  std::shared_ptr<void> create_event(unsigned flags = 0) const;

  /// Return a stream that does not wait for the default one
  std::shared_ptr<void> create_stream() const;

  /// Load a cubin or PTX, and return one of its functions, which keeps it loaded
  std::shared_ptr<void> load_function(const std::string& cubin, const std::string& name) const;

  std::size_t attribute_of(Handle function, int attribute) const;

 private:
  std::shared_ptr<void> own(void* resource, bool (*release)(void*)) const;

  Gpu gpu_;
  Handle handle_ = nullptr;
};

}  // namespace iron::device::cuda
