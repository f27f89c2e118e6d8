#include "runtime/host/thread_pool.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <thread>

namespace iron::device {
namespace {

using namespace std::chrono_literals;

// Shares out the numbers below `count`, and returns their sum.
std::uint64_t shared_sum(unsigned threads, unsigned count) {
  std::atomic<unsigned> next = 0;
  std::vector<std::uint64_t> sums(threads);
  const auto add = [&](unsigned thread) {
    for (unsigned number = next++; number < count; number = next++) sums[thread] += number;
  };
  run_on_threads(threads, Task(add));
  std::uint64_t total = 0;
  for (const std::uint64_t sum : sums) total += sum;
  return total;
}

// Ends only if every thread takes part. The workers outlast the caller, who has to sleep for them.
unsigned count_finishers(unsigned threads) {
  std::atomic<unsigned> arrived = 0;
  std::atomic<unsigned> finished = 0;
  const auto meet = [&](unsigned thread) {
    ++arrived;
    if (thread != 0) std::this_thread::sleep_for(20ms);
    while (arrived < threads) std::this_thread::yield();
    ++finished;
  };
  run_on_threads(threads, Task(meet));
  return finished;
}

TEST(ThreadPool, WakesItsWorkersAndWaitsForThoseThatTookWork) {
  for (const unsigned threads : {1U, 4U, 2U}) {
    EXPECT_EQ(count_finishers(threads), threads);
    std::this_thread::sleep_for(5ms);
  }
}

TEST(ThreadPool, ServesSeveralCallersAtOnce) {
  std::vector<std::jthread> callers;
  for (unsigned threads = 2; threads <= 4; ++threads) {
    callers.emplace_back([threads] {
      for (unsigned count = 1; count < 500; ++count)
        ASSERT_EQ(shared_sum(threads, count), count * (count - 1) / 2);
    });
  }
}

std::atomic<bool> is_held = false;

void hold(int /*signal*/) {
  is_held = true;
  while (is_held) ::usleep(100);
}

TEST(ThreadPool, DoesNotWaitForAWorkerThatCannotRun) {
  const auto before = std::signal(SIGUSR1, hold);
  ASSERT_EQ(count_finishers(2), 2);
  ASSERT_EQ(::pthread_kill(worker_threads(1).at(0), SIGUSR1), 0);
  while (!is_held) std::this_thread::yield();
  EXPECT_EQ(shared_sum(2, 100), 4950);
  is_held = false;
  EXPECT_EQ(count_finishers(2), 2);
  std::signal(SIGUSR1, before);
}

// ThreadSanitizer ends a forked child that starts a thread.
#ifndef __SANITIZE_THREAD__
TEST(ThreadPool, StartsNewWorkersAfterAFork) {
  ASSERT_EQ(count_finishers(3), 3);
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(60);
    std::_Exit(static_cast<int>(count_finishers(3)));
  }
  int status = 0;
  ASSERT_EQ(::waitpid(child, &status, 0), child);
  EXPECT_EQ(WEXITSTATUS(status), 3);
}
#endif

}  // namespace
}  // namespace iron::device
