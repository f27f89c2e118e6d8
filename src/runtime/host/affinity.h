// Which cores a thread may run on. Only Linux lets a program choose.
#pragma once

#include <pthread.h>

#include <cstddef>
#include <span>
#include <vector>

namespace iron::device {

/// Return the calling thread's cores, or none if the system does not say
std::vector<std::size_t> allowed_cores();

/// Return the cores for the thread of this number if `OMP_PROC_BIND` is set, and else none
///
/// OpenMP has then bound the main thread to one place, which a new thread would inherit.
std::vector<std::size_t> openmp_place(unsigned number);

/// Keep a thread to these cores, if there are any. A refusal only costs speed.
void confine(pthread_t thread, std::span<const std::size_t> cores);

/// Give a thread the caller's cores but for the one that it is on, unless the caller is pinned
///
/// The scheduler tends to wake a thread on the waker's core, where it can be of no help.
void keep_off_this_core(pthread_t thread);

}  // namespace iron::device
