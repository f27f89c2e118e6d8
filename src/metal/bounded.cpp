#include "metal/bounded.h"

#include <llvm/Support/thread.h>
#include <sys/resource.h>

#include <array>
#include <bit>
#include <csignal>
#include <future>

#include "metal/frontend/checks/source_checks.h"
#include "support/text.h"

namespace iron::metal {
namespace {

constexpr unsigned stack_bytes = 32 << 20;
constexpr long max_memory_gib = 4;
constexpr long max_cpu_minutes = 10;

std::uintptr_t stack_top = 0;

void on_fault(int /*signal*/, siginfo_t* fault, void* /*context*/) {
  constexpr std::uintptr_t largest_frame = 1 << 20;
  if (stack_top - std::bit_cast<std::uintptr_t>(fault->si_addr) < stack_bytes + largest_frame)
    give_up("an expression or a chain of statements nests too deeply: the limit is some thousands");
  // Any other fault comes again, and is then fatal.
}

void catch_overflow() {
  static std::array<char, 1 << 16> spare;
  stack_t stack{};
  stack.ss_sp = spare.data();
  stack.ss_size = spare.size();
  ::sigaltstack(&stack, nullptr);
  stack_top = std::bit_cast<std::uintptr_t>(__builtin_frame_address(0));
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND);
  for (const int signal : {SIGSEGV, SIGBUS}) ::sigaction(signal, &action, nullptr);
}

// A process starts with its parent's peak, which may be far higher than its own.
void check_use(long peak_at_start) {
#ifdef __APPLE__
  constexpr int gib_shift = 30;
#else
  constexpr int gib_shift = 20;
#endif
  rusage use{};
  ::getrusage(RUSAGE_SELF, &use);
  if (use.ru_maxrss > peak_at_start && use.ru_maxrss >> gib_shift >= max_memory_gib)
    give_up(formatted("it takes more than the limit of {} GiB to compile", max_memory_gib));
  if (use.ru_utime.tv_sec >= 60 * max_cpu_minutes)
    give_up(formatted("it takes more than the limit of {} minutes to compile", max_cpu_minutes));
}

}  // namespace

void run_bounded(const std::function<void()>& work) {
  rusage at_start{};
  ::getrusage(RUSAGE_SELF, &at_start);
  std::packaged_task<void()> task([&] {
    catch_overflow();
    work();
  });
  std::future<void> result = task.get_future();
  llvm::thread worker(std::optional<unsigned>{stack_bytes}, std::ref(task));
  while (result.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout)
    check_use(at_start.ru_maxrss);
  worker.join();
  result.get();
}

}  // namespace iron::metal
