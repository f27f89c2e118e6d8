// The IR's arithmetic in C99, for what a launcher checks. A value is its bit pattern in a 64-bit
// word, and `sign` is its dtype's sign bit, or 0 if it has none.

// provides: iron_extend
static uint64_t iron_extend(uint64_t a, uint64_t sign) { return (a ^ sign) - sign; }

// provides: iron_less
static int iron_less(uint64_t a, uint64_t b, uint64_t sign) { return (a ^ sign) < (b ^ sign); }

// provides: iron_min
static uint64_t iron_min(uint64_t a, uint64_t b, uint64_t sign) {
  return iron_less(a, b, sign) ? a : b;
}

// provides: iron_max
static uint64_t iron_max(uint64_t a, uint64_t b, uint64_t sign) {
  return iron_less(a, b, sign) ? b : a;
}

// provides: iron_abs
static uint64_t iron_abs(uint64_t a, uint64_t sign) { return (a & sign) != 0 ? 2 * sign - a : a; }

// provides: iron_div
static uint64_t iron_div(uint64_t a, uint64_t b, uint64_t sign) {
  const uint64_t size = b == 0 ? 0 : iron_abs(a, sign) / iron_abs(b, sign);
  return ((a ^ b) & sign) != 0 ? 0 - size : size;
}

// provides: iron_rem
static uint64_t iron_rem(uint64_t a, uint64_t b, uint64_t sign) {
  return a - iron_div(a, b, sign) * b;
}

// provides: iron_shr
static uint64_t iron_shr(uint64_t a, uint64_t count, uint64_t sign) {
  return (a & sign) != 0 ? ~(~iron_extend(a, sign) >> count) : a >> count;
}

// provides: iron_popcount
static uint64_t iron_popcount(uint64_t a) {
  uint64_t count = 0;
  for (; a != 0; a &= a - 1) ++count;
  return count;
}

// provides: iron_clz
static uint64_t iron_clz(uint64_t a, uint64_t width) {
  for (; a != 0; a >>= 1) --width;
  return width;
}

