#pragma once

#include "requests/encoding.h"
#include "support/executable.h"

namespace iron::runner {

/// Return the command that starts this program again as a worker, with its own temporary folder
inline Command worker_command(requests::Request request, const Path& scratch) {
  return with_request(
      {.arguments = {running_executable()}, .environment = {"TMPDIR=" + scratch.string()}},
      std::move(request));
}

}  // namespace iron::runner
