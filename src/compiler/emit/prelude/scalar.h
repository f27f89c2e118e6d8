// Integer operations that C leaves undefined for some inputs, defined alike for every target.

// provides: wrapping_add
IRON_FUNCTION i32 wrapping_add(i32 a, i32 b) { return i32(u32(a) + u32(b)); }
IRON_FUNCTION i64 wrapping_add(i64 a, i64 b) { return i64(u64(a) + u64(b)); }

// provides: wrapping_sub
IRON_FUNCTION i32 wrapping_sub(i32 a, i32 b) { return i32(u32(a) - u32(b)); }
IRON_FUNCTION i64 wrapping_sub(i64 a, i64 b) { return i64(u64(a) - u64(b)); }

// provides: wrapping_mul
IRON_FUNCTION i32 wrapping_mul(i32 a, i32 b) { return i32(u32(a) * u32(b)); }
IRON_FUNCTION i64 wrapping_mul(i64 a, i64 b) { return i64(u64(a) * u64(b)); }

// provides: wrapping_shl
IRON_FUNCTION i32 wrapping_shl(i32 a, i32 count) { return i32(u32(a) << count); }
IRON_FUNCTION i64 wrapping_shl(i64 a, i64 count) { return i64(u64(a) << count); }

// provides: wrapping_neg
IRON_FUNCTION i32 wrapping_neg(i32 a) { return i32(0 - u32(a)); }
IRON_FUNCTION i64 wrapping_neg(i64 a) { return i64(0 - u64(a)); }

// provides: wrapping_abs
IRON_FUNCTION i32 wrapping_abs(i32 a) { return a < 0 ? wrapping_neg(a) : a; }
IRON_FUNCTION i64 wrapping_abs(i64 a) { return a < 0 ? wrapping_neg(a) : a; }

// provides: quotient
IRON_FUNCTION u32 quotient(u32 a, u32 b) { return b == 0 ? 0 : a / b; }
IRON_FUNCTION u64 quotient(u64 a, u64 b) { return b == 0 ? 0 : a / b; }
IRON_FUNCTION i32 quotient(i32 a, i32 b) { return b == 0 ? 0 : b == -1 ? wrapping_neg(a) : a / b; }
IRON_FUNCTION i64 quotient(i64 a, i64 b) { return b == 0 ? 0 : b == -1 ? wrapping_neg(a) : a / b; }

// provides: residue
IRON_FUNCTION u32 residue(u32 a, u32 b) { return b == 0 ? a : a % b; }
IRON_FUNCTION u64 residue(u64 a, u64 b) { return b == 0 ? a : a % b; }
IRON_FUNCTION i32 residue(i32 a, i32 b) { return b == 0 ? a : b == -1 ? 0 : a % b; }
IRON_FUNCTION i64 residue(i64 a, i64 b) { return b == 0 ? a : b == -1 ? 0 : a % b; }

// provides: f32_to_i32
IRON_FUNCTION i32 f32_to_i32(f32 x) {
  if (x >= 2147483648.0f) return i32(~0u >> 1);
  return x > -2147483648.0f ? i32(x) : x < 0.0f ? i32(1u << 31) : 0;
}

// provides: f32_to_u32
IRON_FUNCTION u32 f32_to_u32(f32 x) { return x >= 4294967296.0f ? ~0u : x > 0.0f ? u32(x) : 0; }

// provides: f32_to_i64
IRON_FUNCTION i64 f32_to_i64(f32 x) {
  if (x >= 9223372036854775808.0f) return i64(~u64(0) >> 1);
  return x > -9223372036854775808.0f ? i64(x) : x < 0.0f ? i64(u64(1) << 63) : 0;
}

// provides: f32_to_u64
IRON_FUNCTION u64 f32_to_u64(f32 x) {
  return x >= 18446744073709551616.0f ? ~u64(0) : x > 0.0f ? u64(x) : 0;
}

// provides: f32_to_f64
IRON_FUNCTION f64 f32_to_f64(f32 x) { return x; }

// provides: f64_to_f32
IRON_FUNCTION f32 f64_to_f32(f64 x) { return f32(x); }

// provides: f64_to_i32
IRON_FUNCTION i32 f64_to_i32(f64 x) {
  if (x >= 0x1p31) return i32(~0u >> 1);
  return x > -0x1p31 ? i32(x) : x < 0.0 ? i32(1u << 31) : 0;
}

// provides: f64_to_u32
IRON_FUNCTION u32 f64_to_u32(f64 x) { return x >= 0x1p32 ? ~0u : x > 0.0 ? u32(x) : 0; }

// provides: f64_to_i64
IRON_FUNCTION i64 f64_to_i64(f64 x) {
  if (x >= 0x1p63) return i64(~u64(0) >> 1);
  return x > -0x1p63 ? i64(x) : x < 0.0 ? i64(u64(1) << 63) : 0;
}

// provides: f64_to_u64
IRON_FUNCTION u64 f64_to_u64(f64 x) { return x >= 0x1p64 ? ~u64(0) : x > 0.0 ? u64(x) : 0; }
