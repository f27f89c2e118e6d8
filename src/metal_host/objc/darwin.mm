// The calls of Darwin that the headers in sdk/include declare.
#include <IOSurface/IOSurface.h>
#include <QuartzCore/QuartzCore.h>
#include <sys/mman.h>
#include <sys/sysctl.h>

#include <bit>
#include <chrono>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <string_view>

#include "metal_host/core/resource.h"
#include "metal_host/core/stop.h"

using iron::metal_host::lacks;
using iron::metal_host::slack_bytes;

namespace {

std::mutex ends_mutex;
[[clang::no_destroy]] std::set<vm_address_t> allocation_ends;  // Slack follows each.

vm_address_t page_after(vm_address_t end) { return (end + vm_page_size - 1) / vm_page_size; }

}  // namespace

vm_size_t vm_page_size = static_cast<vm_size_t>(::getpagesize());

extern "C" mach_port_t mach_task_self() { return static_cast<mach_port_t>(::getpid()); }

extern "C" kern_return_t vm_allocate(vm_map_t /*task*/, vm_address_t* address, vm_size_t size,
                                     int flags) {
  if ((flags & VM_FLAGS_ANYWHERE) == 0) lacks("vm_allocate at a fixed address");
  void* pages = ::mmap(nullptr, size + slack_bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return KERN_NO_SPACE;
  *address = reinterpret_cast<vm_address_t>(pages);
  const std::scoped_lock lock(ends_mutex);
  allocation_ends.insert(page_after(*address + size));
  return KERN_SUCCESS;
}

extern "C" kern_return_t vm_deallocate(vm_map_t /*task*/, vm_address_t address, vm_size_t size) {
  const std::scoped_lock lock(ends_mutex);
  if (allocation_ends.erase(page_after(address + size)) > 0) size += slack_bytes;
  return size == 0 || ::munmap(std::bit_cast<void*>(address), size) == 0 ? KERN_SUCCESS
                                                                         : KERN_INVALID_ARGUMENT;
}

extern "C" uint64_t mach_absolute_time() {
  return static_cast<uint64_t>(
      std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count());
}

extern "C" kern_return_t mach_timebase_info(mach_timebase_info_data_t* info) {
  *info = {1, 1};
  return KERN_SUCCESS;
}

extern "C" CFTimeInterval CACurrentMediaTime() {
  return static_cast<double>(mach_absolute_time()) * 1e-9;
}

extern "C" int sysctlbyname(const char* name, void* value, size_t* length, void* newValue,
                            size_t /*newLength*/) {
  struct Setting {
    long number;
    std::size_t bytes;
  };
  const Setting cores{::sysconf(_SC_NPROCESSORS_ONLN), sizeof(int)};
  const std::map<std::string_view, Setting> settings{
      {"hw.memsize", {::sysconf(_SC_PHYS_PAGES) * ::getpagesize(), sizeof(long)}},
      {"hw.pagesize", {::getpagesize(), sizeof(long)}},
      {"hw.ncpu", cores},
      {"hw.logicalcpu", cores},
      {"hw.physicalcpu", cores}};
  const auto fail = [](int reason) {
    errno = reason;
    return -1;
  };
  const auto found = settings.find(name);
  if (found == settings.end()) return fail(ENOENT);
  if (newValue != nullptr) return fail(EPERM);
  const auto [number, bytes] = found->second;
  if (value != nullptr && *length < bytes) return fail(ENOMEM);
  if (value != nullptr) std::memcpy(value, &number, bytes);
  *length = bytes;
  return 0;
}

extern "C" IOReturn IOSurfaceLock(IOSurfaceRef /*surface*/, IOSurfaceLockOptions /*options*/,
                                  uint32_t* /*seed*/) {
  lacks("IOSurfaceLock");
}
extern "C" IOReturn IOSurfaceUnlock(IOSurfaceRef /*surface*/, IOSurfaceLockOptions /*options*/,
                                    uint32_t* /*seed*/) {
  lacks("IOSurfaceUnlock");
}
extern "C" void* IOSurfaceGetBaseAddressOfPlane(IOSurfaceRef /*surface*/, size_t /*plane*/) {
  lacks("IOSurfaceGetBaseAddressOfPlane");
}
extern "C" size_t IOSurfaceGetBytesPerRowOfPlane(IOSurfaceRef /*surface*/, size_t /*plane*/) {
  lacks("IOSurfaceGetBytesPerRowOfPlane");
}
