// What tiles do that is not element by element: reductions and transposition. A tile is an array of
// packed rows, which a vector may read past the end of.

// provides: prefetch
// The element need not exist.
template <class T>
IRON_FUNCTION void prefetch(const T* array, u64 index) {
  __builtin_prefetch((const void*)(u64(array) + index * sizeof(T)));
}

// provides: combine_add
struct combine_add {
  template <class V>
  IRON_FUNCTION V operator()(V a, V b) const {
    if constexpr (__is_same(V, Vector<f32>) || __is_same(V, Vector<double>))
      return a + b;
    else
      return wrapping_add(a, b);
  }
};

// provides: combine_max
struct combine_max {
  template <class V>
  IRON_FUNCTION V operator()(V a, V b) const {
    return max(a, b);
  }
};

// provides: combine_min
struct combine_min {
  template <class V>
  IRON_FUNCTION V operator()(V a, V b) const {
    return min(a, b);
  }
};

// provides: combine_vectors
// Combines `Count` vectors that start `Stride` apart, in pairs. Only the last levels are written
// out.
template <class Combine, u32 Count, u32 Stride, class T>
IRON_FUNCTION Vector<T> combine_vectors(const T* first);

template <class Combine, u32 Count, u32 Stride, class T>
__attribute__((noinline)) Vector<T> combine_many(const T* first) {
  return combine_vectors<Combine, Count, Stride>(first);
}

template <class Combine, u32 Count, u32 Stride, class T>
IRON_FUNCTION Vector<T> combine_vectors(const T* first) {
  constexpr u32 half = Count / 2;
  if constexpr (Count == 1) {
    return load_whole(first);
  } else if constexpr (Count <= 16) {
    return Combine()(combine_vectors<Combine, half, Stride>(first),
                     combine_vectors<Combine, Count - half, Stride>(first + half * Stride));
  } else {
    return Combine()(combine_many<Combine, half, Stride>(first),
                     combine_many<Combine, Count - half, Stride>(first + half * Stride));
  }
}

// provides: reduce_rows
// Lanes are combined for a vector of rows at once, so that no shuffle is half wasted.
template <class Combine, u32 Rows, u32 Columns, class T>
__attribute__((noinline)) void reduce_rows(T* totals, const T* tile, T identity) {
  constexpr u32 whole = Columns / lanes;
  for (u32 first = 0; first < Rows; first += lanes) {
    Vector<T> partial[lanes];
    for (u32 k = 0; k < lanes; ++k) {
      partial[k] = splat(identity);
      if (first + k >= Rows) continue;
      const T* row = tile + (first + k) * Columns;
      if constexpr (whole > 0) partial[k] = combine_vectors<Combine, whole, lanes>(row);
      if constexpr (Columns % lanes != 0) {
        const Vector<T> rest = load_whole(row + whole * lanes);
        partial[k] =
            Combine()(partial[k], blend(lanes_below(Columns % lanes), rest, splat(identity)));
      }
    }
    for (u32 count = lanes; count > 1; count /= 2) {
      for (u32 k = 0; k < count; k += 2)
        partial[k / 2] =
            Combine()(evens(partial[k], partial[k + 1]), odds(partial[k], partial[k + 1]));
    }
    store_whole(totals + first, partial[0]);
  }
}

// provides: reduce_columns
template <class Combine, u32 Columns, u32 Rows, class T>
__attribute__((noinline)) void reduce_columns(T* totals, const T* tile, T /*identity*/) {
  for (u32 column = 0; column < Columns; column += lanes)
    store_whole(totals + column, combine_vectors<Combine, Rows, Columns>(tile + column));
}

// provides: transpose_square
// Swaps the blocks of `Size` lanes that lie off the diagonal of two vectors.
template <u32 Size, class V>
IRON_FUNCTION void swap_blocks(V& a, V& b) {
#define LOW(k) (k & Size ? IRON_LANES + k - Size : k)
#define HIGH(k) LOW(k) + Size
  const V low = __builtin_shufflevector(a, b, EACH_LANE(LOW));
  b = __builtin_shufflevector(a, b, EACH_LANE(HIGH));
  a = low;
#undef LOW
#undef HIGH
}

// Interleaves two vectors within each run of four lanes, which is one instruction everywhere.
template <class V>
IRON_FUNCTION void zip_fours(V& a, V& b) {
#define LOW(k) k / 4 * 4 + k % 4 / 2 + k % 2 * IRON_LANES
#define HIGH(k) LOW(k) + 2
  const V low = __builtin_shufflevector(a, b, EACH_LANE(LOW));
  b = __builtin_shufflevector(a, b, EACH_LANE(HIGH));
  a = low;
#undef LOW
#undef HIGH
}

template <u32 ToPitch, class T>
IRON_FUNCTION void transpose_square(T* to, const T* from, u64 bytes_apart) {
  Vector<T> v[lanes];
#pragma GCC unroll 16
  for (u32 k = 0; k < lanes; ++k) v[k] = load_whole((const T*)((const u8*)from + k * bytes_apart));
#pragma GCC unroll 4
  for (u32 k = 0; k < lanes; k += 4) {
    zip_fours(v[k], v[k + 2]), zip_fours(v[k + 1], v[k + 3]);
    zip_fours(v[k], v[k + 1]), zip_fours(v[k + 2], v[k + 3]);
  }
#if IRON_LANES > 4
#pragma GCC unroll 8
  for (u32 k = 0; k < lanes / 2; ++k) swap_blocks<4>(v[k + k / 4 * 4], v[k + k / 4 * 4 + 4]);
#endif
#if IRON_LANES > 8
#pragma GCC unroll 8
  for (u32 k = 0; k < 8; ++k) swap_blocks<8>(v[k], v[k + 8]);
#endif
#pragma GCC unroll 16
  for (u32 k = 0; k < lanes; ++k) store_whole(to + k * ToPitch, v[k]);
}

// provides: transpose_rows
// Writes some rows as the columns that start at `array[start]`, whose own rows are `Pitch` long.
template <u32 Columns, u32 Pitch, class T>
__attribute__((noinline)) void transpose_rows(T* array, u64 start, const T* from, u64 first_row,
                                              u64 rows) {
  T* to = array + start;
  from += first_row * Columns;
  constexpr u64 whole_columns = Columns / lanes * lanes;
  const u64 whole_rows = rows / lanes * lanes;
  for (u64 column = 0; column < whole_columns; column += lanes) {
    for (u64 row = 0; row < whole_rows; row += lanes)
      transpose_square<Pitch>(to + column * Pitch + row, from + row * Columns + column,
                              Columns * sizeof(T));
  }
  for (u64 row = 0; row < rows; ++row) {
    for (u64 column = row < whole_rows ? whole_columns : 0; column < Columns; ++column)
      to[column * Pitch + row] = from[row * Columns + column];
  }
}
