// Conversions between floats.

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

// provides: pair_from_f8e4m3
IRON_FUNCTION u32 pair_from_f8e4m3(u32 bytes) {
  u32 pair;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(u16(bytes)));
  return pair;
}

// provides: pair_to_f8e4m3
IRON_FUNCTION u32 pair_to_f8e4m3(f32 low, f32 high) {
  u16 bytes;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(bytes) : "f"(high), "f"(low));
  return bytes;
}

// provides: pair_from_f8e5m2
IRON_FUNCTION u32 pair_from_f8e5m2(u32 bytes) {
  u32 pair;
  asm("cvt.rn.f16x2.e5m2x2 %0, %1;" : "=r"(pair) : "h"(u16(bytes)));
  return pair;
}

// provides: pair_to_f8e5m2
IRON_FUNCTION u32 pair_to_f8e5m2(f32 low, f32 high) {
  u16 bytes;
  asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(bytes) : "f"(high), "f"(low));
  return bytes;
}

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
// The instruction for one value runs at a quarter of the rate.
IRON_FUNCTION bf16 f32_to_bf16(f32 x) { return bf16(pair_to_bf16(x, x)); }

// provides: f8e4m3_to_f16
IRON_FUNCTION f16 f8e4m3_to_f16(f8e4m3 x) { return f16(pair_from_f8e4m3(u32(x))); }

// provides: f32_to_f8e4m3
IRON_FUNCTION f8e4m3 f32_to_f8e4m3(f32 x) { return f8e4m3(pair_to_f8e4m3(x, 0.0f)); }

// provides: f8e5m2_to_f16
IRON_FUNCTION f16 f8e5m2_to_f16(f8e5m2 x) { return f16(pair_from_f8e5m2(u32(x))); }

// provides: f32_to_f8e5m2
IRON_FUNCTION f8e5m2 f32_to_f8e5m2(f32 x) { return f8e5m2(pair_to_f8e5m2(x, 0.0f)); }
