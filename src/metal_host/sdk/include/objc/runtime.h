#pragma once

#include <objc/objc.h>

#ifdef __OBJC__
// ARC refuses the body of GCC's inline `object_getClass`, so that one gets another name and type.
#define object_getClass(parameter) iron_gcc_class_of(struct objc_object* object)
#include_next <objc/runtime.h>
#undef object_getClass

static inline Class object_getClass(id object) {
#if __has_feature(objc_arc)
  return iron_gcc_class_of((__bridge struct objc_object*)object);
#else
  return iron_gcc_class_of((struct objc_object*)object);
#endif
}
#else
#include_next <objc/runtime.h>
#endif

#ifdef __cplusplus
// metal-cpp looks up every class of Metal, and a message to one that is not found would do nothing.
// For those this returns a class that stops the program when it is used.
extern "C" Class iron_look_up_class(const char* name);
#define objc_lookUpClass iron_look_up_class
#endif
