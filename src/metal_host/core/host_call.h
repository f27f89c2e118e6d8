// Where in the host's own code a call of Metal came from.
#pragma once

#include <array>
#include <compare>

#include "abi/host_code.h"

namespace iron::metal_host {

class HostCall {
 public:
  static HostCall here();

  /// Return the host's line and then its callers'. Code with no line table has "FILE(FUNCTION)".
  abi::host::Site site() const;

  friend auto operator<=>(const HostCall&, const HostCall&) = default;

 private:
  std::array<void*, 12> returns_ = {};
};

}  // namespace iron::metal_host
