// Products of bf16 and of bytes, of which a word holds two or four. Every processor gets the same
// panels, and multiplies them with the best instructions that it has.

// provides: words_in
template <class T>
constexpr u32 words_in(u32 elements) {
  return elements * sizeof(T) / 4;
}

// provides: pack_rows
// Puts 16 rows of a K x N tile, from `first` on, into its panels. They lie `stride` apart from
// `from[start]` on, and the next 16 are fetched meanwhile.
template <u32 N, u32 K, class T>
__attribute__((noinline)) void pack_rows(u32* panels, u64 first, const T* from, u64 start,
                                         u64 stride) {
  constexpr u32 per_word = 4 / sizeof(T), pitch = (words_in<T>(K) + 1) * panel_width;
  for (u32 row = 0; row < 16; row += per_word) {
    u32* const to = panels + (first + row) / per_word * panel_width;
#pragma GCC unroll 4
    for (u32 column = 0; column < N; column += lanes) {
      Vector<u32> words{};
#pragma GCC unroll 4
      for (u32 k = 0; k < per_word; ++k) {
        const T* const elements = from + start + (row + k) * stride + column;
        if (column * sizeof(T) % 64 == 0) prefetch(elements, 16 * stride);
        if constexpr (sizeof(T) == 1)
          words |= convert<u32>(load_whole((const u8*)elements)) << 8 * k;
        else
          words |= convert<u32>(load_whole(elements)) << 16 * k;
      }
      store_whole(to + column / panel_width * pitch + column % panel_width, words);
    }
  }
}

// provides: pack_columns
// The same for 16 rows of the tile's transpose, which make one panel.
template <u32 N, u32 K, class T>
__attribute__((noinline)) void pack_columns(u32* panels, u64 first, const T* from, u64 start,
                                            u64 stride) {
  constexpr u32 words = words_in<T>(K), whole = words / lanes * lanes;
  u32* const to = panels + first * (words + 1);
  const auto word_at = [&](u64 row, u32 word) {
    return (const u32*)(from + start + row * stride) + word;
  };
  for (u32 word = 0; word < whole; word += lanes) {
    // Memory is quickest to give one row after another.
    for (u32 next = 16 * word; next < 16 * (word + lanes); next += 16)
      __builtin_prefetch(word_at(16 + next / words, next % words), 0, 2);
    for (u32 row = 0; row < 16; row += lanes)
      transpose_square<panel_width>(to + word * panel_width + row, word_at(row, word),
                                    stride * sizeof(T));
  }
  for (u32 word = whole; word < words; ++word) {
    for (u32 row = 0; row < 16; ++row)
      __builtin_memcpy(to + word * panel_width + row, word_at(row, word), 4);
  }
}

// provides: finish_bf16_panels multiply_bf16_strip
// The instructions for bf16 take subnormal operands and sums as zero. But if the least exponents of
// the two operands add up to -112, every product is a multiple of 2^-126, and so is every sum. A
// strip of which that is not known is multiplied by FMAs.
#if IRON_LANES == 16 && defined(__AVX512BF16__)
#define IRON_BF16
#endif

#if defined(IRON_BF16) || defined(IRON_AMX)
typedef u16 Halves __attribute__((vector_size(sizeof(Vector<u32>))));

// Lowers each lane to twice the magnitude of a bf16 less one, by which zero comes last.
IRON_FUNCTION Halves least_size(Halves least, const u32* words, u32 count) {
#pragma GCC unroll 2
  for (u32 i = 0; i < count; i += 2 * lanes) {
    const Halves a = (Halves)load_whole(words + i), b = (Halves)load_whole(words + i + lanes);
    Halves lesser = min<Halves>(a + a - 1, b + b - 1);
    asm("" : "+x"(lesser));  // GCC would make one chain of these.
    least = min(least, lesser);
  }
  return least;
}

