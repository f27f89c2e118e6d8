// A touch that is no fault is let through by opening its page for one instruction, with the trap
// flag of x86-64.
#include "metal_host/core/page_guards.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <array>
#include <atomic>
#include <bit>
#include <csignal>
#include <utility>

namespace iron::metal_host {
namespace {

// Each costs two signals, so a page that the host keeps using for something else is left open.
constexpr unsigned most_innocent_touches = 1024;

constexpr greg_t trap_flag = 0x100;
constexpr greg_t write_fault = 0x2;

PageGuards* instance = nullptr;
std::atomic<bool> has_guards = false;
std::atomic<std::uint64_t> changes = 0;

void set_protection(std::uintptr_t start, std::size_t bytes, int protection) {
  ::mprotect(std::bit_cast<void*>(start), bytes,
             protection);  // The host may have unmapped its own.
}

template <class Protection>
void set_protections(const std::map<std::uintptr_t, bool>& pages, const Protection& protection_of) {
  for (auto run = pages.begin(); run != pages.end();) {
    const auto [start, hides] = *run;
    std::size_t bytes = 0;
    for (; run != pages.end() && run->first == start + bytes && run->second == hides; ++run)
      bytes += page_bytes;
    set_protection(start, bytes, protection_of(hides));
  }
}

int guarded(bool hides) { return hides ? PROT_NONE : PROT_READ; }

}  // namespace

struct PageGuards::Handlers {
  using Handler = void (*)(int, siginfo_t*, void*);

  static inline struct sigaction earlier_for_fault{};
  static inline struct sigaction earlier_for_step{};
  static inline thread_local std::array<std::uintptr_t, 4>
      opened{};  // One instruction may need several.
  static inline thread_local std::size_t opened_count = 0;

  // Test frameworks install their own at any time.
  static void install(int signal, Handler handler, struct sigaction& earlier) {
    struct sigaction own{};
    own.sa_sigaction = handler;
    own.sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER;
    struct sigaction found{};
    ::sigaction(signal, &own, &found);
    if (found.sa_sigaction != handler) earlier = found;
  }

  static bool let_through(std::uintptr_t address, mcontext_t& machine) {
    if (!has_guards) return false;
    const std::scoped_lock lock(*instance->lock_);
    const std::uintptr_t page = address / page_bytes * page_bytes;
    if (!instance->pages_.contains(page)) return false;
    instance->protect(page, false);
    const bool is_fault = instance->observer_(address, (machine.gregs[REG_ERR] & write_fault) != 0);
    if (is_fault || ++instance->innocent_touches_[page] > most_innocent_touches ||
        opened_count == opened.size()) {
      instance->pages_.erase(page);
      ++changes;
    } else {
      opened[opened_count++] = page;
      machine.gregs[REG_EFL] |= trap_flag;
    }
    return true;
  }

  static void on_fault(int signal, siginfo_t* info, void* context) {
    const int saved_errno = errno;
    const auto address = reinterpret_cast<std::uintptr_t>(info->si_addr);
    const bool is_ours = info->si_code == SEGV_ACCERR &&
                         let_through(address, static_cast<ucontext_t*>(context)->uc_mcontext);
    errno = saved_errno;
    if (is_ours) return;
    // Its guard may have gone since. If it comes again with no change, it is the host's own.
    thread_local std::pair<std::uintptr_t, std::uint64_t> last;
    const std::pair now(address, changes.load());
    if (info->si_code == SEGV_ACCERR && std::exchange(last, now) != now) return;
    ::sigaction(signal, &earlier_for_fault, nullptr);
    if (info->si_code <= 0) ::raise(signal);  // One that was sent will not come again by itself.
  }

  static void on_step(int signal, siginfo_t* /*info*/, void* context) {
    if (opened_count == 0) {
      ::sigaction(signal, &earlier_for_step, nullptr);
      ::raise(signal);
      return;
    }
    static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL] &= ~trap_flag;
    const std::scoped_lock lock(*instance->lock_);
    while (opened_count > 0) instance->protect(opened[--opened_count], true);
  }
};

PageGuards::PageGuards(std::recursive_mutex& lock, Observer observer)
    : lock_(&lock), observer_(observer) {
  instance = this;
}

void PageGuards::protect(std::uintptr_t page, bool is_guarded) const {
  if (const auto found = pages_.find(page); found != pages_.end())
    set_protection(page, page_bytes, is_guarded ? guarded(found->second) : PROT_READ | PROT_WRITE);
}

void PageGuards::set(std::map<std::uintptr_t, bool> pages) {
  if (pages == pages_) return;
  set_protections(pages_, [](bool /*hides*/) { return PROT_READ | PROT_WRITE; });
  ++changes;
  innocent_touches_.clear();
  pages_ = std::move(pages);
  has_guards = !pages_.empty();
  if (pages_.empty()) return;
  Handlers::install(SIGSEGV, Handlers::on_fault, Handlers::earlier_for_fault);
  Handlers::install(SIGTRAP, Handlers::on_step, Handlers::earlier_for_step);
  set_protections(pages_, guarded);
}

}  // namespace iron::metal_host
