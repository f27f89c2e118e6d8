#pragma once

#include "abi/host_code.h"
#include "abi/metal.h"
#include "runtime/code_store.h"
#include "support/shared_library.h"

namespace iron::device::sim {

namespace host = abi::host;

/// A loaded kernel
struct Image : host::Image {
  SharedLibrary library;
  abi::MetalKernel reflection;
  host::Entry entry;
  std::byte* const* tables;  ///< Null in unchecked code
  std::shared_ptr<const CodeStore> store;
};

}  // namespace iron::device::sim
