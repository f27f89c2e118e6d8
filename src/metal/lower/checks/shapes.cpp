#include "metal/lower/checks/shapes.h"

#include <llvm/IR/DataLayout.h>
#include <llvm/IR/DerivedTypes.h>

namespace iron::metal {
namespace {

constexpr std::size_t max_pieces = 64;

// Clang writes out some padding as bytes after the first member. Taking a real member for padding
// only leaves it unchecked.
bool is_padding(const llvm::StructType& type, unsigned member) {
  const auto* array = llvm::dyn_cast<llvm::ArrayType>(type.getElementType(member));
  const llvm::Type* element =
      array != nullptr ? array->getElementType() : type.getElementType(member);
  if (!element->isIntegerTy(8)) return false;
  const bool is_empty_class = type.getNumElements() == 1 && array == nullptr;
  return is_empty_class ||
         (member > 0 && (array != nullptr || member + 1 == type.getNumElements()));
}

void add(std::vector<ByteRange>& pieces, ByteRange piece) {
  if (!pieces.empty() && pieces.back().end == piece.start) {
    pieces.back().end = piece.end;
  } else {
    pieces.push_back(piece);
  }
}

void add_all(std::vector<ByteRange>& pieces, const std::vector<ByteRange>& more,
             std::uint64_t offset) {
  for (const ByteRange& piece : more) add(pieces, {offset + piece.start, offset + piece.end});
}

}  // namespace

std::vector<ByteRange> bytes_with_values(llvm::Type* type, const llvm::DataLayout& layout) {
  std::vector<ByteRange> pieces;
  if (auto* structure = llvm::dyn_cast<llvm::StructType>(type)) {
    for (unsigned member = 0; member < structure->getNumElements(); ++member) {
      if (is_padding(*structure, member)) continue;
      add_all(pieces, bytes_with_values(structure->getElementType(member), layout),
              layout.getStructLayout(structure)->getElementOffset(member));
    }
  } else if (const auto* array = llvm::dyn_cast<llvm::ArrayType>(type)) {
    const std::uint64_t stride = layout.getTypeAllocSize(array->getElementType());
    const std::vector<ByteRange> element = bytes_with_values(array->getElementType(), layout);
    if (element.size() == 1 && element.front().end - element.front().start == stride)
      return {{0, stride * array->getNumElements()}};
    if (array->getNumElements() > max_pieces) return {};
    for (std::uint64_t i = 0; i < array->getNumElements(); ++i)
      add_all(pieces, element, i * stride);
  } else {
    pieces.push_back({0, layout.getTypeStoreSize(type)});
  }
  return pieces.size() <= max_pieces ? pieces : std::vector<ByteRange>();
}

abi::host::Region region_like(llvm::Type* type, const llvm::DataLayout& layout) {
  abi::host::Region region;
  region.bytes = layout.getTypeAllocSize(type);
  for (; type->isArrayTy(); type = type->getArrayElementType())
    region.extents.push_back(type->getArrayNumElements());
  region.element_bytes = std::max<std::uint64_t>(1, layout.getTypeAllocSize(type));
  std::vector<ByteRange> pieces = bytes_with_values(type, layout);
  if (pieces.empty()) return region;
  pieces.push_back({region.element_bytes, region.element_bytes});
  std::uint64_t byte = 0;
  for (const ByteRange& piece : pieces) {
    for (; byte < piece.start; ++byte) region.padding.push_back(static_cast<std::uint32_t>(byte));
    byte = piece.end;
  }
  return region;
}

}  // namespace iron::metal
