#include "device/cpu/core_pinning.h"

#include <omp.h>

#include <span>

#ifdef __linux__
#include <sched.h>
#endif

namespace iron::device {
namespace {

std::vector<std::size_t> allowed_cores() {
  std::vector<std::size_t> cores;
#ifdef __linux__
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return {};
  for (std::size_t core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
#endif
  return cores;
}

// A refusal only leaves the times noisier.
void confine_this_thread([[maybe_unused]] std::span<const std::size_t> cores) {
#ifdef __linux__
  cpu_set_t wanted;
  CPU_ZERO(&wanted);
  for (const std::size_t core : cores) CPU_SET(core, &wanted);
  ::sched_setaffinity(0, sizeof wanted, &wanted);
#endif
}

}  // namespace

CorePinning::CorePinning() : cores_(allowed_cores()) {
  if (omp_get_proc_bind() != omp_proc_bind_false ||
      cores_.size() != static_cast<std::size_t>(omp_get_max_threads())) {
    cores_.clear();
    return;
  }
#pragma omp parallel
  confine_this_thread(std::span(cores_).subspan(static_cast<std::size_t>(omp_get_thread_num()), 1));
}

CorePinning::~CorePinning() {
  if (cores_.empty()) return;
#pragma omp parallel
  confine_this_thread(cores_);
}

}  // namespace iron::device
