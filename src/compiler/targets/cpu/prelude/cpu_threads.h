// What threads do together: collectives, atomics and assertions. A collective takes arrays that
// hold a value for each thread of the group.

// provides: simd_size
constexpr u32 simd_size = 32;

// provides: combine_pairs
// Combines neighbours `Levels` times over, in the order that a GPU's shuffles do. The totals are
// left at the start of `totals`.
template <u32 Threads, u32 Levels, class V, class Combine>
IRON_FUNCTION void combine_pairs(V* totals, const V* values, Element<V> identity, Combine combine) {
  constexpr u32 count = vectors_for(Threads);
#pragma GCC unroll 8
  for (u32 k = 0; k < count; ++k) totals[k] = values[k];
  totals[count - 1] =
      blend(lanes_below(Threads - (count - 1) * lanes), values[count - 1], splat(identity));
#pragma GCC unroll 10
  for (u32 level = 0; level < Levels; ++level) {
    const u32 left = ((count - 1) >> level) + 1;
    totals[left] = splat(identity);
    for (u32 k = 0; k < left; k += 2)
      totals[k / 2] = combine(evens(totals[k], totals[k + 1]), odds(totals[k], totals[k + 1]));
  }
}

// provides: group_reduce
template <u32 Threads, class V, class Combine>
Element<V> group_reduce(const V* values, Element<V> identity, Combine combine) {
  V totals[vectors_for(Threads) + 1];
  combine_pairs<Threads, 31 - __builtin_clz(2 * Threads - 1)>(totals, values, identity, combine);
  return totals[0][0];
}

// provides: simd_reduce
template <u32 Threads, class V, class Combine>
void simd_reduce(V* results, const V* values, Element<V> identity, Combine combine) {
  V totals[vectors_for(Threads) + 1];
  combine_pairs<Threads, 5>(totals, values, identity, combine);
  for (u32 thread = 0; thread < Threads; thread += lanes) {
    results[thread / lanes] = splat(((const Element<V>*)totals)[thread / simd_size]);
  }
}

// provides: simd_prefix_exclusive_sum
template <class V>
IRON_FUNCTION V plus(V a, V b) {
  return (V)(as_unsigned(a) + as_unsigned(b));
}
IRON_FUNCTION Vector<f32> plus(Vector<f32> a, Vector<f32> b) { return a + b; }
IRON_FUNCTION Vector<double> plus(Vector<double> a, Vector<double> b) { return a + b; }

// Takes one vector's lanes up the tree, from blocks of `Size` until `total` covers them all.
template <u32 Size, class V>
IRON_FUNCTION void sum_within_vector(V& before, V& total) {
  if constexpr (Size < lanes) {
#define SIBLING(k) k ^ Size
    const V other = __builtin_shufflevector(total, total, EACH_LANE(SIBLING));
#undef SIBLING
    before = select((ramp(0u, 1) & Size) != 0, plus(before, other), before);
    total = plus(total, other);
    sum_within_vector<2 * Size>(before, total);
  }
}

// A lane adds the totals of the aligned blocks below it, smallest first, as it would on a GPU.
template <u32 Threads, class V>
void simd_prefix_exclusive_sum(V* results, const V* values) {
  constexpr u32 per_simd = simd_size / lanes;
  for (u32 first = 0; first < vectors_for(Threads); first += per_simd) {
    const auto exists = [&](u32 k) {
      return Threads % simd_size == 0 || first + k < vectors_for(Threads);
    };
    V before[per_simd] = {};
    V total[per_simd] = {};
#pragma GCC unroll 8
    for (u32 k = 0; k < per_simd; ++k) {
      if (exists(k)) total[k] = values[first + k];
      sum_within_vector<1>(before[k], total[k]);
    }
#pragma GCC unroll 3
    for (u32 size = 1; size < per_simd; size *= 2) {
#pragma GCC unroll 8
      for (u32 k = 0; k < per_simd; ++k) {
        if (k & size) before[k] = plus(before[k], total[k / size * size - size]);
      }
#pragma GCC unroll 4
      for (u32 k = 0; k < per_simd; k += 2 * size) total[k] = plus(total[k], total[k + size]);
    }
#pragma GCC unroll 8
    for (u32 k = 0; k < per_simd; ++k) {
      if (exists(k)) results[first + k] = before[k];
    }
  }
}

// provides: simd_shuffle
template <u32 Threads, class V>
void simd_shuffle(V* results, const V* values, const Vector<u32>* sources) {
  for (u32 first = 0; first < Threads; first += lanes) {
    const Vector<u32> named = sources[first / lanes] % simd_size + (first - first % simd_size);
    const Vector<u32> from = Threads % simd_size == 0 ? named
                             : named < Threads        ? named
                                                      : ramp(first, 1);
    // Broadcasts and butterflies draw all of a vector's lanes from one vector.
    if (mask_of(from / lanes == from[0] / lanes) == all_lanes) {
      results[first / lanes] = permute(values[from[0] / lanes], from % lanes);
    } else {
      for (u32 lane = 0; lane < lanes; ++lane)
        results[first / lanes][lane] = ((const Element<V>*)values)[from[lane]];
    }
  }
}

