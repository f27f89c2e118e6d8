// Standing in front of GCC's Objective-C runtime, which this library comes before, and of GNUstep.
#pragma once

#include <dlfcn.h>
#include <objc/runtime.h>

namespace iron::metal_host {

/// Return the function that GCC's runtime has under this name
template <class Function>
Function* in_gcc_runtime(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

/// Give a method of Foundation another implementation, and return the one that it had
template <class Function>
Function* replace_method(char kind, const char* type, const char* selector, Function* function) {
  const auto find = kind == '+' ? class_getClassMethod : class_getInstanceMethod;
  Method method = find(objc_getClass(type), sel_registerName(selector));
  IMP old =
      method_setImplementation(method, reinterpret_cast<IMP>(reinterpret_cast<void*>(function)));
  return reinterpret_cast<Function*>(reinterpret_cast<void*>(old));
}

}  // namespace iron::metal_host
