#pragma once

#include <iron/const_value.h>
#include <iron/kernel.h>

#include "compiler/trace/transcript.h"

namespace iron::dsl {

/// Throw an `Error` if a traced block changes C++ state that later ops depend on
///
/// Such a change happens once, while tracing, whatever the device would do. So the kernel's body is
/// run again as a device might run it, with blocks left out and loops gone round again. Every op
/// that it then asks for must be the one in the transcript. This sees through helpers and aliases.
void check_host_state(const Kernel& kernel, const Constants& constants,
                      const Transcript& transcript);

}  // namespace iron::dsl
