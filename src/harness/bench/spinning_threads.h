// Threads that spin on after their work, as OpenMP's do, take cores from whatever is timed next.
#pragma once

#include <cstdint>

namespace iron::runner {

/// Send away the OpenMP threads that have filled and compared buffers
void release_openmp_threads();

enum class Spinning : std::uint8_t { none, ended, endless };

/// Wait, for up to half a second, until this process's other threads sleep. Only Linux says.
///
/// The launch's own workers do not count, since they give way to any other thread.
Spinning wait_for_spinning_threads();

}  // namespace iron::runner
