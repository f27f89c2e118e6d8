// Atomics on each dtype.

// provides: as_word word_at
// CUDA has most of its atomics for unsigned words only.
IRON_FUNCTION u16 as_word(i16 x) { return u16(x); }
IRON_FUNCTION u16 as_word(u16 x) { return x; }
IRON_FUNCTION u32 as_word(f32 x) { return __float_as_uint(x); }
IRON_FUNCTION u32 as_word(i32 x) { return u32(x); }
IRON_FUNCTION u32 as_word(u32 x) { return x; }
IRON_FUNCTION u64 as_word(double x) { return bit_cast<u64>(x); }
IRON_FUNCTION u64 as_word(i64 x) { return u64(x); }
IRON_FUNCTION u64 as_word(u64 x) { return x; }

template <class T>
IRON_FUNCTION auto* word_at(T* address) {
  return (decltype(as_word(T()))*)address;
}

// provides: atomic_load
template <class T>
IRON_FUNCTION T atomic_load(const T* address) {
  return *(const volatile T*)address;
}

// provides: atomic_exchange
template <class T>
IRON_FUNCTION T atomic_exchange(T* address, T x) {
  if constexpr (sizeof(T) > 2) {
    return bit_cast<T>(atomicExch(word_at(address), as_word(x)));
  } else {  // No instruction exchanges 16 bits but the one that compares them.
    for (u16 old = as_word(atomic_load(address));;) {
      const u16 found = atomicCAS(word_at(address), old, as_word(x));
      if (found == old) return T(old);
      old = found;
    }
  }
}

// provides: atomic_compare_exchange
template <class T>
IRON_FUNCTION T atomic_compare_exchange(T* address, T expected, T desired) {
  return bit_cast<T>(atomicCAS(word_at(address), as_word(expected), as_word(desired)));
}

// provides: atomic_add
template <class T>
IRON_FUNCTION T atomic_add(T* address, T x) {
  return T(atomicAdd(word_at(address), as_word(x)));
}
IRON_FUNCTION f32 atomic_add(f32* address, f32 x) { return atomicAdd(address, x); }
IRON_FUNCTION double atomic_add(double* address, double x) { return atomicAdd(address, x); }

// provides: fenced_add
// This waits for memory once, where two fences would wait twice.
IRON_FUNCTION u32 fenced_add(u32* address, u32 x) {
  u32 old;
  asm volatile("atom.acq_rel.gpu.add.u32 %0, [%1], %2;"
               : "=r"(old)
               : "l"(address), "r"(x)
               : "memory");
  return old;
}

// provides: atomic_and atomic_or atomic_xor
template <class T>
IRON_FUNCTION T atomic_and(T* address, T x) {
  return T(atomicAnd(word_at(address), as_word(x)));
}
template <class T>
IRON_FUNCTION T atomic_or(T* address, T x) {
  return T(atomicOr(word_at(address), as_word(x)));
}
template <class T>
IRON_FUNCTION T atomic_xor(T* address, T x) {
  return T(atomicXor(word_at(address), as_word(x)));
}

// provides: atomic_add_f16
IRON_FUNCTION f16 atomic_add_f16(f16* address, f16 x) {
  f16 old;
  asm volatile("atom.add.noftz.f16 %0, [%1], %2;" : "=h"(old) : "l"(address), "h"(x) : "memory");
  return old;
}

// provides: atomic_add_bf16
IRON_FUNCTION bf16 atomic_add_bf16(bf16* address, bf16 x) {
  bf16 old;
#if __CUDA_ARCH__ >= 900
  asm volatile("atom.add.noftz.bf16 %0, [%1], %2;" : "=h"(old) : "l"(address), "h"(x) : "memory");
#else
  bf16 found = atomic_load(address);
  do {
    old = found;
    found = atomicCAS(address, old, f32_to_bf16(bf16_to_f32(old) + bf16_to_f32(x)));
  } while (found != old);
#endif
  return old;
}

// provides: atomic_and_u8 atomic_or_u8
// These change one byte of the word that holds it.
IRON_FUNCTION u8 atomic_and_u8(u8* address, u8 x) {
  const u32 byte = u32(u64(address) % 4);
  return u8(atomicAnd((u32*)(address - byte), ~(u32(u8(~x)) << 8 * byte)) >> 8 * byte);
}
IRON_FUNCTION u8 atomic_or_u8(u8* address, u8 x) {
  const u32 byte = u32(u64(address) % 4);
  return u8(atomicOr((u32*)(address - byte), u32(x) << 8 * byte) >> 8 * byte);
}

// provides: atomic_min atomic_max
template <class T, class Update>
IRON_FUNCTION T atomic_update(T* address, Update update) {
  for (T old = atomic_load(address);;) {
    const T found = atomic_compare_exchange(address, old, update(old));
    if (as_word(found) == as_word(old)) return old;
    old = found;
  }
}

template <class T>
IRON_FUNCTION T atomic_min(T* address, T x) {
  return atomicMin(address, x);
}
template <class T>
IRON_FUNCTION T atomic_max(T* address, T x) {
  return atomicMax(address, x);
}
IRON_FUNCTION f32 atomic_min(f32* address, f32 x) {
  return atomic_update(address, [=](f32 old) { return fminf(old, x); });
}
IRON_FUNCTION f32 atomic_max(f32* address, f32 x) {
  return atomic_update(address, [=](f32 old) { return fmaxf(old, x); });
}
IRON_FUNCTION double atomic_min(double* address, double x) {
  return atomic_update(address, [=](double old) { return fmin(old, x); });
}
IRON_FUNCTION double atomic_max(double* address, double x) {
  return atomic_update(address, [=](double old) { return fmax(old, x); });
}
