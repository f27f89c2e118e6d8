// AMX's instructions in software, from Intel's descriptions of them. With `-include`, a kernel's
// products take their AMX path on any processor. What would fault there traps here.
#pragma once

#define IRON_AMX_MODEL

// NOLINTBEGIN: like the code that it precedes, this includes no header.
namespace amx_model {

inline thread_local unsigned char configuration[64];
inline thread_local unsigned char tiles[8][16][64];

inline void require(bool holds) {
  if (!holds) __builtin_trap();
}

inline unsigned row_bytes(int tile) {
  return configuration[16 + 2 * tile] + 256U * configuration[17 + 2 * tile];
}

inline unsigned rows(int tile) {
  require(configuration[0] == 1 && configuration[48 + tile] != 0 && row_bytes(tile) % 4 == 0);
  return configuration[48 + tile];
}

template <class T>
T& element(int tile, unsigned row, unsigned column) {
  return reinterpret_cast<T*>(tiles[tile][row])[column];
}

inline float flushed(float x) { return __builtin_fabsf(x) < 0x1p-126F ? x * 0 : x; }

inline float widened(unsigned short bits) {
  return flushed(__builtin_bit_cast(float, unsigned{bits} << 16));
}

template <class Update>
void for_each_sum(int c, int a, int b, Update update) {
  require(c != a && c != b && a != b);
  require(rows(c) == rows(a) && row_bytes(c) == row_bytes(b) && row_bytes(a) == 4 * rows(b));
  for (unsigned row = 0; row < rows(c); ++row) {
    for (unsigned column = 0; column < row_bytes(c) / 4; ++column) update(row, column);
  }
}

template <class Left, class Right>
void multiply_bytes(int c, int a, int b) {
  for_each_sum(c, a, b, [=](unsigned row, unsigned column) {
    for (unsigned k = 0; k < row_bytes(a); ++k) {
      element<unsigned>(c, row, column) +=
          unsigned(element<Left>(a, row, k) * element<Right>(b, k / 4, 4 * column + k % 4));
    }
  });
}

}  // namespace amx_model

inline bool request_amx() { return true; }

inline void tilerelease() {
  __builtin_memset(amx_model::configuration, 0, 64);
  __builtin_memset(amx_model::tiles, 0, sizeof amx_model::tiles);
}

inline void ldtilecfg(const void* from) {
  using namespace amx_model;
  tilerelease();
  __builtin_memcpy(configuration, from, 64);
  for (int i = 2; i < 64; ++i) require(i / 16 == 1 || i / 8 == 6 || configuration[i] == 0);
  for (int tile = 0; tile < 8; ++tile) require(rows(tile) <= 16 && row_bytes(tile) <= 64);
}

inline void sttilecfg(void* to) { __builtin_memcpy(to, amx_model::configuration, 64); }

template <int Tile>
void tilezero() {
  __builtin_memset(amx_model::tiles[Tile], 0, 64 * amx_model::rows(Tile));
}

template <int Tile>
void tileloadd(const void* from, unsigned long long pitch) {
  using namespace amx_model;
  for (unsigned row = 0; row < rows(Tile); ++row)
    __builtin_memcpy(tiles[Tile][row], (const char*)from + row * pitch, row_bytes(Tile));
}

template <int Tile>
void tileloaddt1(const void* from, unsigned long long pitch) {
  tileloadd<Tile>(from, pitch);
}

template <int Tile>
void tilestored(void* to, unsigned long long pitch) {
  using namespace amx_model;
  for (unsigned row = 0; row < rows(Tile); ++row)
    __builtin_memcpy((char*)to + row * pitch, tiles[Tile][row], row_bytes(Tile));
}

template <int C, int A, int B>
void tdpbf16ps() {
  using namespace amx_model;
  for_each_sum(C, A, B, [](unsigned row, unsigned column) {
    float halves[2] = {};
    for (unsigned k = 0; k < row_bytes(A) / 2; ++k) {
      const float left = widened(element<unsigned short>(A, row, k));
      const float right = widened(element<unsigned short>(B, k / 2, 2 * column + k % 2));
      halves[k % 2] = flushed(__builtin_fmaf(left, right, halves[k % 2]));
    }
    float& sum = element<float>(C, row, column);
    sum = flushed(flushed(sum) + flushed(halves[0] + halves[1]));
  });
}

#define BYTE_PRODUCT(name, Left, Right)              \
  template <int C, int A, int B>                     \
  void name() {                                      \
    amx_model::multiply_bytes<Left, Right>(C, A, B); \
  }
BYTE_PRODUCT(tdpbssd, signed char, signed char)
BYTE_PRODUCT(tdpbsud, signed char, unsigned char)
BYTE_PRODUCT(tdpbusd, unsigned char, signed char)
BYTE_PRODUCT(tdpbuud, unsigned char, unsigned char)
#undef BYTE_PRODUCT
// NOLINTEND
