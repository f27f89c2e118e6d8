// The functions that ARC calls, as clang's "Runtime support" lists them, on Foundation's counts.
#import <Foundation/Foundation.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <string_view>
#include <utility>

#include "metal_host/objc/interpose.h"

namespace {

/// The `__weak` variables that hold each object
class WeakReferences {
 public:
  static WeakReferences& all() {
    static auto* const references = new WeakReferences;  // Objects are released until the very end.
    return *references;
  }

  void store(id* variable, id object) {
    const std::scoped_lock lock(mutex_);
    const auto [first, end] = variables_.equal_range(*variable);
    const auto own =
        std::find_if(first, end, [&](const auto& one) { return one.second == variable; });
    if (own != end) variables_.erase(own);
    *variable = object;
    if (object != nil) variables_.emplace(object, variable);
    count_ = variables_.size();
  }

  id load_retained(id* variable) {
    const std::scoped_lock lock(mutex_);
    return [*variable retain];
  }

  /// Return whether that was the last reference, and then no variable can give another
  bool release(id object) {
    if (count_ == 0) return NSDecrementExtraRefCountWasZero(object) != NO;
    const std::scoped_lock lock(mutex_);
    if (NSDecrementExtraRefCountWasZero(object) == NO) return false;
    const auto [first, end] = variables_.equal_range(object);
    for (auto one = first; one != end; ++one) *one->second = nil;
    variables_.erase(first, end);
    count_ = variables_.size();
    return true;
  }

 private:
  std::mutex mutex_;
  std::multimap<id, id*> variables_;
  std::atomic<std::size_t> count_ = 0;
};

void release_with_weak_references(id object, SEL /*selector*/) {
  if (WeakReferences::all().release(object)) [object dealloc];
}

// As on a Mac, a thread with no pool gets one that lasts as long as it does.
id autorelease_in_any_thread(id object, SEL /*selector*/) {
  NSAutoreleasePool* pool = [NSAutoreleasePool currentPool];
  [pool != nil ? pool : [NSAutoreleasePool new] addObject:object];
  return object;
}

thread_local id handed_over = nil;

// Returns the function that this code passes a result straight to through the PLT, if it does.
const void* next_callee(const void* address) {
  const auto* code = static_cast<const char*>(address);
  const auto skips = [&](std::string_view opcodes) {
    const bool matches = std::strncmp(code, opcodes.data(), opcodes.size()) == 0;
    if (matches) code += opcodes.size();
    return matches;
  };
  const auto follow_operand = [&] {
    std::int32_t distance = 0;
    std::memcpy(&distance, code, sizeof distance);
    code += sizeof distance + static_cast<std::size_t>(distance);
  };
  if (!skips("\x48\x89\xC7\xE8")) return nullptr;  // mov %rax, %rdi; call
  follow_operand();
  skips("\xF3\x0F\x1E\xFA");               // endbr64
  if (!skips("\xFF\x25")) return nullptr;  // jmp *
  follow_operand();
  return *reinterpret_cast<void* const*>(code);
}

__attribute__((constructor)) void replace_counting() {
  iron::metal_host::replace_method('-', "NSObject", "release", release_with_weak_references);
  iron::metal_host::replace_method('-', "NSObject", "autorelease", autorelease_in_any_thread);
}

}  // namespace

extern "C" id objc_retain(id object) { return [object retain]; }
extern "C" void objc_release(id object) { [object release]; }
extern "C" id objc_autorelease(id object) { return [object autorelease]; }
extern "C" id objc_retainAutorelease(id object) { return [[object retain] autorelease]; }
extern "C" id objc_retainBlock(id block) { return static_cast<id>(_Block_copy(block)); }

extern "C" id objc_retainAutoreleasedReturnValue(id object) {
  return std::exchange(handed_over, nil) == object ? object : [object retain];
}

// As on a Mac, a result that its caller retains at once skips the pool, and so ends when it should.
extern "C" id objc_autoreleaseReturnValue(id object) {
  const bool is_taken = next_callee(__builtin_return_address(0)) ==
                        reinterpret_cast<void*>(objc_retainAutoreleasedReturnValue);
  return is_taken ? handed_over = object : [object autorelease];
}

extern "C" id objc_retainAutoreleaseReturnValue(id object) {
  [[clang::musttail]] return objc_autoreleaseReturnValue([object retain]);
}

extern "C" void objc_storeStrong(id* variable, id object) {
  [std::exchange(*variable, [object retain]) release];
}

extern "C" void* objc_autoreleasePoolPush() { return [NSAutoreleasePool new]; }
extern "C" void objc_autoreleasePoolPop(void* pool) { [static_cast<id>(pool) release]; }

extern "C" id objc_storeWeak(id* variable, id object) {
  WeakReferences::all().store(variable, object);
  return object;
}

extern "C" id objc_initWeak(id* variable, id object) {
  *variable = nil;
  return objc_storeWeak(variable, object);
}

extern "C" id objc_loadWeakRetained(id* variable) {
  return WeakReferences::all().load_retained(variable);
}
extern "C" id objc_loadWeak(id* variable) { return [objc_loadWeakRetained(variable) autorelease]; }
extern "C" void objc_destroyWeak(id* variable) { objc_storeWeak(variable, nil); }
extern "C" void objc_copyWeak(id* to, id* from) {
  [objc_initWeak(to, objc_loadWeakRetained(from)) release];
}

extern "C" void objc_moveWeak(id* to, id* from) {
  objc_copyWeak(to, from);
  objc_destroyWeak(from);
}
