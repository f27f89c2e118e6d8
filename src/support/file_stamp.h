#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace iron {

/// What the system knows of a file without reading it
struct FileStamp {
  using Time = std::chrono::sys_time<std::chrono::nanoseconds>;

  bool is_regular;
  std::uint64_t bytes;
  std::uint64_t inode;
  Time modified;  ///< `cp -p`, `rsync -a` and `tar` set this back,
  Time changed;   ///< and nothing can set this back.

  /// Return text that differs once the file has been written or replaced
  std::string text() const;
};

/// Return nothing if there is no such file. Links are followed.
std::optional<FileStamp> stamp_of(const std::string& path);

/// Return a stamp's text, or "" if there is no such file
std::string stamp_text(const std::string& path);

}  // namespace iron
