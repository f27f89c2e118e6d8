// What an LLVM type says about a variable.
#pragma once

#include <cstdint>
#include <vector>

#include "abi/host_code.h"

namespace llvm {
class DataLayout;
class Type;
}  // namespace llvm

namespace iron::metal {

struct ByteRange {
  std::uint64_t start;
  std::uint64_t end;
};

/// Return the bytes of a type that are not padding, or nothing if they are in too many pieces
std::vector<ByteRange> bytes_with_values(llvm::Type* type, const llvm::DataLayout& layout);

/// Return a region with the size, extents and padding of a type
abi::host::Region region_like(llvm::Type* type, const llvm::DataLayout& layout);

}  // namespace iron::metal