// provides: simd_ballot
template <u32 Threads>
void simd_ballot(Vector<u32>* results, const Bools* conditions) {
  u32 votes[(Threads + simd_size - 1) / simd_size] = {};
  for (u32 thread = 0; thread < Threads; thread += lanes) {
    const Mask mask = mask_of(conditions[thread / lanes]) & lanes_below(Threads - thread);
    votes[thread / simd_size] |= mask << thread % simd_size;
  }
  for (u32 thread = 0; thread < Threads; thread += lanes)
    results[thread / lanes] = splat(votes[thread / simd_size]);
}

// provides: ThisCore AllCores
// Who else can be accessing the memory of an atomic.
enum Sharing { ThisCore, AllCores };

// provides: atomic_load
template <Sharing, class T>
IRON_FUNCTION T atomic_load(const T* address) {
  T value;
  __atomic_load(address, &value, __ATOMIC_RELAXED);
  return value;
}

// provides: atomic_update
template <Sharing sharing, class T, class Update>
IRON_FUNCTION T atomic_update(T* address, Update update) {
  T old = atomic_load<sharing>(address);
  T updated = update(old);
  if constexpr (sharing == ThisCore) {
    *address = updated;
  } else {
    while (!__atomic_compare_exchange(address, &old, &updated, true, __ATOMIC_RELAXED,
                                      __ATOMIC_RELAXED))
      updated = update(old);
  }
  return old;
}

// provides: atomic_exchange
template <Sharing sharing, class T>
IRON_FUNCTION T atomic_exchange(T* address, T x) {
  return atomic_update<sharing>(address, [=](T) { return x; });
}

// provides: atomic_compare_exchange
template <Sharing, class T>
IRON_FUNCTION T atomic_compare_exchange(T* address, T expected, T desired) {
  __atomic_compare_exchange(address, &expected, &desired, false, __ATOMIC_RELAXED,
                            __ATOMIC_RELAXED);
  return expected;
}

// provides: atomic_add
template <Sharing sharing, class T>
IRON_FUNCTION T atomic_add(T* address, T x) {
  if constexpr (__is_same(T, f32) || __is_same(T, double))
    return atomic_update<sharing>(address, [=](T old) { return old + x; });
  else if constexpr (sharing == AllCores)
    return __atomic_fetch_add(address, x, __ATOMIC_RELAXED);
  else
    return atomic_update<sharing>(address, [=](T old) { return T(u64(old) + u64(x)); });
}

// provides: atomic_add_f16
template <Sharing sharing>
IRON_FUNCTION f16 atomic_add_f16(f16* address, f16 x) {
  return atomic_update<sharing>(
      address, [=](f16 old) { return f32_to_f16(f16_to_f32(old) + f16_to_f32(x)); });
}

// provides: atomic_add_bf16
template <Sharing sharing>
IRON_FUNCTION bf16 atomic_add_bf16(bf16* address, bf16 x) {
  return atomic_update<sharing>(
      address, [=](bf16 old) { return f32_to_bf16(bf16_to_f32(old) + bf16_to_f32(x)); });
}

// provides: atomic_min
template <Sharing sharing, class T>
IRON_FUNCTION T atomic_min(T* address, T x) {
  return atomic_update<sharing>(address, [=](T old) { return min(old, x); });
}

// provides: atomic_max
template <Sharing sharing, class T>
IRON_FUNCTION T atomic_max(T* address, T x) {
  return atomic_update<sharing>(address, [=](T old) { return max(old, x); });
}

// provides: atomic_and
template <Sharing sharing, class T>
IRON_FUNCTION T atomic_and(T* address, T x) {
  return atomic_update<sharing>(address, [=](T old) { return old & x; });
}

// provides: atomic_or
template <Sharing sharing, class T>
IRON_FUNCTION T atomic_or(T* address, T x) {
  return atomic_update<sharing>(address, [=](T old) { return old | x; });
}

// provides: atomic_xor
template <Sharing sharing, class T>
IRON_FUNCTION T atomic_xor(T* address, T x) {
  return atomic_update<sharing>(address, [=](T old) { return old ^ x; });
}

// provides: atomic_and_u8 atomic_or_u8
template <Sharing sharing>
IRON_FUNCTION u8 atomic_and_u8(u8* address, u8 x) {
  return atomic_and<sharing>(address, x);
}
template <Sharing sharing>
IRON_FUNCTION u8 atomic_or_u8(u8* address, u8 x) {
  return atomic_or<sharing>(address, x);
}

// provides: fail_assertion
void fail_assertion(u32* failure, u32 assertion, u32 x, u32 y, u32 z) {
  if (atomic_compare_exchange<AllCores>(failure, 0u, assertion) == 0)
    failure[1] = x, failure[2] = y, failure[3] = z;
}
