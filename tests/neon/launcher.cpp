// Runs all the groups of one kernel at each SIGUSR1, since starting qemu takes far longer than
// that. Usage: launcher LIBRARY ENTRY STATE_SYMBOL LAUNCH_FILE
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "launch_file.h"

namespace {

using Entry = void (*)(void* const*, const std::uint32_t*, std::uint64_t, std::uint64_t, void*,
                       void*);

void launch(Entry entry, void* state, const char* path) {
  const int file = open(path, O_RDWR);
  const auto bytes = static_cast<std::size_t>(lseek(file, 0, SEEK_END));
  void* mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  auto& [sizes, failure, parameters] = *static_cast<iron::testing::LaunchFile*>(mapped);
  std::array<void*, std::tuple_size_v<decltype(parameters)>> values{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (parameters[i].is_tensor != 0)
      parameters[i].word += reinterpret_cast<std::uintptr_t>(mapped);
    values[i] = &parameters[i].word;
  }
  entry(values.data(), sizes.data(), 0, std::uint64_t{sizes[3]} * sizes[4] * sizes[5], state,
        failure.data());
  munmap(mapped, bytes);
  close(file);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  void* library = dlopen(argv[1], RTLD_NOW);
  if (library == nullptr) {
    std::puts(dlerror());
    return 1;
  }
  const auto entry = reinterpret_cast<Entry>(dlsym(library, argv[2]));
  const std::size_t state_bytes = *static_cast<const std::size_t*>(dlsym(library, argv[3]));
  void* state =
      mmap(nullptr, state_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  sigset_t start;
  sigemptyset(&start);
  sigaddset(&start, SIGUSR1);
  sigprocmask(SIG_BLOCK, &start, nullptr);
  while (true) {
    std::puts(iron::testing::ready_line);
    std::fflush(stdout);
    int received = 0;
    sigwait(&start, &received);
    launch(entry, state, argv[4]);
  }
}
