#include "runtime/host/thread_pool.h"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <thread>
#include <tuple>

#include "runtime/host/affinity.h"

namespace iron::device {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// An idle worker spins for the first, and then until the second yields to whatever else can run.
// After that it sleeps, and the next launch pays to wake it.
constexpr auto spin_time = 20us;
constexpr auto yield_time = 500us;

constexpr std::size_t stack_bytes = 8 << 20;  // A kernel's local arrays live there.

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  asm volatile("yield");
#endif
}

// A thread and its mailbox. It has no lock, which a descheduled thread could be holding.
class alignas(128) Worker {
 public:
  explicit Worker(unsigned number) : number_(number) {
    pthread_attr_t attributes;
    ::pthread_attr_init(&attributes);
    ::pthread_attr_setstacksize(&attributes, stack_bytes);
    is_started_ = ::pthread_create(&thread_, &attributes, &Worker::start, this) == 0;
    ::pthread_attr_destroy(&attributes);
    if (!is_started_) return;
    confine(thread_, openmp_place(number));
#ifdef __linux__
    ::pthread_setname_np(thread_, worker_name);
#endif
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  ~Worker() {
    if (!is_started_) return;
    post(State::stopped);
    ::pthread_join(thread_, nullptr);
  }

  bool is_started() const { return is_started_; }
  pthread_t thread() const { return thread_; }

  void offer(const Task& task) {
    task_ = &task;
    post(State::offered);
  }

  void withdraw() { change(State::offered, State::idle); }

  // To yield here would give a whole time slice away, for the sake of a few microseconds.
  void await(Clock::time_point spin_until) {
    while (state_ == State::working && Clock::now() < spin_until) relax();
    if (change(State::working, State::awaited)) state_.wait(State::awaited);
  }

 private:
  // NOLINTNEXTLINE(performance-enum-size): a futex has 32 bits.
  enum class State : std::uint32_t { idle, asleep, offered, working, awaited, stopped };

  static void* start(void* worker) {
    static_cast<Worker*>(worker)->serve();
    return nullptr;
  }

  bool change(State from, State to) {
    return state_ == from && state_.compare_exchange_strong(from, to);
  }

  void post(State state) {
    if (state_.exchange(state) != State::asleep) return;
    if (state == State::offered) keep_off_this_core(thread_);
    state_.notify_all();
  }

  void serve() {
    for (Clock::time_point idle_since = Clock::now(); state_ != State::stopped;) {
      if (change(State::offered, State::working)) {
        (*task_)(number_);
        if (state_.exchange(State::idle) == State::awaited) state_.notify_all();
        idle_since = Clock::now();
      } else if (const auto idle = Clock::now() - idle_since; idle < spin_time) {
        relax();
      } else if (idle < yield_time) {
        std::this_thread::yield();
      } else if (change(State::idle, State::asleep)) {
        state_.wait(State::asleep);
        idle_since = Clock::now();
      }
    }
  }

  std::atomic<State> state_ = State::idle;
  const Task* task_ = nullptr;
  unsigned number_;
  pthread_t thread_{};
  bool is_started_ = false;
};

// Each calling thread has its own, so launches from several neither queue nor contend.
thread_local std::vector<std::unique_ptr<Worker>> workers;

// The child of a fork has none of their threads, which it can neither stop nor join.
void forget_workers() {
  for (std::unique_ptr<Worker>& worker : workers) std::ignore = worker.release();
  workers.clear();
}

std::span<const std::unique_ptr<Worker>> first_workers(unsigned count) {
  [[maybe_unused]] static const int registered = ::pthread_atfork(nullptr, nullptr, forget_workers);
  while (workers.size() < count) {
    auto worker = std::make_unique<Worker>(static_cast<unsigned>(workers.size()) + 1);
    if (!worker->is_started()) break;
    workers.push_back(std::move(worker));
  }
  return std::span(workers).first(std::min<std::size_t>(count, workers.size()));
}

}  // namespace

void run_on_threads(unsigned threads, Task task) {
  if (threads <= 1 || omp_in_parallel() != 0) return task(0);
  const auto team = first_workers(threads - 1);
  for (const auto& worker : team) worker->offer(task);
  const Clock::time_point start = Clock::now();
  task(0);
  for (const auto& worker : team) worker->withdraw();
  // A running worker needs a fraction of that time for its last piece. One that takes longer has
  // lost its core, and may get this one.
  const Clock::time_point end = Clock::now();
  const Clock::time_point spin_until = end + spin_time + ((end - start) / 2);
  for (const auto& worker : team) worker->await(spin_until);
}

std::vector<pthread_t> worker_threads(unsigned count) {
  std::vector<pthread_t> threads;
  for (const auto& worker : first_workers(count)) threads.push_back(worker->thread());
  return threads;
}

}  // namespace iron::device
