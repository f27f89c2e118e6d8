// Loads and stores for the active lanes. An inactive lane's address is never touched.

// provides: Unaligned
// Given `memcpy`, GCC passes some vectors through the stack.
template <class T>
struct __attribute__((packed, may_alias)) Unaligned {
  Vector<T> vector;
};

// provides: load_whole
template <class T>
IRON_FUNCTION Vector<T> load_whole(const T* first) {
  return ((const Unaligned<T>*)first)->vector;
}

// provides: store_whole
template <class T>
IRON_FUNCTION void store_whole(T* first, Vector<T> vector) {
  ((Unaligned<T>*)first)->vector = vector;
}

// provides: fetch_later
// Prefetches what a stream through this element will soon reach, which need not exist.
template <class T, class Index>
IRON_FUNCTION void fetch_later(const T* array, Index index) {
  __builtin_prefetch((const void*)(u64(array) + index * sizeof(T) + 4096));
}

// provides: gather_lanes
template <class T, class Indices>
__attribute__((noinline)) Vector<T> gather_lanes(Mask mask, const T* array, Indices indices) {
  T elements[lanes] = {};
  for (const int lane : Lanes{mask}) elements[lane] = array[indices[lane]];
  return load_whole(elements);
}

// provides: scatter_lanes
template <class T, class Indices>
__attribute__((noinline)) void scatter_each(Mask mask, T* array, Indices indices,
                                            Vector<T> values) {
  for (const int lane : Lanes{mask}) array[indices[lane]] = values[lane];
}
// In a tail call, GCC 12 may put a vector in the caller's own argument area, misaligned.
template <class T, class Indices>
IRON_FUNCTION void scatter_lanes(Mask mask, T* array, Indices indices, Vector<T> values) {
  scatter_each(mask, array, indices, values);
  asm volatile("");
}

// provides: lane_zero
// Where lane 0 of a consecutive access would be. Its own index may have wrapped, if it is inactive,
// as in a guarded `x[i - 1]`.
template <class T, class Index>
IRON_FUNCTION T* lane_zero(Mask mask, T* array, Index first) {
  const int lane = __builtin_ctz(mask);
  return (T*)(u64(array) + (u64(Index(u64(first) + lane)) - lane) * sizeof(T));
}

// provides: load
// A call on the rare path would cost the common one its registers, so neither has any.
template <class T, class Index>
IRON_FUNCTION Vector<T> load(Mask mask, const T* array, Index first) {
  if (__builtin_expect(mask == all_lanes, true)) return load_whole(array + first);
  const T* start = lane_zero(mask, array, first);
#if IRON_LANES == 16
#define MASKED(bits)                                        \
  if constexpr (8 * sizeof(T) == bits) {                    \
    Vector<T> vector;                                       \
    asm("vmovdqu" #bits " %1, %0%{%2%}%{z%}"                \
        : "=v"(vector)                                      \
        : "m"(*(const T(*)[lanes])start), "Yk"(u16(mask))); \
    return vector;                                          \
  }
  MASKED(8)
  MASKED(16)
  MASKED(32)
#undef MASKED
#endif
  T elements[lanes] = {};
  for (const int lane : Lanes{mask}) elements[lane] = start[lane];
  return load_whole(elements);
}

// provides: store
template <class T, class Index>
IRON_FUNCTION void store(Mask mask, T* array, Index first, Vector<T> values) {
  if (__builtin_expect(mask == all_lanes, true)) return store_whole(array + first, values);
  T* start = lane_zero(mask, array, first);
#if IRON_LANES == 16
#define MASKED(bits)                     \
  if constexpr (8 * sizeof(T) == bits) { \
    asm("vmovdqu" #bits " %1, %0%{%2%}"  \
        : "+m"(*(T(*)[lanes])start)      \
        : "v"(values), "Yk"(u16(mask))); \
    return;                              \
  }
  MASKED(8)
  MASKED(16)
  MASKED(32)
#undef MASKED
#endif
  T elements[lanes];
  store_whole(elements, values);
  for (const int lane : Lanes{mask}) start[lane] = elements[lane];
}

// provides: are_consecutive
// Indices such as `i % columns` are mostly consecutive, though no analysis can promise it.
template <u32 Width = 1, class Indices>
IRON_FUNCTION bool are_consecutive(Mask mask, Indices indices) {
  const auto gaps = as_unsigned(indices) - as_unsigned(ramp(indices[0], Width));
  if constexpr (sizeof gaps == sizeof(Bools))
    return (mask & mask_of(gaps == 0)) == all_lanes;
  else
    return (mask & mask_of(convert<u32>(gaps | gaps >> 32) == 0)) == all_lanes;
}

