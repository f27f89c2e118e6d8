// How a request reaches a runner. Nothing else tells a process its role.
#pragma once

#include <string>
#include <vector>

#include "requests/request.h"
#include "support/executable.h"
#include "support/process.h"

namespace iron::requests {

struct Encoded {
  std::vector<std::string> arguments;  ///< ROLE [--filter TEXT] [--file PATH]...
  std::string json;                    ///< The rest. A field that is left out has its default.
};

Encoded encode(Request request);

/// Throws an `Error` if it is not a request
Request decode(const Encoded& encoded);

/// Return the command that starts a runner on a request, in a process group of its own
Command with_request(Command runner, Request request);

}  // namespace iron::requests
