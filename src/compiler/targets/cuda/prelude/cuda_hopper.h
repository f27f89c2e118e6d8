// Hopper's TMA, transaction barriers and warpgroup products.

// provides: TensorMaps
template <int Count>
struct alignas(128) TensorMaps {
  u8 maps[Count][128];
  u32 usable;

  IRON_FUNCTION u64 find(int k) const { return usable >> k & 1 ? u64(maps[k]) : 0; }
};

// provides: publish_shared
// Orders this thread's ordinary accesses before those of the tensor cores and the copy engine.
IRON_FUNCTION void publish_shared() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// provides: descriptor_address
template <class T>
IRON_FUNCTION void descriptor_address(u32& field, const T* array, u32 index) {
  field = shared_address(array + index) % (1 << 18) / 16;
}

// provides: pin wgmma_begin wgmma_commit wgmma_wait
// Keeps the compiler from moving work on a register past the instructions on either side.
IRON_FUNCTION void pin(u32& x) { asm volatile("" : "+r"(x)::"memory"); }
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

// provides: open_ring start_streams end_streams await_tile release_tile await_phase
// A ring has a barrier for each slot that says it is full, and then one that says it is empty. A
// turn counts twice round the slots, since a barrier's phases alternate.
template <int Slots, int Warps>
IRON_FUNCTION void open_ring(u64* barriers, bool is_paired) {
  if (threadIdx.x >= 2 * Slots) return;
  const u32 arrivals = threadIdx.x < Slots ? 1 : is_paired ? 2 * Warps : Warps;
  asm volatile(
      "mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(barriers + threadIdx.x)),
      "r"(arrivals)
      : "memory");
}

IRON_FUNCTION void cluster_barrier() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

template <int Cluster>
IRON_FUNCTION void start_streams() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  publish_shared();
  Cluster > 1 ? cluster_barrier() : __syncthreads();
}

// Shared memory must outlast the copy engine's reads of it, and a partner's signals to it.
template <int Cluster>
IRON_FUNCTION void end_streams() {
  asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
  if (Cluster > 1) cluster_barrier();
}

IRON_FUNCTION void await_phase(const u64* barrier, u32 parity) {
  asm volatile(
      "{ .reg .pred over; again: mbarrier.try_wait.parity.shared::cta.b64 over, [%0], %1; "
      "@!over bra again; }" ::"r"(shared_address(barrier)),
      "r"(parity)
      : "memory");
}

IRON_FUNCTION void arrive(const u64* barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(barrier))
               : "memory");
}

template <int Slots>
IRON_FUNCTION void await_tile(const u64* barriers, u32 turn) {
  await_phase(barriers + turn % Slots, turn / Slots);
}

// Paired groups fill each other's slots, so each tells both producers.
template <int Slots>
IRON_FUNCTION void release_tile(const u64* barriers, u32 turn, bool is_paired) {
  const u64* empty = barriers + Slots + turn % Slots;
  const u32 lane = threadIdx.x % 32;
  __syncwarp();
  if (is_paired && lane < 2) {
    asm volatile(
        "{ .reg .u32 remote; mapa.shared::cluster.u32 remote, %0, %1; "
        "mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(shared_address(empty)),
        "r"(lane)
        : "memory");
  }
  if (!is_paired && lane == 0) arrive(empty);
}

// provides: is_elected
// ptxas knows that this picks one lane, and then issues a copy with no loop over the lanes.
IRON_FUNCTION bool is_elected() {
  u32 elected;
  asm volatile("{ .reg .pred one; elect.sync _|one, 0xffffffff; selp.u32 %0, 1, 0, one; }"
               : "=r"(elected));
  return elected != 0;
}

// provides: suits_copy_engine
// The map's third axis counts 16 bytes, with a signed coordinate.
template <class T>
IRON_FUNCTION bool suits_copy_engine(u64 map, u64 offset, u32 column) {
  constexpr u32 chunk = 16 / sizeof(T);
  return map != 0 && (offset | column) % chunk == 0 && offset / chunk < (1u << 31);
}

