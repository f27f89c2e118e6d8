// Attention to a cache that is kept in pages.
//
// `k_pages` is (pages, page_size, key_heads, size), and `v_pages` the same but for its last axis.
// For a cache whose heads come before its tokens, pass `transpose(1, 2)` of it, which copies
// nothing.
#pragma once

#include <iron/kernels/attention.h>

namespace iron::kernels {

/// Copy each new token's keys and values, of shape (tokens, key_heads, size), into the cache
///
/// `slots` is i32 or i64, and holds `page * page_size + place` for each token, no two the same. A
/// token whose slot is negative or past the end is left out.
IRON_API void append_cache(const Queue& queue, const TensorView& k, const TensorView& v,
                           const TensorView& slots, const TensorView& k_pages,
                           const TensorView& v_pages);

/// Attend causally from the last tokens of each sequence to its keys in the cache
///
/// | `q`            | (tokens, heads, size)                                                |
/// | `page_table`   | (sequences, most pages), in u32: each sequence's pages, in order      |
/// | `lengths`      | (sequences), in u32 or i32: its keys, with those of the new tokens    |
/// | `query_starts` | (sequences + 1), as `varlen_attention` has it, or absent for one each |
/// | `out`          | (tokens, heads, value_size)                                          |
///
/// What lies past a length, in the table or in a page, may be anything. A page that the cache does
/// not have counts as zeros.
IRON_API void paged_attention(const Queue& queue, const TensorView& q, const TensorView& k_pages,
                              const TensorView& v_pages, const TensorView& page_table,
                              const TensorView& lengths,
                              const std::optional<TensorView>& query_starts, const TensorView& out,
                              std::optional<float> scale = std::nullopt,
                              const ScoreOptions& scores = {});

}  // namespace iron::kernels
