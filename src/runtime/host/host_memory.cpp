#include "runtime/host/host_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include "support/descriptor.h"
#include "support/errors.h"

namespace iron::device {

std::shared_ptr<void> allocate_host_memory(std::size_t bytes) {
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  const std::size_t installed = page * static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES));
  if (bytes > installed)
    throw system_error("cannot allocate {} bytes: this machine has {}", bytes, installed);

  constexpr std::size_t huge_page = 2 << 20;
  const std::size_t alignment = bytes >= 2 * huge_page ? huge_page : page;
  const std::size_t usable = (bytes + page - 1) / page * page;
  const std::size_t reserved = usable + alignment + page;
  void* mapping = ::mmap(nullptr, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED)
    throw system_error("cannot allocate {} bytes: {}", bytes, last_system_error());
  std::shared_ptr<void> owner(mapping, [reserved](void* start) { ::munmap(start, reserved); });

  void* data = static_cast<std::byte*>(mapping) + page;
  std::size_t room = reserved - (2 * page);
  std::align(alignment, usable, data, room);
  if (::mprotect(data, usable, PROT_READ | PROT_WRITE) != 0) {
    throw system_error("cannot allocate {} bytes: {}", bytes, last_system_error());
  }
#ifdef MADV_HUGEPAGE
  if (alignment == huge_page) ::madvise(data, usable, MADV_HUGEPAGE);  // Only advice.
#endif
  return {std::move(owner), data};
}

}  // namespace iron::device