// provides: gather
template <class T, class Indices>
IRON_FUNCTION Vector<T> gather(Mask mask, const T* array, Indices indices) {
  return are_consecutive(mask, indices) ? load_whole(array + indices[0])
                                        : gather_lanes(mask, array, indices);
}

// provides: scatter
template <class T, class Indices>
IRON_FUNCTION void scatter(Mask mask, T* array, Indices indices, Vector<T> values) {
  are_consecutive(mask, indices) ? store_whole(array + indices[0], values)
                                 : scatter_lanes(mask, array, indices, values);
}

// provides: Pack
template <class T, u32 N>
struct Pack {
  Vector<T> part[N];
};

// provides: load_interleaved
// For lanes that each take N consecutive elements, one lane's after the other's.
template <u32 N, class T, class Index>
IRON_FUNCTION Pack<T, N> load_interleaved(Mask mask, const T* array, Index first) {
  Pack<T, N> pack;
  if (__builtin_expect(mask != all_lanes || (N & (N - 1)) != 0, false)) {
#pragma GCC unroll 64
    for (u32 k = 0; k < N; ++k) pack.part[k] = gather_lanes(mask, array + k, ramp(first, N));
    return pack;
  }
#pragma GCC unroll 64
  for (u32 k = 0; k < N; ++k) pack.part[k] = load_whole(array + first + k * lanes);
#pragma GCC unroll 6
  for (int level = 0; level < __builtin_ctz(N); ++level) {
    const Pack<T, N> mixed = pack;
#pragma GCC unroll 32
    for (u32 k = 0; k < N / 2; ++k) {
      pack.part[k] = evens(mixed.part[2 * k], mixed.part[2 * k + 1]);
      pack.part[k + N / 2] = odds(mixed.part[2 * k], mixed.part[2 * k + 1]);
    }
  }
  return pack;
}

// provides: store_interleaved
template <class T, class Index, class... Vectors>
IRON_FUNCTION void store_interleaved(Mask mask, T* array, Index first, Vectors... values) {
  constexpr u32 N = sizeof...(values);
  Pack<T, N> pack{{values...}};
  if (__builtin_expect(mask != all_lanes || (N & (N - 1)) != 0, false)) {
#pragma GCC unroll 64
    for (u32 k = 0; k < N; ++k) scatter_lanes(mask, array + k, ramp(first, N), pack.part[k]);
    return;
  }
#pragma GCC unroll 6
  for (int level = 0; level < __builtin_ctz(N); ++level) {
    const Pack<T, N> apart = pack;
#pragma GCC unroll 32
    for (u32 k = 0; k < N / 2; ++k) {
      pack.part[2 * k] = zip_low(apart.part[k], apart.part[k + N / 2]);
      pack.part[2 * k + 1] = zip_high(apart.part[k], apart.part[k + N / 2]);
    }
  }
#pragma GCC unroll 64
  for (u32 k = 0; k < N; ++k) store_whole(array + first + k * lanes, pack.part[k]);
}

// provides: gather_wide
// Each lane takes N consecutive elements from an index of its own. Copying them side by side and
// then taking them apart is far quicker than N gathers.
template <u32 N, class T, class Indices>
IRON_FUNCTION Pack<T, N> gather_wide(Mask mask, const T* array, Indices indices) {
  T copies[lanes * N];
  const bool adjacent = are_consecutive<N>(mask, indices);
  if (!adjacent) {
    if (mask != all_lanes) __builtin_memset(copies, 0, sizeof copies);
    for (const int lane : Lanes{mask})
      __builtin_memcpy(copies + lane * N, array + indices[lane], N * sizeof(T));
  }
  return load_interleaved<N>(all_lanes, adjacent ? array + indices[0] : copies, 0u);
}

// provides: scatter_wide
template <class T, class Indices, class... Vectors>
IRON_FUNCTION void scatter_wide(Mask mask, T* array, Indices indices, Vectors... values) {
  constexpr u32 N = sizeof...(values);
  T copies[lanes * N];
  const bool adjacent = are_consecutive<N>(mask, indices);
  store_interleaved(all_lanes, adjacent ? array + indices[0] : copies, 0u, values...);
  if (adjacent) return;
  for (const int lane : Lanes{mask})
    __builtin_memcpy(array + indices[lane], copies + lane * N, N * sizeof(T));
}
