// Elements packed in 32-bit words, as wide accesses move them.
#pragma once

#include "compiler/scalar/integer.h"

namespace iron::passes::tiles {

/// The bytes of the widest access, which is called a chunk
inline constexpr unsigned chunk_bytes = 16;
inline constexpr unsigned chunk_words = 4;

inline unsigned bytes_of(DType dtype) { return static_cast<unsigned>(size_of(dtype)); }

/// Return the elements in a chunk
inline unsigned chunk_of(DType dtype) { return chunk_bytes / bytes_of(dtype); }

/// Return elements that fill whole words as those words, the first lowest
ir::Values pack_words(ir::Builder& builder, std::span<const ir::ValueId> elements);
ir::Values unpack_words(ir::Builder& builder, std::span<const ir::ValueId> words, DType dtype);

/// Return the chunk that starts `skew` elements into one chunk, and runs on into the next
ir::Values realign(const ir::Values& low, const ir::Values& high, Integer skew, DType dtype);

/// Load or store a run of elements whose address is a multiple of its size
ir::Values load_run(ir::ValueId array, Integer index, unsigned length);
void store_run(ir::ValueId array, Integer index, std::span<const ir::ValueId> elements);

}  // namespace iron::passes::tiles
