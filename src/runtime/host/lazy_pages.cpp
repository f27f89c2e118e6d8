#include "runtime/host/lazy_pages.h"

#include <sys/mman.h>

#include "support/descriptor.h"
#include "support/errors.h"

namespace iron::device {

std::shared_ptr<std::byte> reserve_pages(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  void* start = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED)
    throw system_error("cannot reserve {} bytes to simulate a launch: {}", bytes,
                       last_system_error());
#ifdef MADV_NOHUGEPAGE
  ::madvise(start, bytes, MADV_NOHUGEPAGE);  // Only advice.
#endif
  return {static_cast<std::byte*>(start), [bytes](std::byte* pages) { ::munmap(pages, bytes); }};
}

}  // namespace iron::device
