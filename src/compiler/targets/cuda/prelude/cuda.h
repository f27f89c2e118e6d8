// What emitted CUDA calls, for sm_80 and later.

// provides: f16_to_f32
IRON_FUNCTION f32 f16_to_f32(f16 x) {
  f32 wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x));
  return wide;
}

// provides: f32_to_f16
IRON_FUNCTION f16 f32_to_f16(f32 x) {
  f16 narrow;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow) : "f"(x));
  return narrow;
}

// provides: bf16_to_f32
IRON_FUNCTION f32 bf16_to_f32(bf16 x) { return __uint_as_float(u32(x) << 16); }

// provides: f32_to_bf16
IRON_FUNCTION bf16 f32_to_bf16(f32 x) {
  u32 pair;  // The instruction for one value runs at a quarter of the rate.
  asm("cvt.rn.bf16x2.f32 %0, %1, %1;" : "=r"(pair) : "f"(x));
  return bf16(pair);
}

// provides: f8e4m3_to_f16
IRON_FUNCTION f16 f8e4m3_to_f16(f8e4m3 x) {
  u32 pair;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(u16(x)));
  return f16(pair);
}

// provides: f32_to_f8e4m3
IRON_FUNCTION f8e4m3 f32_to_f8e4m3(f32 x) {
  u16 pair;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(0.0f), "f"(x));
  return f8e4m3(pair);
}

// provides: f8e5m2_to_f16
IRON_FUNCTION f16 f8e5m2_to_f16(f8e5m2 x) {
  u32 pair;
  asm("cvt.rn.f16x2.e5m2x2 %0, %1;" : "=r"(pair) : "h"(u16(x)));
  return f16(pair);
}

// provides: f32_to_f8e5m2
IRON_FUNCTION f8e5m2 f32_to_f8e5m2(f32 x) {
  u16 pair;
  asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(0.0f), "f"(x));
  return f8e5m2(pair);
}