// provides: iron_f32_value
static float iron_f32_value(uint64_t word) {
  const uint32_t bits = (uint32_t)word;
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// provides: iron_f32_bits
static uint64_t iron_f32_bits(float value) {
  const volatile float rounded = value;  // So that no compiler fuses two operations.
  uint32_t bits;
  value = rounded;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

// provides: iron_f64_bits
static uint64_t iron_f64_bits(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

// provides: iron_bf16_value
static float iron_bf16_value(uint64_t word) { return iron_f32_value(word << 16); }

// provides: iron_bf16_bits
static uint64_t iron_bf16_bits(float value) {
  const uint64_t bits = iron_f32_bits(value);
  if ((bits & 0x7FFFFFFF) > 0x7F800000) return bits >> 16 | 0x40;
  return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

// provides: iron_f16_value
static float iron_f16_value(uint64_t word) {
  const uint64_t exponent = word >> 10 & 31, fraction = word & 1023;
  const float size =
      exponent == 0
          ? (float)fraction / 16777216.0f
          : iron_f32_value((exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13);
  return word >> 15 != 0 ? -size : size;
}

// provides: iron_f16_bits
static uint64_t iron_f16_bits(float value) {
  const uint64_t bits = iron_f32_bits(value), sign = bits >> 16 & 0x8000, size = bits & 0x7FFFFFFF;
  if (size >= 0x477FF000) return sign | (size > 0x7F800000 ? 0x7E00 : 0x7C00);
  // The last place of a half is that of the subnormals, so the addition does the rounding.
  if (size < 0x38800000) return sign | (iron_f32_bits(iron_f32_value(size) + 0.5f) - 0x3F000000);
  return sign | (size - 0x38000000 + 0xFFF + (size >> 13 & 1)) >> 13;
}

// provides: iron_minifloat_size
// The magnitude of fp8 or fp4, whose subnormals are `step` apart. Each binade has `steps` values.
static float iron_minifloat_size(uint64_t code, uint64_t steps, float step) {
  for (; code >= 2 * steps; code -= steps) step *= 2;
  return (float)code * step;
}

// provides: iron_minifloat_bits
static uint64_t iron_minifloat_bits(float value, uint64_t steps, float step, uint64_t highest,
                                    uint64_t sign) {
  const uint64_t bits = iron_f32_bits(value);
  const float size = iron_f32_value(bits & 0x7FFFFFFF);
  uint64_t code = 0;
  if ((bits & 0x7FFFFFFF) > 0x7F800000) return sign - 1;
  for (; code < highest; ++code) {
    const float tie =
        (iron_minifloat_size(code, steps, step) + iron_minifloat_size(code + 1, steps, step)) / 2;
    if (code % 2 == 0 ? size <= tie : size < tie) break;
  }
  return (bits >> 31) * sign | code;
}

// provides: iron_f8e4m3_value
static float iron_f8e4m3_value(uint64_t word) {
  const float size = (word & 127) == 127 ? iron_f32_value(0x7FC00000)
                                         : iron_minifloat_size(word & 127, 8, 1.0f / 512);
  return word >> 7 != 0 ? -size : size;
}

// provides: iron_f8e4m3_bits
static uint64_t iron_f8e4m3_bits(float value) {
  return iron_minifloat_bits(value, 8, 1.0f / 512, 0x7E, 128);
}

// provides: iron_f8e5m2_value
static float iron_f8e5m2_value(uint64_t word) { return iron_f16_value(word << 8); }

// provides: iron_f8e5m2_bits
static uint64_t iron_f8e5m2_bits(float value) {
  return iron_minifloat_bits(value, 4, 1.0f / 65536, 0x7B, 128);
}

// provides: iron_f4e2m1_value
static float iron_f4e2m1_value(uint64_t word) {
  const float size = iron_minifloat_size(word & 7, 2, 0.5f);
  return word >> 3 != 0 ? -size : size;
}

// provides: iron_f4e2m1_bits
static uint64_t iron_f4e2m1_bits(float value) { return iron_minifloat_bits(value, 2, 0.5f, 7, 8); }

// provides: iron_mulhi
static uint64_t iron_mulhi(uint64_t a, uint64_t b, unsigned width, uint64_t sign) {
  const uint64_t low = 0xFFFFFFFF;
  const uint64_t first = (a >> 32) * (b & low) + ((a & low) * (b & low) >> 32);
  const uint64_t second = (a & low) * (b >> 32) + (first & low);
  const uint64_t high =
      width == 32 ? a * b >> 32 : (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
  return high - ((a & sign) != 0 ? b : 0) - ((b & sign) != 0 ? a : 0);
}

// provides: iron_integer_value
static float iron_integer_value(uint64_t a, uint64_t sign) {
  return (a & sign) != 0 ? -(float)iron_abs(a, sign) : (float)a;
}

// provides: iron_saturate
static uint64_t iron_saturate(float value, uint64_t highest, uint64_t sign) {
  if (value >= 0) return value >= (float)highest ? highest : (uint64_t)value;
  if (value < 0) return 0 - (-value >= (float)sign ? sign : (uint64_t)-value);
  return 0;
}

// provides: iron_float_equal
static int iron_float_equal(float a, float b) { return a <= b && b <= a; }

// provides: fabsf fmaf copysignf fmodf sqrtf floorf ceilf truncf rintf roundf isnan
#include <math.h>

// provides: iron_float_min
static float iron_float_min(float a, float b) {
  return isnan(b) || a < b || (iron_float_equal(a, b) && iron_f32_bits(a) >> 31 != 0) ? a : b;
}

// provides: iron_float_max
static float iron_float_max(float a, float b) { return -iron_float_min(-a, -b); }
