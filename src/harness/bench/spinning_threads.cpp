#include "harness/bench/spinning_threads.h"

#include <omp.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

#include "runtime/host/thread_pool.h"
#include "support/text.h"

namespace iron::runner {
namespace {

// A thread's status starts "ID (NAME) STATE". The caller is running too.
bool is_another_running() {
  const std::string worker = formatted("({})", device::worker_name);
  unsigned running = 0;
  std::error_code absent;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", absent)) {
    std::string status;
    std::getline(std::ifstream(task.path() / "stat"), status);
    if (status.find(") R ") != std::string::npos && status.find(worker) == std::string::npos)
      ++running;
  }
  return running > 1;
}

}  // namespace

void release_openmp_threads() { omp_pause_resource_all(omp_pause_soft); }

Spinning wait_for_spinning_threads() {
  if (!is_another_running()) return Spinning::none;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
  while (is_another_running()) {
    if (std::chrono::steady_clock::now() > deadline) return Spinning::endless;
    std::this_thread::yield();
  }
  return Spinning::ended;
}

}  // namespace iron::runner