// provides: pair_to_f16
IRON_FUNCTION u32 pair_to_f16(f32 low, f32 high) {
  u32 pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

// provides: pair_to_bf16
IRON_FUNCTION u32 pair_to_bf16(f32 low, f32 high) {
  u32 pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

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

// provides: load_once
// For memory that the kernel does not write.
struct ReadOnce {
  IRON_FUNCTION uint4 operator()(const uint4* from) const {
    uint4 to;
    asm("ld.global.nc.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
        : "=r"(to.x), "=r"(to.y), "=r"(to.z), "=r"(to.w)
        : "l"(from));
    return to;
  }
  IRON_FUNCTION uint2 operator()(const uint2* from) const {
    uint2 to;
    asm("ld.global.nc.L1::no_allocate.v2.u32 {%0, %1}, [%2];" : "=r"(to.x), "=r"(to.y) : "l"(from));
    return to;
  }
  IRON_FUNCTION u32 operator()(const u32* from) const {
    u32 to;
    asm("ld.global.nc.L1::no_allocate.u32 %0, [%1];" : "=r"(to) : "l"(from));
    return to;
  }
};

template <int N, class T>
IRON_FUNCTION Pack<T, N> load_once(const T* first) {
  return load_words<N>(first, ReadOnce());
}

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

// provides: as_word word_at
// CUDA has most of its atomics for unsigned words only.
IRON_FUNCTION u16 as_word(i16 x) { return u16(x); }
IRON_FUNCTION u16 as_word(u16 x) { return x; }
IRON_FUNCTION u32 as_word(f32 x) { return __float_as_uint(x); }
IRON_FUNCTION u32 as_word(i32 x) { return u32(x); }
IRON_FUNCTION u32 as_word(u32 x) { return x; }
IRON_FUNCTION u64 as_word(double x) { return bit_cast<u64>(x); }
IRON_FUNCTION u64 as_word(i64 x) { return u64(x); }
IRON_FUNCTION u64 as_word(u64 x) { return x; }

template <class T>
IRON_FUNCTION auto* word_at(T* address) {
  return (decltype(as_word(T()))*)address;
}

// provides: atomic_load
template <class T>
IRON_FUNCTION T atomic_load(const T* address) {
  return *(const volatile T*)address;
}

// provides: atomic_exchange
template <class T>
IRON_FUNCTION T atomic_exchange(T* address, T x) {
  if constexpr (sizeof(T) > 2) {
    return bit_cast<T>(atomicExch(word_at(address), as_word(x)));
  } else {  // No instruction exchanges 16 bits but the one that compares them.
    for (u16 old = as_word(atomic_load(address));;) {
      const u16 found = atomicCAS(word_at(address), old, as_word(x));
      if (found == old) return T(old);
      old = found;
    }
  }
}

// provides: atomic_compare_exchange
template <class T>
IRON_FUNCTION T atomic_compare_exchange(T* address, T expected, T desired) {
  return bit_cast<T>(atomicCAS(word_at(address), as_word(expected), as_word(desired)));
}

// provides: atomic_add
template <class T>
IRON_FUNCTION T atomic_add(T* address, T x) {
  return T(atomicAdd(word_at(address), as_word(x)));
}
IRON_FUNCTION f32 atomic_add(f32* address, f32 x) { return atomicAdd(address, x); }
IRON_FUNCTION double atomic_add(double* address, double x) { return atomicAdd(address, x); }

// provides: atomic_and atomic_or atomic_xor
template <class T>
IRON_FUNCTION T atomic_and(T* address, T x) {
  return T(atomicAnd(word_at(address), as_word(x)));
}
template <class T>
IRON_FUNCTION T atomic_or(T* address, T x) {
  return T(atomicOr(word_at(address), as_word(x)));
}
template <class T>
IRON_FUNCTION T atomic_xor(T* address, T x) {
  return T(atomicXor(word_at(address), as_word(x)));
}

// provides: atomic_add_f16
IRON_FUNCTION f16 atomic_add_f16(f16* address, f16 x) {
  f16 old;
  asm volatile("atom.add.noftz.f16 %0, [%1], %2;" : "=h"(old) : "l"(address), "h"(x) : "memory");
  return old;
}

// provides: atomic_add_bf16
IRON_FUNCTION bf16 atomic_add_bf16(bf16* address, bf16 x) {
  bf16 old;
#if __CUDA_ARCH__ >= 900
  asm volatile("atom.add.noftz.bf16 %0, [%1], %2;" : "=h"(old) : "l"(address), "h"(x) : "memory");
#else
  bf16 found = atomic_load(address);
  do {
    old = found;
    found = atomicCAS(address, old, f32_to_bf16(bf16_to_f32(old) + bf16_to_f32(x)));
  } while (found != old);
#endif
  return old;
}

// provides: atomic_and_u8 atomic_or_u8
// These change one byte of the word that holds it.
IRON_FUNCTION u8 atomic_and_u8(u8* address, u8 x) {
  const u32 byte = u32(u64(address) % 4);
  return u8(atomicAnd((u32*)(address - byte), ~(u32(u8(~x)) << 8 * byte)) >> 8 * byte);
}
IRON_FUNCTION u8 atomic_or_u8(u8* address, u8 x) {
  const u32 byte = u32(u64(address) % 4);
  return u8(atomicOr((u32*)(address - byte), u32(x) << 8 * byte) >> 8 * byte);
}

// provides: atomic_min atomic_max
template <class T, class Update>
IRON_FUNCTION T atomic_update(T* address, Update update) {
  for (T old = atomic_load(address);;) {
    const T found = atomic_compare_exchange(address, old, update(old));
    if (as_word(found) == as_word(old)) return old;
    old = found;
  }
}

template <class T>
IRON_FUNCTION T atomic_min(T* address, T x) {
  return atomicMin(address, x);
}
template <class T>
IRON_FUNCTION T atomic_max(T* address, T x) {
  return atomicMax(address, x);
}
IRON_FUNCTION f32 atomic_min(f32* address, f32 x) {
  return atomic_update(address, [=](f32 old) { return fminf(old, x); });
}
IRON_FUNCTION f32 atomic_max(f32* address, f32 x) {
  return atomic_update(address, [=](f32 old) { return fmaxf(old, x); });
}
IRON_FUNCTION double atomic_min(double* address, double x) {
  return atomic_update(address, [=](double old) { return fmin(old, x); });
}
IRON_FUNCTION double atomic_max(double* address, double x) {
  return atomic_update(address, [=](double old) { return fmax(old, x); });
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
