// The arguments of any attention, checked against each other.
#pragma once

#include <iron/kernels/attention.h>

#include <bit>
#include <optional>

#include "plan/plan.h"

namespace iron::kernels {

/// What a kernel is compiled for. It takes all of it as one `Constant<u64>`.
struct AttentionVariant {
  bool causal = false;
  bool has_window = false;
  bool has_cap = false;
  bool has_sinks = false;
  bool has_totals = false;
  bool is_ragged = false;  ///< `q` is (tokens, heads, size), with the starts of its sequences
  bool has_lengths = false;
  bool in_pieces = false;  ///< A head is wider than a tile

  static AttentionVariant from(const Constant<u64>& constant) {
    return std::bit_cast<AttentionVariant>(constant.value_or(0));
  }
  std::uint64_t bits() const { return std::bit_cast<std::uint64_t>(*this); }
};

/// A call without its addresses. A plan is kept under these bytes, so they have no padding.
struct AttentionRequest {
  Shape q;
  Shape k;
  Shape v;
  Shape page_table = {};
  std::size_t starts = 0;  ///< One more than the sequences, if they are ragged
  AttentionVariant variant = {};
  float scale = 1;
  float soft_cap = 0;
  std::uint32_t window = 0;
  bool is_paged = false;
  bool one_token = false;  ///< `q` has no axis of queries
  bool has_signed_lengths = false;
  bool unused = false;

  static AttentionRequest of(const Shape& q, const Shape& k, const Shape& v,
                             const AttentionOptions& options);
  void set_starts(const TensorView& query_starts);

  /// Return the lengths as the kernels take them, in u32
  TensorView set_lengths(const TensorView& lengths);
};

/// The sizes of an attention. The heads of all sequences are counted together, but ragged sequences
/// count as one, which has all of their tokens.
struct AttentionSizes {
  std::size_t key_heads;
  std::size_t sharing;  ///< Heads of queries for each head of keys
  std::size_t queries;
  std::size_t keys;
  std::size_t size;
  std::size_t value_size;

  std::size_t heads() const { return key_heads * sharing; }
};

struct AttentionCall {
  /// Check a request, and declare the tensors that it reads
  AttentionCall(const Layouts& layouts, DType dt, const AttentionRequest& asked);

  std::size_t results() const { return sizes.heads() * sizes.queries * sizes.value_size; }
  Shape out() const { return request.q.with(-1, sizes.value_size); }
  std::size_t heads_in_sequence() const {
    return request.q[request.one_token || request.variant.is_ragged ? -2 : -3];
  }

  /// Return what turns a score, once it is capped, into a power of two
  float factor() const;

  /// Return what turns a score into the argument of its cap's tanh
  float cap_factor() const {
    return request.variant.has_cap ? request.scale / request.soft_cap : 0;
  }

  /// Return the greatest length that is not a negative one
  std::uint32_t longest() const { return request.has_signed_lengths ? ~0U >> 1 : ~0U; }

  std::size_t window() const { return std::min<std::size_t>(request.window, sizes.keys); }
  std::size_t page_size() const {
    return request.is_paged ? std::max<std::size_t>(request.k[1], 1) : 0;
  }

  /// Return the strides between a tensor's sequences or pages, its heads and its rows, as the
  /// kernels will see it
  std::array<std::size_t, 3> take_heads(const char* name);

  /// Add those of each of some tensors to a launch's arguments
  void bind_strides(std::vector<Plan::Binding>& arguments,
                    std::initializer_list<const char*> names);

  DType dtype;
  AttentionRequest request;
  AttentionSizes sizes;
  Plan plan;
};

/// Do the same for a tensor of (..., heads, rows, size), or if `tokens_first` of (..., rows, heads,
/// size)
std::array<std::size_t, 3> take_heads(Plan& plan, const char* name, bool tokens_first);

/// Return the columns of the tile that holds a head of this size, or one piece of it
std::size_t head_tile(const DeviceInfo& device, DType dt, std::size_t size);

/// Whether a GPU's shared memory holds the queries, their weights, and two steps' keys and values
bool tiles_fit(const DeviceInfo& device, DType dt, TileShape scores, std::size_t depth,
               std::size_t width);

/// The plans of all forward passes, from whole sequences and from one token of each
Plan attention_plan(const DeviceInfo& device, const Layouts& layouts, DType dt,
                    const AttentionRequest& request);
Plan decode_plan(const DeviceInfo& device, const Layouts& layouts, DType dt,
                 const AttentionRequest& request);

}  // namespace iron::kernels
