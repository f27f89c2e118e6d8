#include "support/shared_library.h"

#include <dlfcn.h>

#include "support/errors.h"

namespace iron {

SharedLibrary::SharedLibrary(const std::vector<std::string>& candidates) {
  std::string complaint;
  for (const std::string& candidate : candidates) {
    if (void* handle = ::dlopen(candidate.c_str(), RTLD_NOW | RTLD_LOCAL)) {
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
