// What tiles need on every NVIDIA GPU.

// provides: Run load_aligned store_aligned
template <class T, int N>
struct alignas(N * sizeof(T)) Run {
  T element[N];
};

template <int Bytes>
struct Words {
  using Type = uint4;
};
template <>
struct Words<8> {
  using Type = uint2;
};
template <>
struct Words<4> {
  using Type = u32;
};
template <>
struct Words<2> {
  using Type = u16;
};

template <int N, class T>
IRON_FUNCTION Run<T, N> load_aligned(const T* first) {
  return bit_cast<Run<T, N>>(*(const typename Words<N * sizeof(T)>::Type*)first);
}

template <class T, class... Values>
IRON_FUNCTION void store_aligned(T* first, Values... values) {
  using Word = typename Words<sizeof...(values) * sizeof(T)>::Type;
  *(Word*)first = bit_cast<Word>(Run<T, sizeof...(values)>{{T(values)...}});
}

// provides: group_barrier
// Waits for the author's threads, and not for their producer.
template <int Threads>
IRON_FUNCTION void group_barrier() {
  asm volatile("bar.sync 1, %0;" ::"n"(Threads) : "memory");
}

// provides: shared_address
IRON_FUNCTION u32 shared_address(const void* pointer) {
  return u32(__cvta_generic_to_shared(pointer));
}

// provides: pack_pair
IRON_FUNCTION void pack_pair(u32& pair, u16 low, u16 high) { pair = low | u32(high) << 16; }

// provides: round_pair_to_f16
IRON_FUNCTION void round_pair_to_f16(u32& pair, f32 low, f32 high) {
  asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
}

// provides: round_pair_to_bf16
IRON_FUNCTION void round_pair_to_bf16(u32& pair, f32 low, f32 high) {
  asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
}

// provides: staged_index
// Where an element of a tile lies in shared memory. See passes/tiles/staging.h.
template <class T, int Rows, int Panel>
IRON_FUNCTION u32 staged_index(u32 row, u32 column) {
  constexpr u32 chunk = 16 / sizeof(T);
  constexpr u32 chunks = Panel / chunk;
  return column / Panel * (Rows * Panel) + row * Panel +
         (column % Panel ^ row / (8 / chunks) % chunks * chunk);
}

// provides: copy_tile
template <int Bytes>
IRON_FUNCTION void copy_async(u32 to, const void* from) {
  if constexpr (Bytes == 16)
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
  else
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(to), "l"(from), "n"(Bytes)
                 : "memory");
}

// Starts one thread's part of copying a tile from a view of any alignment, 16 bytes at a time.
template <int Rows, int Columns, int Panel, int Threads, class T>
IRON_FUNCTION void copy_tile(T* tile, const T* view, u32 rows, u32 columns, u32 stride, u32 row,
                             u32 column, u32 thread) {
  constexpr u32 chunk = 16 / sizeof(T);
#pragma unroll 1
  for (u32 i = thread * chunk; i < Rows * Columns; i += Threads * chunk) {
    const u32 r = row + i / Columns, c = column + i % Columns;
    T* to = tile + staged_index<T, Rows, Panel>(i / Columns, i % Columns);
    const T* from = view + u64(r) * stride + i32(c);
    const bool is_whole = r < rows && c < columns && chunk <= columns - c;
    if (is_whole && u64(from) % 16 == 0) {
      copy_async<16>(shared_address(to), from);
    } else if (is_whole && u64(from) % 4 == 0) {
#pragma unroll
      for (u32 k = 0; k < 16; k += 4) copy_async<4>(shared_address(to) + k, (const u8*)from + k);
    } else {
      Run<T, chunk> run;
#pragma unroll
      for (u32 k = 0; k < chunk; ++k) run.element[k] = r < rows && c + k < columns ? from[k] : T(0);
      *(uint4*)to = bit_cast<uint4>(run);
    }
  }
}

// provides: prefetch_tile
IRON_FUNCTION void copy_or_clear(u32 to, const void* from, u32 is_inside) {
  asm volatile(
      "{ .reg .pred outside; setp.eq.u32 outside, %2, 0; "
      "cp.async.cg.shared.global [%0], [%1], 16, outside; }" ::"r"(to),
      "l"(from), "r"(is_inside)
      : "memory");
}

// Does as `copy_tile` does. Where each 16 bytes are aligned, and either inside the view or outside
// it, they take one instruction.
template <int Rows, int Columns, int Panel, int Threads, class T>
IRON_FUNCTION void prefetch_tile(const T* tensor, u64 offset, u32 rows, u32 columns, u32 stride,
                                 u32 row, u32 column, T* slots, u32 start) {
  constexpr u32 chunk = 16 / sizeof(T);
  const T* view = tensor + offset;
  const u32 edge = columns - column < Columns ? columns : 0;
  if ((u32(u64(view) / sizeof(T)) | stride | column | edge) % chunk != 0) {
    return copy_tile<Rows, Columns, Panel, Threads>(slots + start, view, rows, columns, stride, row,
                                                    column, threadIdx.x);
  }
  constexpr u32 across = Panel / chunk, down = Threads / across;
  const u32 r = threadIdx.x / across, c = threadIdx.x % across * chunk;
  const T* from = view + i32(row + r) * i64(stride) + i32(column + c);
#pragma unroll
  for (u32 i = 0; i < Rows; i += down, from += u64(down) * stride) {
    if (i + down > Rows && r + i >= Rows) break;
    const u32 to = shared_address(slots) +
                   (start + staged_index<T, Rows, Panel>(r + i % 8, c)) * u32(sizeof(T));
#pragma unroll
    for (u32 j = 0; j < Columns; j += Panel) {
      copy_or_clear(to + (i / 8 * 8 * Panel + j * Rows) * u32(sizeof(T)), from + j,
                    row + r + i < rows && column + c + j < columns);
    }
  }
}

// provides: commit_copies await_copies
IRON_FUNCTION void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits for all but the latest batches that this thread has committed.
template <int Pending>
IRON_FUNCTION void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

// provides: load_matrices
// Loads four matrices of 8 rows by 16 bytes. Each lane gives the index of one row.
template <bool Transposes, class T>
IRON_FUNCTION void load_matrices(u32& a, u32& b, u32& c, u32& d, const T* array, u32 index) {
  const u32 row = shared_address(array) + index * u32(sizeof(T));
  if constexpr (Transposes) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                 : "r"(row)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                 : "r"(row)
                 : "memory");
  }
}

// provides: IRON_MMA
// d = a * b + c, given this lane's words of each matrix.
#define IRON_MMA(type, shape)                                                               \
  IRON_FUNCTION void mma_##type(f32& d0, f32& d1, f32& d2, f32& d3, u32 a0, u32 a1, u32 a2, \
                                u32 a3, u32 b0, u32 b1, f32 c0, f32 c1, f32 c2, f32 c3) {   \
    asm volatile("mma.sync.aligned." #shape ".row.col.f32." #type "." #type                 \
                 ".f32 "                                                                    \
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%10, %11, %12, %13};"      \
                 : "=f"(d0), "=f"(d1), "=f"(d2), "=f"(d3)                                   \
                 : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1), "f"(c0), "f"(c1),  \
                   "f"(c2), "f"(c3));                                                       \
  }

// provides: mma_f16
IRON_MMA(f16, m16n8k16)

// provides: mma_bf16
IRON_MMA(bf16, m16n8k16)

// provides: mma_tf32
IRON_MMA(tf32, m16n8k8)
