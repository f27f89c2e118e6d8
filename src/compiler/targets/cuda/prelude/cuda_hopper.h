// Hopper's TMA, transaction barriers and warpgroup products.

// provides: TensorMaps
template <int Count>
struct alignas(128) TensorMaps {
  u8 maps[Count][128];
  u32 usable;

  IRON_FUNCTION u64 find(int k) const { return usable >> k & 1 ? u64(maps[k]) : 0; }

  // Else the first copy through each would wait for it, the last store among them.
  IRON_FUNCTION void prefetch() const {
    if (threadIdx.x >= 32) return;
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      if (usable >> k & 1) asm volatile("prefetch.tensormap [%0];" ::"l"(u64(maps[k])));
    }
  }
};

// provides: end_basic_block
// ptxas moves nothing across a loop, and cannot foresee that this one runs once.
IRON_FUNCTION void end_basic_block() {
  u32 clock;
  asm volatile("{ .reg .pred p; L: mov.u32 %0, %%clock_hi; setp.lt.s32 p, %0, 0; @p bra.uni L; }"
               : "=r"(clock)::"memory");
}

// provides: renew
// ptxas takes the registers of a `wgmma`'s left operand to be free afterwards, even if the loop's
// next round reads them again. So such words are computed anew, with a zero that it cannot foresee:
// the top bit of a 64-bit count of cycles.
IRON_FUNCTION void renew(u32 (&words)[4]) {
  u32 clock;
  asm volatile("mov.u32 %0, %%clock_hi;" : "=r"(clock));
#pragma unroll
  for (u32& word : words) word ^= clock >> 31;
}

// provides: pin wgmma_begin wgmma_commit wgmma_wait
// Keeps the compiler from moving work on a register past the instructions on either side.
IRON_FUNCTION void pin(u32& x) { asm volatile("" : "+r"(x)::"memory"); }
IRON_FUNCTION void pin(i32& x) { asm volatile("" : "+r"(x)::"memory"); }
IRON_FUNCTION void pin(f32& x) { asm volatile("" : "+f"(x)::"memory"); }
template <class T, int N>
IRON_FUNCTION void pin(T (&array)[N]) {
#pragma unroll
  for (T& x : array) pin(x);
}

IRON_FUNCTION void wgmma_begin() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
IRON_FUNCTION void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int Pending>
IRON_FUNCTION void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// provides: settle
// Makes what follows wait for a value, by an effect that is harmless if it ever happens. ptxas
// would otherwise move a wgmma_wait up, ahead of the work that was to hide it.
template <class... Values>
IRON_FUNCTION void settle(Values... values) {
  asm volatile("{ .reg .pred odd; setp.eq.u32 odd, %0, 0x7FC0DEAD; @odd nanosleep.u32 0; }" ::"r"(
                   (bit_cast<u32>(values) ^ ...))
               : "memory");
}

// provides: take_registers give_up_registers
template <int Count>
IRON_FUNCTION void take_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}
template <int Count>
IRON_FUNCTION void give_up_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}

// provides: proxy_fence
IRON_FUNCTION void proxy_fence() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// provides: global_proxy_fence
IRON_FUNCTION void global_proxy_fence() { asm volatile("fence.proxy.async.global;" ::: "memory"); }

// provides: producer_barrier
IRON_FUNCTION void producer_barrier() { asm volatile("bar.sync 2, 128;" ::: "memory"); }

// provides: launch_barrier
IRON_FUNCTION void launch_barrier() { asm volatile("bar.sync 0;" ::: "memory"); }

// provides: cluster_barrier
// It orders only the barriers' initialisation. A release would wait for every store to memory.
IRON_FUNCTION void cluster_barrier() {
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}

// provides: mbarrier_init_fence
IRON_FUNCTION void mbarrier_init_fence() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

// provides: mbarrier_init
IRON_FUNCTION void mbarrier_init(const u64* barriers, u32 index, u32 arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(barriers, index)),
               "r"(arrivals)
               : "memory");
}

// provides: mbarrier_arrive
IRON_FUNCTION void mbarrier_arrive(const u64* barriers, u32 index) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(barriers, index))
               : "memory");
}

// provides: mbarrier_arrive_remote
IRON_FUNCTION void mbarrier_arrive_remote(const u64* barriers, u32 index, u32 rank) {
  asm volatile(
      "{ .reg .u32 remote; mapa.shared::cluster.u32 remote, %0, %1; "
      "mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(shared_address(barriers, index)),
      "r"(rank)
      : "memory");
}

// provides: mbarrier_expect
IRON_FUNCTION void mbarrier_expect(const u64* barriers, u32 index, u32 bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(
                   shared_address(barriers, index)),
               "r"(bytes)
               : "memory");
}

// provides: mbarrier_wait
IRON_FUNCTION void mbarrier_wait(const u64* barriers, u32 index, u32 parity) {
  asm volatile(
      "{ .reg .pred over; again: mbarrier.try_wait.parity.shared::cta.b64 over, [%0], %1; "
      "@!over bra again; }" ::"r"(shared_address(barriers, index)),
      "r"(parity)
      : "memory");
}

