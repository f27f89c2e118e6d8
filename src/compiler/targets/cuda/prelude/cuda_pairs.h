// Arithmetic on words that hold several elements.

// provides: keep_and_set
// (x & keep) | set. Left to itself, ptxas spends an instruction on each of the two constants.
IRON_FUNCTION u32 keep_and_set(u32 x, u32 keep, u32 set) {
  asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(x) : "r"(keep), "r"(set));
  return x;
}

// provides: keep_and_flip
IRON_FUNCTION u32 keep_and_flip(u32 x, u32 keep, u32 flip) {
  asm("lop3.b32 %0, %0, %1, %2, 0x6a;" : "+r"(x) : "r"(keep), "r"(flip));
  return x;
}

// provides: permute_bytes
IRON_FUNCTION u32 permute_bytes(u32 a, u32 b, u32 selector) { return __byte_perm(a, b, selector); }

// provides: funnel_shift
IRON_FUNCTION u32 funnel_shift(u32 low, u32 high, u32 count) {
  return __funnelshift_r(low, high, count);
}

// provides: IRON_PAIR
#define IRON_PAIR(name, instruction)                                        \
  IRON_FUNCTION u32 name(u32 a, u32 b) {                                    \
    u32 pair;                                                               \
    asm("{ .reg .b32 k; " instruction "; }" : "=r"(pair) : "r"(a), "r"(b)); \
    return pair;                                                            \
  }

// provides: pair_add_f16
IRON_PAIR(pair_add_f16, "add.rn.f16x2 %0, %1, %2")

// provides: pair_sub_f16
IRON_PAIR(pair_sub_f16, "sub.rn.f16x2 %0, %1, %2")

// provides: pair_mul_f16
IRON_PAIR(pair_mul_f16, "mul.rn.f16x2 %0, %1, %2")

// provides: pair_min_f16
IRON_PAIR(pair_min_f16, "min.f16x2 %0, %1, %2")

// provides: pair_max_f16
IRON_PAIR(pair_max_f16, "max.f16x2 %0, %1, %2")

// provides: pair_add_bf16
// Before Hopper, bf16 has only a multiply-add. These take 1, -1 and -0 for its third operand.
IRON_PAIR(pair_add_bf16, "mov.b32 k, 0x3F803F80; fma.rn.bf16x2 %0, %2, k, %1")

// provides: pair_sub_bf16
IRON_PAIR(pair_sub_bf16, "mov.b32 k, 0xBF80BF80; fma.rn.bf16x2 %0, %2, k, %1")

// provides: pair_mul_bf16
IRON_PAIR(pair_mul_bf16, "mov.b32 k, 0x80008000; fma.rn.bf16x2 %0, %1, %2, k")

// provides: pair_min_bf16
IRON_PAIR(pair_min_bf16, "min.bf16x2 %0, %1, %2")

// provides: pair_max_bf16
IRON_PAIR(pair_max_bf16, "max.bf16x2 %0, %1, %2")

// provides: pair_fma_f16
IRON_FUNCTION u32 pair_fma_f16(u32 a, u32 b, u32 c) {
  asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(a) : "r"(a), "r"(b), "r"(c));
  return a;
}

// provides: pair_fma_bf16
IRON_FUNCTION u32 pair_fma_bf16(u32 a, u32 b, u32 c) {
  asm("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(a) : "r"(a), "r"(b), "r"(c));
  return a;
}
