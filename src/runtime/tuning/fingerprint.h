// Telling whether a winner was found for a kernel as it is now.
#pragma once

#include <iron/const_value.h>
#include <iron/kernel.h>

#include <string>

namespace iron::device {

/// Return a token that changes with what a kernel does, and not with its lines, the machine, or the
/// order in which a compiler evaluates arguments. This traces a DSL kernel, and reads any other.
std::string fingerprint_of(const Kernel& kernel, const Constants& constants);

}  // namespace iron::device
