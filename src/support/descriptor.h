// POSIX file descriptors.
#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace iron {

/// Return the text for `errno`
std::string last_system_error();

/// Owns a file descriptor
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  int number() const { return number_; }
  bool is_open() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

/// Write all of `text`. On failure, return false with the cause in `errno`.
bool write_all(int descriptor, std::string_view text);

/// Append what one read gives. Return false at the end of the input.
bool read_some(int descriptor, std::string& text);

}  // namespace iron
