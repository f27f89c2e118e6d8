#include "runtime/cpu/core_pinning.h"

#include <omp.h>

#include "runtime/host/affinity.h"
#include "runtime/host/thread_pool.h"

namespace iron::device {

CorePinning::CorePinning() : cores_(allowed_cores()) {
  const auto threads = static_cast<unsigned>(omp_get_max_threads());
  if (omp_get_proc_bind() != omp_proc_bind_false || cores_.size() != threads) return;
  threads_ = worker_threads(threads - 1);
  threads_.insert(threads_.begin(), ::pthread_self());
  for (std::size_t i = 0; i < threads_.size(); ++i)
    confine(threads_[i], std::span(cores_).subspan(i, 1));
}

CorePinning::~CorePinning() {
  for (const pthread_t thread : threads_) confine(thread, cores_);
}

}  // namespace iron::device
