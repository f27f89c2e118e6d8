// The product of two tiles, a strip of rows at a time. The left is in rows, and the right in
// panels.

// provides: panel_width strip_rows
constexpr u32 panel_width = 16;
constexpr u32 strip_rows = 6;

// provides: multiply_strip
// A block's sums stay in registers, beside one row of the right tile and one element of the left.
#if IRON_LANES == 16 || defined(__aarch64__)
constexpr u32 block_vectors = 4;
#else
constexpr u32 block_vectors = 2;
#endif

// The rows of a tensor that a later strip is made from. They are fetched a few lines at a time, so
// that the arithmetic never waits for them.
struct Upcoming {
  u64 address, row_stride, row_bytes;
};

template <u32 N, u32 K, u32 PanelPitch, bool Adds>
struct TileProduct {
  static IRON_FUNCTION const f32* column_at(const f32* b, u32 column) {
    return b + column / panel_width * PanelPitch + column % panel_width;
  }

  template <u32 Rows, u32 Vectors>
  static IRON_FUNCTION void block(f32* c, const f32* a, const f32* b) {
    Vector<f32> sums[Rows][Vectors];
#pragma GCC unroll 6
    for (u32 row = 0; row < Rows; ++row) {
#pragma GCC unroll 8
      for (u32 v = 0; v < Vectors; ++v) {
        sums[row][v] = Vector<f32>{};
        if (v * lanes % panel_width == 0) __builtin_prefetch(c + row * N + v * lanes, 1);
      }
    }
#pragma GCC unroll 1
    for (const f32* const end = a + K; a != end; a += 4, b += 4 * panel_width) {
      // GCC ignores the pragma if this loop steps anything but its counter.
#pragma GCC unroll 4
      for (u32 k = 0; k < 4; ++k) {
        Vector<f32> right[Vectors];
#pragma GCC unroll 8
        for (u32 v = 0; v < Vectors; ++v)
          right[v] = load_whole(column_at(b, v * lanes) + k * panel_width);
#pragma GCC unroll 6
        for (u32 row = 0; row < Rows; ++row) {
          const Vector<f32> left = splat(a[row * K + k]);
#pragma GCC unroll 8
          for (u32 v = 0; v < Vectors; ++v)
            sums[row][v] = multiply_add(left, right[v], sums[row][v]);
        }
      }
    }
#pragma GCC unroll 6
    for (u32 row = 0; row < Rows; ++row) {
#pragma GCC unroll 8
      for (u32 v = 0; v < Vectors; ++v) {
        f32* const place = c + row * N + v * lanes;
        store_whole(place, Adds ? load_whole(place) + sums[row][v] : sums[row][v]);
      }
    }
  }

  template <u32 Rows>
  __attribute__((noinline)) static void strip(f32* c, const f32* a, const f32* b, Upcoming next) {
    // Two rows need wider blocks, or their few sums would wait on each other's FMAs.
    constexpr u32 vectors = Rows == 2 ? 2 * block_vectors : block_vectors;
    constexpr u32 blocks = N / lanes / vectors, rest = N / lanes % vectors;
    u64 fetched = 0;
#pragma GCC unroll 1
    for (u32 done = 0; done < blocks; ++done) {
      for (; fetched * blocks < next.row_bytes * (done + 1); fetched += 64) {
        for (u32 row = 0; row < strip_rows; ++row)
          __builtin_prefetch((const void*)(next.address + row * next.row_stride + fetched), 0, 2);
      }
      const u32 column = done * vectors * lanes;
      block<Rows, vectors>(c + column, a, column_at(b, column));
    }
    constexpr u32 last = N - rest * lanes;
    if constexpr (rest != 0) block<Rows, rest>(c + last, a, column_at(b, last));
  }
};

// Sets the strip of `c` that starts at `row` to the product of `a`'s rows and `b`, or adds that to
// it. Those rows of `a` start at `a_row`.
template <u32 M, u32 N, u32 K, u32 PanelPitch, bool Adds>
IRON_FUNCTION void multiply_strip(f32* c, u64 row, const f32* a, u64 a_row, const f32* b,
                                  Upcoming next = {}) {
  using Product = TileProduct<N, K, PanelPitch, Adds>;
  if constexpr (constexpr u32 rest = M % strip_rows; rest != 0) {
    if (row == M - rest) return Product::template strip<rest>(c + row * N, a + a_row * K, b, next);
  }
  Product::template strip<strip_rows>(c + row * N, a + a_row * K, b, next);
}

template <u32 M, u32 N, u32 K, u32 PanelPitch, bool Adds, class T>
IRON_FUNCTION void multiply_strip(f32* c, u64 row, const f32* a, u64 a_row, const f32* b,
                                  const T* tensor, u64 upcoming, u64 row_stride) {
  multiply_strip<M, N, K, PanelPitch, Adds>(
      c, row, a, a_row, b,
      {u64(tensor) + upcoming * sizeof(T), row_stride * sizeof(T), K * sizeof(T)});
}

// provides: multiply_f64_strip
// The same in f64, where the compiler chooses the vectors and nothing is fetched ahead.
template <u32 M, u32 N, u32 K, u32 PanelPitch, bool Adds, class... Ahead>
__attribute__((noinline)) void multiply_f64_strip(f64* c, u64 first_row, const f64* a, u64 a_row,
                                                  const f64* b, Ahead...) {
  for (u64 row = 0; row < strip_rows && first_row + row < M; ++row) {
    for (u32 panel = 0; panel < N / panel_width; ++panel) {
      f64* const place = c + (first_row + row) * N + panel * panel_width;
      f64 sums[panel_width];
      for (u32 column = 0; column < panel_width; ++column) sums[column] = Adds ? place[column] : 0;
      for (u32 k = 0; k < K; ++k) {
        const f64 left = a[(a_row + row) * K + k];
        const f64* const right = b + panel * PanelPitch + k * panel_width;
#pragma GCC unroll 16
        for (u32 column = 0; column < panel_width; ++column)
          sums[column] = __builtin_fma(left, right[column], sums[column]);
      }
      __builtin_memcpy(place, sums, sizeof sums);
    }
  }
}
