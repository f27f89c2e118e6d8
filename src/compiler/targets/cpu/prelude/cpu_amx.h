// Products of bf16 and of bytes by Intel's AMX, which multiplies registers of 16 rows by 16 words.

// provides: IRON_AMX AmxProduct release_amx
#if defined(IRON_AMX_MODEL)  // A test has defined the instructions.
#define IRON_AMX
#elif defined(__linux__) && (defined(__AMX_BF16__) || defined(__AMXBF16__)) && \
    (defined(__AMX_INT8__) || defined(__AMXINT8__))
#define IRON_AMX

// Linux lets a process use the registers only once it has asked, and may refuse.
inline bool request_amx() {
  constexpr long arch_prctl = 158, request_permission = 0x1023, tile_data = 18;
  long result = arch_prctl;
  asm volatile("syscall"
               : "+a"(result)
               : "D"(request_permission), "S"(tile_data)
               : "rcx", "r11", "memory");
  return result == 0;
}

IRON_FUNCTION void ldtilecfg(const void* from) {
  asm volatile("ldtilecfg (%0)" ::"r"(from) : "memory");
}
IRON_FUNCTION void sttilecfg(void* to) { asm volatile("sttilecfg (%0)" ::"r"(to) : "memory"); }
IRON_FUNCTION void tilerelease() { asm volatile("tilerelease"); }

template <int Tile>
IRON_FUNCTION void tilezero() {
  asm volatile("tilezero %%tmm%c0" ::"i"(Tile));
}

#define TRANSFER(name, operands)                                                    \
  template <int Tile>                                                               \
  IRON_FUNCTION void name(const void* rows, u64 pitch) {                            \
    asm volatile(#name " " operands ::"r"(rows), "r"(pitch), "i"(Tile) : "memory"); \
  }
TRANSFER(tileloadd, "(%0,%1,1), %%tmm%c2")
TRANSFER(tileloaddt1, "(%0,%1,1), %%tmm%c2")
TRANSFER(tilestored, "%%tmm%c2, (%0,%1,1)")
#undef TRANSFER

#define PRODUCT(name)                                                             \
  template <int C, int A, int B>                                                  \
  IRON_FUNCTION void name() {                                                     \
    asm volatile(#name " %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(C), "i"(A), "i"(B)); \
  }
PRODUCT(tdpbf16ps)
PRODUCT(tdpbssd)
PRODUCT(tdpbsud)
PRODUCT(tdpbusd)
PRODUCT(tdpbuud)
#undef PRODUCT
#endif

#ifdef IRON_AMX
const bool has_amx = request_amx();

// Registers 0 to 3 hold a square of sums, 4 and 5 the left operand, and 6 and 7 the right.
template <class Left, class Right, class Sum, u32 N, u32 Words, bool Adds>
struct AmxProduct {
  static constexpr u32 side = 16;
  static constexpr u32 step = Words % 16 == 0 ? 16 : Words % 8 == 0 ? 8 : 4;
  static constexpr u32 panel_pitch = (Words + 1) * panel_width;

  // The instruction would flush an earlier sum that is subnormal, so vectors add to those.
  static constexpr bool adds_later = Adds && __is_same(Left, bf16);

  // Loading a configuration takes far longer than checking the one that is there.
  static IRON_FUNCTION void configure() {
    struct alignas(64) Configuration {
      u8 palette, reserved[15];
      u16 row_bytes[16];
      u8 rows[16];
    };
    static constexpr Configuration wanted{1,
                                          {},
                                          {64, 64, 64, 64, 4 * step, 4 * step, 64, 64},
                                          {side, side, side, side, side, side, step, step}};
    Configuration loaded;
    sttilecfg(&loaded);
    if (__builtin_memcmp(&loaded, &wanted, sizeof wanted) != 0) ldtilecfg(&wanted);
  }

  template <int C>
  static IRON_FUNCTION void multiply() {
    constexpr int a = 4 + C / 2, b = 6 + C % 2;
    if constexpr (__is_same(Left, bf16))
      tdpbf16ps<C, a, b>();
    else if constexpr (__is_same(Left, i8))
      __is_same(Right, i8) ? tdpbssd<C, a, b>() : tdpbsud<C, a, b>();
    else
      __is_same(Right, i8) ? tdpbusd<C, a, b>() : tdpbuud<C, a, b>();
  }

  template <int C>
  static IRON_FUNCTION void begin(const Sum* c) {
    Adds && !adds_later ? tileloadd<C>(c + C / 2 * side * N + C % 2 * side, 4 * N) : tilezero<C>();
  }

  template <int C, u32 Pitch>
  static IRON_FUNCTION void end(Sum* to) {
    tilestored<C>(to + C / 2 * side * Pitch + C % 2 * side, 4 * Pitch);
  }

  template <bool Tall, bool Wide>
  static IRON_FUNCTION void block(Sum* c, const u32* a, const u32* b, u32 rows) {
    constexpr u32 columns = Wide ? 2 * side : side;
    begin<0>(c);
    if (Wide) begin<1>(c);
    if (Tall) begin<2>(c);
    if (Tall && Wide) begin<3>(c);
    for (u32 k = 0, fetched = 0; k < Words; k += step) {
      // The panels stream from L2, and must not push the strip out of L1.
      tileloadd<4>(a + k, 4 * Words);
      tileloaddt1<6>(b + k * panel_width, 4 * panel_width);
      multiply<0>();
      if (Wide) tileloaddt1<7>(b + panel_pitch + k * panel_width, 4 * panel_width), multiply<1>();
      if (Tall) tileloadd<5>(a + side * Words + k, 4 * Words), multiply<2>();
      if (Tall && Wide) multiply<3>();
      for (; adds_later && fetched * Words < rows * (k + step); ++fetched) {
        for (u32 column = 0; column < columns; column += side)
          __builtin_prefetch(c + fetched * N + column, 1);
      }
    }
    alignas(64) Sum product[2 * side * columns];
    Sum* const to = adds_later ? product : c;
    constexpr u32 pitch = adds_later ? columns : N;
    end<0, pitch>(to);
    if (Wide) end<1, pitch>(to);
    if (Tall) end<2, pitch>(to);
    if (Tall && Wide) end<3, pitch>(to);
    for (u32 row = 0; adds_later && row < rows; ++row) {
#pragma GCC unroll 8
      for (u32 column = 0; column < columns; column += lanes) {
        Sum* const place = c + row * N + column;
        store_whole(place, load_whole(place) + load_whole(product + row * columns + column));
      }
    }
  }

  template <bool Tall>
  __attribute__((noinline)) static void strip(Sum* c, const u32* a, const u32* b, u32 rows,
                                              Upcoming next) {
    configure();
    constexpr u32 blocks = N / side / 2;
    for (u32 done = 0; done < blocks; ++done, c += 2 * side, b += 2 * panel_pitch) {
      next.fetch(rows, done, blocks);
      block<Tall, true>(c, a, b, rows);
    }
    if constexpr (N / side % 2 != 0) block<Tall, false>(c, a, b, rows);
  }

  // Takes up to 32 rows, and may read and write the rest of their last 16.
  static IRON_FUNCTION void strips(void* c, const void* a, const u32* b, u32 rows, Upcoming next) {
    (rows > side ? strip<true> : strip<false>)((Sum*)c, (const u32*)a, b, rows, next);
  }
};
#endif

// While the registers are in use, each switch of threads saves their 8 KiB.
IRON_FUNCTION void release_amx() {
#ifdef IRON_AMX
  if (has_amx) tilerelease();
#endif
}
