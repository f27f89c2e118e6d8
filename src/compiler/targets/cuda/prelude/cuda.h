// What emitted CUDA calls, for sm_80 and later.

// provides: reciprocal_sqrt
// Correctly rounded twice, as on the other devices. rsqrtf is an approximation.
IRON_FUNCTION f32 reciprocal_sqrt(f32 x) { return 1.0f / sqrtf(x); }

// provides: fast_div
IRON_FUNCTION f32 fast_div(f32 a, f32 b) {
  asm("div.full.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

// provides: fast_sqrt
IRON_FUNCTION f32 fast_sqrt(f32 x) {
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// provides: fast_rsqrt
IRON_FUNCTION f32 fast_rsqrt(f32 x) {
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// provides: fast_exp2
IRON_FUNCTION f32 fast_exp2(f32 x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// provides: popcount
template <class T>
IRON_FUNCTION T popcount(T x) {
  return sizeof(T) == 8 ? __popcll(u64(x)) : __popc(u32(x));
}

// provides: clz
template <class T>
IRON_FUNCTION T clz(T x) {
  return sizeof(T) == 8 ? __clzll(i64(x)) : __clz(i32(x));
}

// provides: Precomputed
template <int Count>
struct Precomputed {
  u32 words[Count];
};

// provides: mulhi
IRON_FUNCTION i32 mulhi(i32 a, i32 b) { return __mulhi(a, b); }
IRON_FUNCTION u32 mulhi(u32 a, u32 b) { return __umulhi(a, b); }
IRON_FUNCTION i64 mulhi(i64 a, i64 b) { return __mul64hi(a, b); }
IRON_FUNCTION u64 mulhi(u64 a, u64 b) { return __umul64hi(a, b); }

// provides: misalignment
template <u32 Elements, class T>
IRON_FUNCTION u32 misalignment(const T* address) {
  return u32(u64(address) / sizeof(T) % Elements);
}

// provides: Pack
// N elements as the words that a wide access moves. Nothing is unpacked until it is used, so a
// thread can have several loads in flight.
template <class T, int N>
struct Pack {
  static constexpr int size = sizeof(T);
  static constexpr int words = (N * size + 3) / 4;
  // The bytes of the widest access that the elements divide into, or 0 if that is under a word.
  static constexpr int access = N * size % 16 == 0  ? 16
                                : N * size % 8 == 0 ? 8
                                : N * size % 4 == 0 ? 4
                                                    : 0;

  u32 word[words] = {};

  static IRON_FUNCTION bool is_aligned(const T* first) {
    return access != 0 && (u64(first) & u64(access - 1)) == 0;
  }

  IRON_FUNCTION T operator[](int k) const {
    if constexpr (size == 8)
      return bit_cast<T>(word[2 * k] | u64(word[2 * k + 1]) << 32);
    else if constexpr (size == 4)
      return bit_cast<T>(word[k]);
    else
      return T(word[k * size / 4] >> (k * size % 4 * 8));
  }

  IRON_FUNCTION void fill(int k, T value) {
    if constexpr (size == 8)
      word[2 * k] = u32(bit_cast<u64>(value)), word[2 * k + 1] = u32(bit_cast<u64>(value) >> 32);
    else if constexpr (size == 4)
      word[k] = bit_cast<u32>(value);
    else
      word[k * size / 4] |= u32(size == 1 ? u8(value) : u16(value)) << (k * size % 4 * 8);
  }
};

// provides: pack_of
template <class T, class... Values>
IRON_FUNCTION Pack<T, sizeof...(Values)> pack_of(Values... values) {
  Pack<T, sizeof...(Values)> pack;
  int k = 0;
  (pack.fill(k++, T(values)), ...);
  return pack;
}

// provides: pack_of_pairs
template <class... Pairs>
IRON_FUNCTION Pack<u16, 2 * sizeof...(Pairs)> pack_of_pairs(Pairs... pairs) {
  return {{pairs...}};
}

// provides: load_unaligned
// Narrow elements come a word at a time, in a real loop. ptxas would predicate straight code, and
// then aligned loads too would wait, one after another, at the instructions that join elements.
template <int N, class T>
IRON_FUNCTION Pack<T, N> load_unaligned(const T* first) {
  Pack<T, N> pack;
  if constexpr (sizeof(T) < 4 && Pack<T, N>::access != 0 && Pack<T, N>::words > 1) {
#pragma unroll 1
    for (int k = 0; k < N; k += 4 / sizeof(T)) {
#pragma unroll
      for (int w = 1; w < pack.words; ++w) pack.word[w - 1] = pack.word[w];
      pack.word[pack.words - 1] = load_unaligned<4 / sizeof(T)>(first + k).word[0];
    }
  } else {
#pragma unroll
    for (int k = 0; k < N; ++k) pack.fill(k, first[k]);
  }
  return pack;
}

// provides: load_words
// Calls `read` with a pointer to each of the widest pieces that the elements divide into.
template <int N, class T, class Read>
IRON_FUNCTION Pack<T, N> load_words(const T* first, Read read) {
  Pack<T, N> pack;
  if (!pack.is_aligned(first)) return load_unaligned<N>(first);
#pragma unroll
  for (int k = 0; k < pack.words; k += pack.access > 4 ? pack.access / 4 : 1) {
    u32* word = pack.word + k;
    if constexpr (Pack<T, N>::access == 16) {
      const uint4 loaded = read((const uint4*)first + k / 4);
      word[0] = loaded.x, word[1] = loaded.y, word[2] = loaded.z, word[3] = loaded.w;
    } else if constexpr (Pack<T, N>::access == 8) {
      const uint2 loaded = read((const uint2*)first + k / 2);
      word[0] = loaded.x, word[1] = loaded.y;
    } else {
      word[0] = read((const u32*)first + k);
    }
  }
  return pack;
}

// provides: IRON_LOAD_ONCE
// For memory that the kernel does not write.
#define IRON_LOAD_ONCE(name, Reader, statement, instruction)                                 \
  struct Reader {                                                                            \
    IRON_FUNCTION uint4 operator()(const uint4* from) const {                                \
      uint4 to;                                                                              \
      statement(instruction ".v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(to.x), "=r"(to.y),      \
                "=r"(to.z), "=r"(to.w) : "l"(from));                                         \
      return to;                                                                             \
    }                                                                                        \
    IRON_FUNCTION uint2 operator()(const uint2* from) const {                                \
      uint2 to;                                                                              \
      statement(instruction ".v2.u32 {%0, %1}, [%2];" : "=r"(to.x), "=r"(to.y) : "l"(from)); \
      return to;                                                                             \
    }                                                                                        \
    IRON_FUNCTION u32 operator()(const u32* from) const {                                    \
      u32 to;                                                                                \
      statement(instruction ".u32 %0, [%1];" : "=r"(to) : "l"(from));                        \
      return to;                                                                             \
    }                                                                                        \
  };                                                                                         \
  template <int N, class T>                                                                  \
  IRON_FUNCTION Pack<T, N> name(const T* first) {                                            \
    return load_words<N>(first, Reader());                                                   \
  }

// provides: load_once
IRON_LOAD_ONCE(load_once, ReadOnce, asm, "ld.global.nc.L1::no_allocate")

// provides: load_once_in_order
// No compiler moves this above the wait for the kernel before, which may write what it reads.
IRON_LOAD_ONCE(load_once_in_order, ReadInOrder, asm volatile, "ld.global.L1::no_allocate")

// provides: load_wide
struct ReadPlainly {
  template <class Words>
  IRON_FUNCTION Words operator()(const Words* from) const {
    return *from;
  }
};

template <int N, class T>
IRON_FUNCTION Pack<T, N> load_wide(const T* first) {
  return load_words<N>(first, ReadPlainly());
}

// provides: store_wide
template <class T, int N>
IRON_FUNCTION void store_wide(T* first, const Pack<T, N>& pack) {
  if (!pack.is_aligned(first)) {
#pragma unroll
    for (int k = 0; k < N; ++k) first[k] = pack[k];
    return;
  }
#pragma unroll
  for (int k = 0; k < pack.words; k += pack.access > 4 ? pack.access / 4 : 1) {
    const u32* word = pack.word + k;
    if constexpr (Pack<T, N>::access == 16)
      ((uint4*)first)[k / 4] = uint4{word[0], word[1], word[2], word[3]};
    else if constexpr (Pack<T, N>::access == 8)
      ((uint2*)first)[k / 2] = uint2{word[0], word[1]};
    else
      ((u32*)first)[k] = word[0];
  }
}

// provides: all_lanes
constexpr u32 all_lanes = ~0u;

// provides: lanes_below
// The lanes of this warp whose threads exist, in a group of `threads`.
IRON_FUNCTION u32 lanes_below(u32 threads) {
  const u32 remaining = threads - threadIdx.x / 32 * 32;
  return remaining >= 32 ? all_lanes : (1u << remaining) - 1;
}

// provides: narrow_to
// Leaves in the mask those of its lanes where the condition holds, and passes the condition on.
IRON_FUNCTION bool narrow_to(u32& mask, bool condition) {
  mask = __ballot_sync(mask, condition);
  return condition;
}

// provides: simd_ballot
IRON_FUNCTION u32 simd_ballot(u32 mask, bool condition) { return __ballot_sync(mask, condition); }

// provides: simd_shuffle
template <class T>
IRON_FUNCTION T simd_shuffle(u32 mask, T x, u32 lane) {
  return __shfl_sync(mask, x, lane % 32);
}

// provides: for_each_sibling
// Walks up the pairwise tree over 32 lanes. At each level `merge` gets `total` from an active lane
// of the neighbouring block, if that has one, and whether that block is the lower.
template <class T, class Merge>
IRON_FUNCTION void for_each_sibling(u32 mask, T& total, Merge merge) {
  const u32 lane = threadIdx.x % 32;
#pragma unroll
  for (u32 size = 1; size < 32; size *= 2) {
    if (mask == all_lanes) {
      merge(__shfl_xor_sync(all_lanes, total, size), (lane & size) != 0);
      continue;
    }
    const u32 sibling = mask & (((1u << size) - 1) << ((lane ^ size) & ~(size - 1)));
    const T other = __shfl_sync(mask, total, sibling != 0 ? __ffs(sibling) - 1 : lane);
    if (sibling != 0) merge(other, (lane & size) != 0);
  }
}

// provides: plus
template <class T>
IRON_FUNCTION T plus(T a, T b) {
  return T(u64(a) + u64(b));
}
IRON_FUNCTION f32 plus(f32 a, f32 b) { return a + b; }
IRON_FUNCTION double plus(double a, double b) { return a + b; }

// provides: simd_sum
template <class T>
IRON_FUNCTION T simd_sum(u32 mask, T x) {
  for_each_sibling(mask, x, [&](T other, bool) { x = plus(x, other); });
  return x;
}

// provides: simd_product
template <class T>
IRON_FUNCTION T times(T a, T b) {
  return T(u64(a) * u64(b));
}
IRON_FUNCTION f32 times(f32 a, f32 b) { return a * b; }
IRON_FUNCTION double times(double a, double b) { return a * b; }

template <class T>
IRON_FUNCTION T simd_product(u32 mask, T x) {
  for_each_sibling(mask, x, [&](T other, bool) { x = times(x, other); });
  return x;
}

// provides: simd_max
template <class T>
IRON_FUNCTION T simd_max(u32 mask, T x) {
  for_each_sibling(mask, x, [&](T other, bool) { x = max(x, other); });
  return x;
}

// provides: simd_min
template <class T>
IRON_FUNCTION T simd_min(u32 mask, T x) {
  for_each_sibling(mask, x, [&](T other, bool) { x = min(x, other); });
  return x;
}

// provides: simd_prefix_exclusive_sum
template <class T>
IRON_FUNCTION T simd_prefix_exclusive_sum(u32 mask, T x) {
  T before = 0;
  for_each_sibling(mask, x, [&](T other, bool is_lower) {
    if (is_lower) before = plus(before, other);
    x = plus(x, other);
  });
  return before;
}

// provides: await_predecessor release_successor
// IRON_CUDA_ARCH may name a later architecture than this is compiled for.
IRON_FUNCTION void await_predecessor() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
IRON_FUNCTION void release_successor() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// provides: fail_assertion
// Ends only this thread. A trap would ruin the context for everyone else who uses it.
IRON_FUNCTION void fail_assertion(u32* failure, u32 assertion, u32 x, u32 y, u32 z) {
  if (atomic_load(failure) == 0 && atomicCAS(failure, 0u, assertion) == 0)
    failure[1] = x, failure[2] = y, failure[3] = z;
  asm volatile("exit;" ::: "memory");
}
