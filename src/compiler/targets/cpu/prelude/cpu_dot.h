// The product of two tiles, a strip of rows at a time. The left is in rows, and the right in
// panels. Both are 32-bit words, each of which holds one or more neighbours along the depth.

// provides: panel_width strip_rows
constexpr u32 panel_width = 16;
constexpr u32 strip_rows = 6;

// provides: Upcoming
// The rows of a tensor that a later strip is made from. They are fetched a few lines at a time, so
// that the arithmetic never waits for them.
struct Upcoming {
  u64 address = 0, row_stride = 0, row_bytes = 0, fetched = 0;

  template <u32 K>
  static IRON_FUNCTION Upcoming of() {
    return {};
  }
  template <u32 K, class T>
  static IRON_FUNCTION Upcoming of(const T* tensor, u64 first, u64 row_stride) {
    return {u64(tensor) + first * sizeof(T), row_stride * sizeof(T), K * sizeof(T)};
  }

  Upcoming from_row(u64 row) const { return {address + row * row_stride, row_stride, row_bytes}; }

  IRON_FUNCTION void fetch(u32 rows, u32 share, u32 shares) {
    for (; fetched * shares < row_bytes * (share + 1); fetched += 64) {
      for (u32 row = 0; row < rows; ++row)
        __builtin_prefetch((const void*)(address + row * row_stride + fetched), 0, 2);
    }
  }
};

// provides: FloatArithmetic
// An arithmetic multiplies two vectors of words. If no instruction takes them whole, it does so in
// several `parts`. The row that follows a panel holds what its sums may need to `start` from.
struct FloatArithmetic {
  using Sum = f32;
  using Word = f32;
  static constexpr u32 parts = 1;
  static constexpr bool changes_left = false;

  static IRON_FUNCTION Vector<f32> start(const f32*) { return Vector<f32>{}; }
  static IRON_FUNCTION Vector<f32> right_part(Vector<f32> words, u32) { return words; }
  static IRON_FUNCTION Vector<f32> add_product(Vector<f32> sum, Vector<f32> a, Vector<f32> b) {
    return multiply_add(a, b, sum);
  }
};

// provides: TileProduct
// A block's sums stay in registers, beside one row of the right tile and one word of the left.
#if IRON_LANES == 16 || defined(__aarch64__)
constexpr u32 block_vectors = 4;
#else
constexpr u32 block_vectors = 2;
#endif

template <class Arithmetic, u32 N, u32 Words, bool Adds>
struct TileProduct {
  using Sum = typename Arithmetic::Sum;
  using Word = typename Arithmetic::Word;
  static constexpr u32 parts = Arithmetic::parts;
  static constexpr u32 plane = vectors_for(strip_rows * Words) * lanes;  // One part of a strip.

  static IRON_FUNCTION const Word* column_at(const Word* b, u32 column) {
    return b + column / panel_width * (Words + 1) * panel_width + column % panel_width;
  }

  template <u32 Rows, u32 Vectors>
  static IRON_FUNCTION void block(Sum* c, const Word* a, const Word* b) {
    Vector<Sum> sums[Rows][Vectors];
#pragma GCC unroll 6
    for (u32 row = 0; row < Rows; ++row) {
#pragma GCC unroll 8
      for (u32 v = 0; v < Vectors; ++v) {
        sums[row][v] = Arithmetic::start(column_at(b, v * lanes) + Words * panel_width);
        if (v * lanes % panel_width == 0) __builtin_prefetch(c + row * N + v * lanes, 1);
      }
    }
#pragma GCC unroll 1
    for (const Word* const end = a + Words; a != end;
         a += 4 / parts, b += 4 / parts * panel_width) {
      // GCC ignores the pragma if this loop steps anything but its counter.
#pragma GCC unroll 4
      for (u32 step = 0; step < 4; ++step) {
        const u32 k = step / parts, part = step % parts;
        if constexpr (parts > 1) asm("" : "+r"(b));  // No register is free to keep whole words.
        Vector<Word> right[Vectors];
#pragma GCC unroll 8
        for (u32 v = 0; v < Vectors; ++v) {
          right[v] =
              Arithmetic::right_part(load_whole(column_at(b, v * lanes) + k * panel_width), part);
        }
#pragma GCC unroll 6
        for (u32 row = 0; row < Rows; ++row) {
          const Vector<Word> left = splat(a[part * plane + row * Words + k]);
#pragma GCC unroll 8
          for (u32 v = 0; v < Vectors; ++v)
            sums[row][v] = Arithmetic::add_product(sums[row][v], left, right[v]);
        }
      }
    }
#pragma GCC unroll 6
    for (u32 row = 0; row < Rows; ++row) {
#pragma GCC unroll 8
      for (u32 v = 0; v < Vectors; ++v) {
        Sum* const place = c + row * N + v * lanes;
        store_whole(place, Adds ? load_whole(place) + sums[row][v] : sums[row][v]);
      }
    }
  }

