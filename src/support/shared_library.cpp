#include "support/shared_library.h"

#include <dlfcn.h>

#include "support/errors.h"

namespace iron {

SharedLibrary::SharedLibrary(const std::vector<std::string>& candidates,
                             [[maybe_unused]] Binding binding) {
  int flags = RTLD_NOW | RTLD_LOCAL;
#ifdef RTLD_DEEPBIND  // On macOS, each symbol names its library anyway.
  if (binding == Binding::own_first) flags |= RTLD_DEEPBIND;
#endif
  std::string complaint;
  for (const std::string& candidate : candidates) {
    if (void* handle = ::dlopen(candidate.c_str(), flags)) {
      handle_ = {handle, ::dlclose};
      name_ = candidate;
      return;
    }
    const char* words = ::dlerror();
    if (complaint.empty()) complaint = words;
  }
  throw system_error("{}", complaint);
}

void* SharedLibrary::address(const char* symbol) const {
  void* found = ::dlsym(handle_.get(), symbol);
  if (found == nullptr) throw system_error("{} has no {}", name_, symbol);
  return found;
}

}  // namespace iron
