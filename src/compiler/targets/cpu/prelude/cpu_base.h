// What all emitted CPU code starts with, for GCC and clang. It includes no header: <immintrin.h>
// alone would take longer to parse than a kernel takes to compile.

// Compile with -ffp-contract=off -fno-math-errno -fno-strict-aliasing. With glibc's libmvec, add
// -DIRON_LIBMVEC.

#define IRON_FUNCTION __attribute__((always_inline)) inline

namespace {

struct Size3 {
  u32 x, y, z;
};

// Steps through a run of groups, without a division for each.
struct Groups {
  Size3 grid_size, count, id;
  u64 remaining;

  Groups(const u32* sizes, u64 first, u64 end)
      : grid_size{sizes[0], sizes[1], sizes[2]},
        count{sizes[3], sizes[4], sizes[5]},
        id{u32(first % count.x), u32(first / count.x % count.y), u32(first / count.x / count.y)},
        remaining(end - first) {}

  void advance() {
    --remaining;
    if (++id.x != count.x) return;
    id.x = 0;
    if (++id.y == count.y) id.y = 0, ++id.z;
  }
};

// provides: bit_cast
template <class To, class From>
IRON_FUNCTION To bit_cast(From from) {
  return __builtin_bit_cast(To, from);
}
