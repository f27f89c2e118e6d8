// Finding and running the program `iron-metal`.
#pragma once

#include "abi/metal.h"
#include "support/files.h"

namespace iron::device {

/// Return the one installed with this Iron, or throw an `Error` that says how to get it
Path find_iron_metal();

/// Return its reply, whether or not that accepts the source. Throws an `Error` if it crashes.
abi::MetalReply ask_iron_metal(const abi::MetalRequest& request);

}  // namespace iron::device
