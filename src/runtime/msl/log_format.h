#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace iron::device {

struct LogArgument {
  enum class Type : std::uint8_t { signed_integer, unsigned_integer, floating };

  std::uint64_t bits;
  Type type;
};

/// Format as Metal's `os_log` does, which is `printf` with `%v4hlf` and its kin for vectors
///
/// A conversion that is not Metal's, or that has no argument, is left as it is.
std::string format_log(std::string_view format, std::span<const LogArgument> arguments);

}  // namespace iron::device