  template <u32 Rows>
  __attribute__((noinline)) static void strip(Sum* c, const Word* a, const Word* b, Upcoming next) {
    alignas(64) Word changed[Arithmetic::changes_left ? parts * plane : 1];
    if constexpr (Arithmetic::changes_left) {
      for (u32 i = 0; i < Rows * Words; i += lanes) {
#pragma GCC unroll 4
        for (u32 part = 0; part < parts; ++part)
          store_whole(changed + part * plane + i, Arithmetic::left_part(load_whole(a + i), part));
      }
      a = changed;
    }
    // Two rows need wider blocks, or their few sums would wait on each other's FMAs.
    constexpr u32 vectors = Rows == 2 ? 2 * block_vectors : block_vectors;
    constexpr u32 blocks = N / lanes / vectors, rest = N / lanes % vectors;
#pragma GCC unroll 1
    for (u32 done = 0; done < blocks; ++done) {
      next.fetch(Rows, done, blocks);
      const u32 column = done * vectors * lanes;
      block<Rows, vectors>(c + column, a, column_at(b, column));
    }
    constexpr u32 last = N - rest * lanes;
    if constexpr (rest != 0) block<Rows, rest>(c + last, a, column_at(b, last));
  }

  // Takes any multiple of four rows, as strips of six and of four.
  static IRON_FUNCTION void strips(void* c, const void* a, const void* b, u32 rows, Upcoming next) {
    for (u32 row = 0; row < rows;) {
      const bool takes_four = rows - row == 4 || rows - row == 8;
      (takes_four ? strip<4> : strip<strip_rows>)((Sum*)c + row * N, (const Word*)a + row * Words,
                                                  (const Word*)b, next.from_row(row));
      row += takes_four ? 4 : strip_rows;
    }
  }
};

// provides: multiply_strip
// Sets the strip of `c` that starts at `row` to the product of `a`'s rows and `b`, or adds that to
// it. Those rows of `a` start at `a_row`.
template <u32 M, u32 N, u32 K, bool Adds, class... Ahead>
IRON_FUNCTION void multiply_strip(f32* c, u64 row, const f32* a, u64 a_row, const f32* b,
                                  Ahead... ahead) {
  using Product = TileProduct<FloatArithmetic, N, K, Adds>;
  const Upcoming next = Upcoming::of<K>(ahead...);
  if constexpr (constexpr u32 rest = M % strip_rows; rest != 0) {
    if (row == M - rest) return Product::template strip<rest>(c + row * N, a + a_row * K, b, next);
  }
  Product::template strip<strip_rows>(c + row * N, a + a_row * K, b, next);
}

// provides: multiply_f64_strip
// The same in f64, where the compiler chooses the vectors and nothing is fetched ahead.
template <u32 M, u32 N, u32 K, bool Adds, class... Ahead>
__attribute__((noinline)) void multiply_f64_strip(f64* c, u64 first_row, const f64* a, u64 a_row,
                                                  const f64* b, Ahead...) {
  for (u64 row = 0; row < strip_rows && first_row + row < M; ++row) {
    for (u32 panel = 0; panel < N / panel_width; ++panel) {
      f64* const place = c + (first_row + row) * N + panel * panel_width;
      f64 sums[panel_width];
      for (u32 column = 0; column < panel_width; ++column) sums[column] = Adds ? place[column] : 0;
      for (u32 k = 0; k < K; ++k) {
        const f64 left = a[(a_row + row) * K + k];
        const f64* const right = b + (panel * (K + 1) + k) * panel_width;
#pragma GCC unroll 16
        for (u32 column = 0; column < panel_width; ++column)
          sums[column] = __builtin_fma(left, right[column], sums[column]);
      }
      __builtin_memcpy(place, sums, sizeof sums);
    }
  }
}