// provides: bulk_load
IRON_FUNCTION void copy_box(const void* to, u64 map, u32 x, u32 y, u32 z, const u64* full,
                            bool to_both) {
  if (to_both) {
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
        ".multicast::cluster [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(shared_address(to)),
        "l"(map), "r"(x), "r"(y), "r"(z), "r"(shared_address(full)), "h"(u16(3))
        : "memory");
  } else {
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(shared_address(to)),
        "l"(map), "r"(x), "r"(y), "r"(z), "r"(shared_address(full))
        : "memory");
  }
}

// Fills a ring's next slot. One warp of the producer owns the ring and alone watches its barriers,
// since the others could fall a whole phase behind. They help only with a view that the copy engine
// cannot take.
template <int Slots, int Rows, int Columns, int BoxRows, int Panel, class T>
IRON_FUNCTION void bulk_load(const T* tensor, u64 offset, u32 rows, u32 columns, u32 stride,
                             u32 row, u32 column, u64 map, T* tiles, const u64* barriers, u32 turn,
                             bool is_paired, bool is_owner) {
  const u64* full = barriers + turn % Slots;
  T* tile = tiles + turn % Slots * (Rows * Columns);
  if (is_owner) await_phase(full + Slots, turn / Slots ^ 1);

  if (!suits_copy_engine<T>(map, offset, column)) {
    asm volatile("bar.sync 2, 128;" ::: "memory");
    copy_tile<Rows, Columns, Panel, 128>(tile, tensor + offset, rows, columns, stride, row, column,
                                         threadIdx.x % 128);
    asm volatile("cp.async.wait_all;" ::: "memory");
    publish_shared();
    __syncwarp();
    asm volatile("bar.sync 2, 128;" ::: "memory");
    if (is_owner && is_elected()) arrive(full);
  } else if (is_owner && is_elected()) {
    asm volatile(
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(full)),
        "n"(Rows * Columns * int(sizeof(T)))
        : "memory");
    constexpr u32 down = Rows / BoxRows;
#pragma unroll
    for (u32 box = 0; box < Columns / Panel * down; ++box) {
      if (is_paired && box % 2 != blockIdx.x % 2) continue;
      copy_box(tile + box * (BoxRows * Panel), map, column + box / down * Panel,
               row + box % down * BoxRows, u32(offset / (16 / sizeof(T))), full, is_paired);
    }
  }
}

// provides: store_matrices
// Stores four 8 x 8 blocks of pairs. Each eight lanes point to the rows of one.
template <class T>
IRON_FUNCTION void store_matrices(T* array, u32 index, u32 a, u32 b, u32 c, u32 d) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                   shared_address(array + index)),
               "r"(a), "r"(b), "r"(c), "r"(d)
               : "memory");
}

// provides: await_stores bulk_store
// Waits until the copy engine has read all but this warp's latest pieces. An election among the
// same lanes always picks the same one, so that lane has issued them all.
template <int Pending>
IRON_FUNCTION void await_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
  __syncwarp();
}

template <int Rows, int Panel, class T>
IRON_FUNCTION void bulk_store(T* tensor, u64 offset, u32 rows, u32 columns, u32 stride, u32 row,
                              u32 column, u64 map, const T* slots, u32 start) {
  publish_shared();
  __syncwarp();
  // The engine stores from no negative place, and is not trusted with part of 16 bytes.
  if (!suits_copy_engine<T>(map, offset, column | columns) || i32(row | column) < 0) {
#pragma unroll 1
    for (u32 i = threadIdx.x % 32; i < Rows * Panel; i += 32) {
      const u32 r = row + i / Panel, c = column + i % Panel;
      if (r < rows && c < columns)
        tensor[offset + u64(r) * stride + c] =
            slots[start + staged_index<T, Rows, Panel>(i / Panel, i % Panel)];
    }
  } else if (is_elected()) {
    asm volatile(
        "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];" ::"l"(
            map),
        "r"(column), "r"(row), "r"(u32(offset / (16 / sizeof(T)))),
        "r"(shared_address(slots + start))
        : "memory");
  }
  asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}
