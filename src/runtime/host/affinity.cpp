#include "runtime/host/affinity.h"

#include <omp.h>

#include <algorithm>

#ifdef __linux__
#include <sched.h>
#endif

namespace iron::device {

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

std::vector<std::size_t> openmp_place(unsigned number) {
  const int places = omp_get_num_places();
  if (omp_get_proc_bind() == omp_proc_bind_false || places == 0) return {};
  const int stride =
      omp_get_proc_bind() == omp_proc_bind_spread ? std::max(1, places / omp_get_max_threads()) : 1;
  const int place = static_cast<int>(number) * stride % places;
  std::vector<int> cores(static_cast<std::size_t>(omp_get_place_num_procs(place)));
  omp_get_place_proc_ids(place, cores.data());
  return {cores.begin(), cores.end()};
}

void confine([[maybe_unused]] pthread_t thread,
             [[maybe_unused]] std::span<const std::size_t> cores) {
#ifdef __linux__
  if (cores.empty()) return;
  cpu_set_t wanted;
  CPU_ZERO(&wanted);
  for (const std::size_t core : cores) CPU_SET(core, &wanted);
  ::pthread_setaffinity_np(thread, sizeof wanted, &wanted);
#endif
}

void keep_off_this_core([[maybe_unused]] pthread_t thread) {
#ifdef __linux__
  const int core = ::sched_getcpu();
  cpu_set_t others;
  if (core < 0 || omp_get_proc_bind() != omp_proc_bind_false ||
      ::sched_getaffinity(0, sizeof others, &others) != 0)
    return;
  CPU_CLR(static_cast<std::size_t>(core), &others);
  if (CPU_COUNT(&others) > 0) ::pthread_setaffinity_np(thread, sizeof others, &others);
#endif
}

}  // namespace iron::device
