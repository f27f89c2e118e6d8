// Finding a method: for blocks and libdispatch's objects, which have no class on Linux, and for
// what Iron's Metal lacks.
#import <Foundation/Foundation.h>
#include <objc/message.h>
#include <objc/runtime.h>
#include <objc/thr.h>

#include <string_view>
#include <utility>

#include "metal_host/core/stop.h"
#include "metal_host/objc/interpose.h"

// These macros would lead back here.
#undef objc_lookUpClass
#undef dispatch_retain
#undef dispatch_release

extern "C" {
extern void* _NSConcreteMallocBlock[32];
void _Block_use_RR2(const void* callbacks);
}

using iron::metal_host::lacks;

/// Takes an object's place in an autorelease pool, which would look at its class
@interface IronHolder : NSObject {
 @public
  id _held;
}
@end

@implementation IronHolder
- (void)dealloc {
  [_held release];
  [super dealloc];
}
@end

// The first word of these objects is no class, so their methods cannot use it.
__attribute__((objc_root_class))
@interface IronForeignObject
@end

@implementation IronForeignObject
- (id)autorelease {
  IronHolder* holder = [[IronHolder new] autorelease];
  holder->_held = self;
  return self;
}
- (id)self {
  return self;
}
- (BOOL)isEqual:(id)other {
  return static_cast<BOOL>(self == other);
}
- (NSUInteger)hash {
  return reinterpret_cast<NSUInteger>(self);
}
@end

@interface IronBlock : IronForeignObject
@end

@implementation IronBlock
- (id)retain {
  return *reinterpret_cast<void**>(self) == _NSConcreteMallocBlock ? [self copy] : self;
}
- (void)release {
  _Block_release(self);
}
- (id)copy {
  return static_cast<id>(_Block_copy(self));
}
- (id)copyWithZone:(NSZone*)zone {
  return [self copy];
}
@end

@interface IronDispatchObject : IronForeignObject
@end

@implementation IronDispatchObject
- (id)retain {
  dispatch_retain(reinterpret_cast<dispatch_object_t>(self));
  return self;
}
- (void)release {
  dispatch_release(reinterpret_cast<dispatch_object_t>(self));
}
@end

/// The superclass of those that metal-cpp names and Iron lacks
__attribute__((objc_root_class))
@interface IronMissingClass
@end

@implementation IronMissingClass
@end

// clang lists each file's protocols in a category of this class, which registers them.
@interface __ObjC_Protocol_Holder_Ugly_Hack : NSObject
@end

@implementation __ObjC_Protocol_Holder_Ugly_Hack
@end

namespace {

std::uintptr_t dispatch_start = 0;
std::uintptr_t dispatch_bytes = 0;
IMP (*foundation_forwarding)(id, SEL) = nullptr;

Class stand_in_for(id receiver) {
  const void* isa = *reinterpret_cast<void**>(receiver);
  if (isa == _NSConcreteMallocBlock || isa == _NSConcreteStackBlock ||
      isa == _NSConcreteGlobalBlock)
    return objc_lookUpClass("IronBlock");
  const bool is_dispatch = reinterpret_cast<std::uintptr_t>(isa) - dispatch_start < dispatch_bytes;
  return is_dispatch ? objc_lookUpClass("IronDispatchObject") : Nil;
}

bool is_of_metal(std::string_view name) {
  return name.starts_with("MTL") || name.starts_with("CAMetal") || name.starts_with("Iron");
}

[[noreturn]] void lacks_method(Class type, SEL selector) {
  std::string_view name = class_getName(type);
  if (name.starts_with("IronMTL")) name.remove_prefix(std::string_view("Iron").size());
  lacks(iron::formatted("{}[{} {}]", class_isMetaClass(type) != NO ? '+' : '-', name,
                        sel_getName(selector)));
}

IMP forward(id receiver, SEL selector) {
  Class type = object_getClass(receiver);
  if (receiver != nil && is_of_metal(class_getName(type))) lacks_method(type, selector);
  return foundation_forwarding(receiver, selector);
}

__attribute__((constructor)) void connect_runtimes() {
  objc_thread_add();  // It frees its tables at once unless it knows of a second thread.

  dl_find_object library{};
  _dl_find_object(*reinterpret_cast<void**>(dispatch_get_main_queue()), &library);
  dispatch_start = reinterpret_cast<std::uintptr_t>(library.dlfo_map_start);
  dispatch_bytes = reinterpret_cast<std::uintptr_t>(library.dlfo_map_end) - dispatch_start;

  static const struct {
    std::size_t size = sizeof *this;
    void (*retain)(id) = [](id object) { [object retain]; };
    void (*release)(id) = [](id object) { [object release]; };
    void (*destroy)(id) = [](id /*block*/) {};
  } for_captured_objects;
  _Block_use_RR2(&for_captured_objects);

  foundation_forwarding = std::exchange(__objc_msg_forward2, forward);
}

}  // namespace

extern "C" IMP objc_msg_lookup(id receiver, SEL selector) {
  static auto* const look_up = iron::metal_host::in_gcc_runtime<IMP(id, SEL)>("objc_msg_lookup");
  Class stand_in = receiver != nil ? stand_in_for(receiver) : Nil;
  if (stand_in == Nil) return look_up(receiver, selector);
  if (class_respondsToSelector(stand_in, selector) == NO) lacks_method(stand_in, selector);
  return class_getMethodImplementation(stand_in, selector);
}

extern "C" Class iron_look_up_class(const char* name) {
  Class type = objc_lookUpClass(name);
  if (type != Nil || !is_of_metal(name)) return type;
  type = objc_allocateClassPair(objc_lookUpClass("IronMissingClass"), name, 0);
  objc_registerClassPair(type);
  return type;
}

/// GNUstep's runtime returns a method inside one of these
struct Slot {
  Class owner;
  Class cached_for;
  const char* types;
  int version;
  IMP method;
};

extern "C" Slot* objc_slot_lookup_super(objc_super* super, SEL selector) {
  thread_local Slot slot;
  slot.method = objc_msg_lookup_super(super, selector);
  return &slot;
}