IRON_FUNCTION bool may_underflow(const bf16* left, u32 count, u32 least_exponent) {
  const Halves sizes = least_size(~Halves{}, (const u32*)left, count / 2);
  return least_exponent == 0 || mask_of((Bools)(sizes < u16((least_exponent << 8) - 1)) != 0) != 0;
}
#endif

// Leaves after the first panel the least biased exponent that a left operand may have, or 0 if no
// operand will do.
template <u32 N, u32 K>
__attribute__((noinline)) void finish_bf16_panels(u32* panels) {
#if defined(IRON_BF16) || defined(IRON_AMX)
  constexpr u32 length = K / 2 * panel_width;
  Halves sizes = ~Halves{};
  for (u32 panel = 0; panel < N / panel_width; ++panel)
    sizes = least_size(sizes, panels + panel * (length + panel_width), length);
  u16 least = 0xFFFF;
  for (u32 lane = 0; lane < 2 * lanes; ++lane) least = min(least, u16(sizes[lane]));
  const i32 exponent = (least + 1) >> 8;
  panels[length] = exponent == 0 ? 0 : max(2 * 127 - 112 - exponent, 1);
#endif
}

// A word's high half goes first, as it does in the instruction.
struct WidenedBf16Arithmetic : FloatArithmetic {
  static constexpr u32 parts = 2;
  static constexpr bool changes_left = true;

  static IRON_FUNCTION Vector<f32> right_part(Vector<f32> words, u32 part) {
    return (Vector<f32>)(part == 0 ? (Vector<u32>)words & 0xFFFF0000 : (Vector<u32>)words << 16);
  }
  static IRON_FUNCTION Vector<f32> left_part(Vector<f32> words, u32 part) {
    return right_part(words, part);
  }
};

#ifdef IRON_BF16
struct Bf16Arithmetic : FloatArithmetic {
  static IRON_FUNCTION Vector<f32> add_product(Vector<f32> sum, Vector<f32> a, Vector<f32> b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
  }
};
#endif

// As `multiply_strip`, for a multiple of 4 rows up to 32.
template <u32 N, u32 K, bool Adds, class... Ahead>
IRON_FUNCTION void multiply_bf16_strip(f32* c, u64 row, const bf16* a, u64 a_row, const u32* b,
                                       u64 rows, Ahead... ahead) {
  const Upcoming next = Upcoming::of<K>(ahead...);
  c += row * N;
  a += a_row * K;
#ifdef IRON_AMX
  if (has_amx && !may_underflow(a, rows * K, b[K / 2 * panel_width]))
    return AmxProduct<bf16, bf16, f32, N, K / 2, Adds>::strips(c, a, b, rows, next);
#endif
#ifdef IRON_BF16
  if (!may_underflow(a, rows * K, b[K / 2 * panel_width]))
    return TileProduct<Bf16Arithmetic, N, K / 2, Adds>::strips(c, a, b, rows, next);
#endif
  TileProduct<WidenedBf16Arithmetic, N, K / 2, Adds>::strips(c, a, b, rows, next);
}

// provides: finish_byte_panels multiply_byte_strip
#if (IRON_LANES == 16 && defined(__AVX512VNNI__)) || (IRON_LANES == 8 && defined(__AVXVNNI__))
#define IRON_VNNI

// The instruction takes one unsigned operand and one signed. If both are of a kind, the left is
// moved by 128 to the other kind, and the sums start from what takes that back.
template <class Left, class Right>
struct ByteArithmetic {
  using Sum = u32;
  using Word = u32;
  static constexpr u32 parts = 1;
  static constexpr bool changes_left = __is_same(Left, Right);

