// Ending the host's program, when going on would do something other than it asked.
#pragma once

#include <exception>
#include <string_view>

#include "support/text.h"

namespace iron::metal_host {

/// Print this and the host's call, and exit with status 2
[[noreturn]] void stop(std::string_view reason);

/// Stop for a part of Apple's API that Iron does not have
[[noreturn]] inline void lacks(std::string_view name) {
  stop(formatted("Iron's Metal does not have {}", name));
}

/// Do some work whose failure Metal has no way to tell the host of
template <class Work>
auto or_stop(const Work& work) {
  try {
    return work();
  } catch (const std::exception& error) {
    stop(error.what());
  }
}

}  // namespace iron::metal_host
