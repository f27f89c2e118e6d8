// The threads that help a caller with a launch on `cpu` or `sim`.
#pragma once

#include <pthread.h>

#include <vector>

namespace iron::device {

/// What profilers and `/proc` call these threads
inline constexpr const char* worker_name = "iron-worker";

/// A reference to a function of a thread's number. Unlike `std::function`, it never allocates.
class Task {
 public:
  template <class Function>
  explicit Task(const Function& function)
      : closure_(&function), call_([](const void* closure, unsigned number) {
          (*static_cast<const Function*>(closure))(number);
        }) {}

  void operator()(unsigned number) const noexcept { call_(closure_, number); }

 private:
  const void* closure_;
  void (*call_)(const void* closure, unsigned number);
};

/// Run `task(0)` here, and offer the numbers from 1 up to `threads` to the calling thread's workers
///
/// An offer that has not been taken when `task(0)` returns is withdrawn, so a worker that has no
/// core delays nothing. The calls must therefore claim their work from a common queue, and must not
/// throw. Within an OpenMP parallel region the cores are taken, and nothing is offered.
void run_on_threads(unsigned threads, Task task);

/// Return the calling thread's first `count` workers, or as many as the system will start
std::vector<pthread_t> worker_threads(unsigned count);

}  // namespace iron::device
