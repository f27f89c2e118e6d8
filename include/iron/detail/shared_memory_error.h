#pragma once

#include <iron/error.h>

#include <cstddef>

namespace iron::detail {

/// A kernel needs more shared memory than its device has
class IRON_API SharedMemoryError : public Error {
 public:
  SharedMemoryError(const Error& worded, std::size_t needed, std::size_t available)
      : Error(worded), needed_(needed), available_(available) {}

  std::size_t needed() const { return needed_; }
  std::size_t available() const { return available_; }

 private:
  std::size_t needed_;
  std::size_t available_;
};

}  // namespace iron::detail