  static IRON_FUNCTION Vector<u32> start(const u32* corrections) {
    return changes_left ? load_whole(corrections) : Vector<u32>{};
  }
  static IRON_FUNCTION Vector<u32> left_part(Vector<u32> words, u32) { return words ^ 0x80808080; }
  static IRON_FUNCTION Vector<u32> right_part(Vector<u32> words, u32) { return words; }
  static IRON_FUNCTION Vector<u32> add_product(Vector<u32> sum, Vector<u32> a, Vector<u32> b) {
    const Vector<u32> with_sign = __is_same(Right, i8) ? b : a;
    const Vector<u32> without = __is_same(Right, i8) ? a : b;
#if IRON_LANES == 16
    asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(without), "v"(with_sign));
#else
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(without), "x"(with_sign));
#endif
    return sum;
  }
};
#else
// Bytes are widened to the narrowest integers whose products the processor can add into 32 bits.
template <class Left, class Right>
struct ByteArithmetic {
#ifdef __x86_64__
  using Signed = i16;
  using Unsigned = u16;
#else
  using Signed = i32;
  using Unsigned = u32;
#endif
  using Sum = u32;
  using Word = u32;
  static constexpr u32 parts = sizeof(Signed);
  static constexpr bool changes_left = true;

  template <class Byte>
  static IRON_FUNCTION Vector<u32> widened(Vector<u32> words, u32 part) {
    typedef Signed SignedLanes __attribute__((vector_size(sizeof words)));
    typedef Unsigned UnsignedLanes __attribute__((vector_size(sizeof words)));
    constexpr u32 below = 8 * (parts - 1);
    const UnsignedLanes on_top = (UnsignedLanes)words << 8 * part;
    return __is_same(Byte, i8) ? (Vector<u32>)((SignedLanes)on_top >> below)
                               : (Vector<u32>)(on_top >> below);
  }

  static IRON_FUNCTION Vector<u32> start(const u32*) { return Vector<u32>{}; }
  static IRON_FUNCTION Vector<u32> left_part(Vector<u32> words, u32 part) {
    return widened<Left>(words, part);
  }
  static IRON_FUNCTION Vector<u32> right_part(Vector<u32> words, u32 part) {
    return widened<Right>(words, part);
  }
  static IRON_FUNCTION Vector<u32> add_product(Vector<u32> sum, Vector<u32> a, Vector<u32> b) {
#if IRON_LANES > 4
    Vector<u32> products;
    asm("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0" : "+v"(sum), "=v"(products) : "v"(a), "v"(b));
    return sum;
#elif defined(__x86_64__)
    typedef i16 Pairs __attribute__((vector_size(16)));
    return sum + (Vector<u32>)__builtin_ia32_pmaddwd128((Pairs)a, (Pairs)b);
#else
    return sum + a * b;
#endif
  }
};
#endif

// Leaves after each panel the corrections for its columns.
template <u32 N, u32 K, class Right>
__attribute__((noinline)) void finish_byte_panels(u32* panels) {
#ifdef IRON_AMX
  if (has_amx) return;
#endif
#ifdef IRON_VNNI
  for (u32 column = 0; column < N; column += lanes) {
    u32* words = panels + column / panel_width * (K / 4 + 1) * panel_width + column % panel_width;
    Vector<u32> sums[4] = {};
    for (u32 k = 0; k < K; k += 16) {
#pragma GCC unroll 4
      for (u32 i = 0; i < 4; ++i, words += panel_width) {
        sums[i] = ByteArithmetic<Right, Right>::add_product(sums[i], splat(0x80808080u),
                                                            load_whole(words));
      }
    }
    store_whole(words, -(sums[0] + sums[1] + sums[2] + sums[3]));
  }
#endif
}

template <u32 N, u32 K, bool Adds, class Right, class Left, class... Ahead>
IRON_FUNCTION void multiply_byte_strip(i32* c, u64 row, const Left* a, u64 a_row, const u32* b,
                                       u64 rows, Ahead... ahead) {
  const Upcoming next = Upcoming::of<K>(ahead...);
  c += row * N;
  a += a_row * K;
#ifdef IRON_AMX
  if (has_amx) return AmxProduct<Left, Right, u32, N, K / 4, Adds>::strips(c, a, b, rows, next);
#endif
  TileProduct<ByteArithmetic<Left, Right>, N, K / 4, Adds>::strips(c, a, b, rows, next);
}