// provides: async_arrive
IRON_FUNCTION void async_arrive(const u64* barriers, u32 index) {
  asm volatile(
      "cp.async.mbarrier.arrive.shared::cta.b64 [%0];" ::"r"(shared_address(barriers, index))
      : "memory");
}

// provides: elect
// ptxas knows that this picks one lane, and then issues a copy with no loop over the lanes.
IRON_FUNCTION void elect(bool& is_elected) {
  u32 elected;
  asm volatile("{ .reg .pred one; elect.sync _|one, 0xffffffff; selp.u32 %0, 1, 0, one; }"
               : "=r"(elected));
  is_elected = elected != 0;
}

// provides: tma_load
// The instruction has all the operands, and its text picks from them. A load with no hint is not
// the same as one with `evict_normal`, which is far slower when many groups want one tile.
#define IRON_TMA_LOAD(options, operands)                                                    \
  asm volatile(                                                                             \
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes" options \
      " [%0], [%1, {%2, %3, %4}], [%5]" operands ";" ::"r"(to),                             \
      "l"(map), "r"(x), "r"(y), "r"(z), "r"(full), "h"(u16(3)), "l"(policy)                 \
      : "memory")

template <bool IsPaired, bool IsStreaming, class T>
IRON_FUNCTION void tma_load(const T*, u64 map, u32 x, u32 y, u32 z, T* shared, u32 place,
                            const u64* barriers, u32 index) {
  const u32 to = shared_address(shared, place), full = shared_address(barriers, index);
  u64 policy = 0;
  if constexpr (IsStreaming) {
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
    if constexpr (IsPaired) IRON_TMA_LOAD(".multicast::cluster.L2::cache_hint", ", %6, %7");
    if constexpr (!IsPaired) IRON_TMA_LOAD(".L2::cache_hint", ", %7");
  } else {
    if constexpr (IsPaired) IRON_TMA_LOAD(".multicast::cluster", ", %6");
    if constexpr (!IsPaired) IRON_TMA_LOAD("", "");
  }
}

// provides: tma_store
IRON_FUNCTION void tma_store(void*, u64 map, u32 x, u32 y, u32 z, const u32* shared, u32 place) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];" ::"l"(map),
      "r"(x), "r"(y), "r"(z), "r"(shared_address(shared, place))
      : "memory");
}

// provides: tma_add
IRON_FUNCTION void tma_add(void*, u64 map, u32 x, u32 y, u32 z, const u32* shared, u32 place) {
  asm volatile(
      "cp.reduce.async.bulk.tensor.3d.global.shared::cta.add.bulk_group [%0, {%1, %2, %3}], [%4];" ::
          "l"(map),
      "r"(x), "r"(y), "r"(z), "r"(shared_address(shared, place))
      : "memory");
}

// provides: tma_commit
IRON_FUNCTION void tma_commit() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

// provides: tma_wait_reads
template <int Pending>
IRON_FUNCTION void tma_wait_reads() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

// provides: tma_wait_writes
template <int Pending>
IRON_FUNCTION void tma_wait_writes() {
  asm volatile("cp.async.bulk.wait_group %0;" ::"n"(Pending) : "memory");
}

// provides: store_matrices
// Stores four 8 x 8 blocks of pairs. Each eight lanes point to the rows of one.
template <bool Transposes, class T>
IRON_FUNCTION void store_matrices(T* array, u32 index, u32 a, u32 b, u32 c, u32 d) {
  const u32 row = shared_address(array, index);
  if constexpr (Transposes) {
    asm volatile(
        "stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row), "r"(a),
        "r"(b), "r"(c), "r"(d)
        : "memory");
  } else {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row),
                 "r"(a), "r"(b), "r"(c), "r"(d)
                 : "memory");
  }
}

// provides: IRON_VECTOR_ADD
#define IRON_VECTOR_ADD(dtype, options, type)                                                   \
  template <class... Values>                                                                    \
  IRON_FUNCTION void vector_add_##dtype(dtype* tensor, u64 index, Values... words) {            \
    const u32 w[4] = {words...};                                                                \
    const dtype* to = tensor + index;                                                           \
    if constexpr (sizeof...(words) == 1)                                                        \
      asm volatile("red.global.add" options type " [%0], %1;" ::"l"(to), "r"(w[0]) : "memory"); \
    if constexpr (sizeof...(words) == 2)                                                        \
      asm volatile("red.global.add" options ".v2" type " [%0], {%1, %2};" ::"l"(to), "r"(w[0]), \
                   "r"(w[1])                                                                    \
                   : "memory");                                                                 \
    if constexpr (sizeof...(words) == 4)                                                        \
      asm volatile("red.global.add" options ".v4" type " [%0], {%1, %2, %3, %4};" ::"l"(to),    \
                   "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3])                                   \
                   : "memory");                                                                 \
  }

// provides: vector_add_f32
IRON_VECTOR_ADD(f32, "", ".f32")

// provides: vector_add_f16
IRON_VECTOR_ADD(f16, ".noftz", ".f16x2")

// provides: vector_add_bf16
IRON_VECTOR_ADD(bf16, ".noftz", ".bf16x2")
