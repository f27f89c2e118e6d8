// Vectors rank the blocks of a row, and only the best blocks are looked at element by element.
#include "sort/heap_select.h"

#include "sort/block_ranks.h"
#include "sort_keys.h"

namespace iron::kernels {
namespace {

constexpr unsigned least_block = 16;
constexpr unsigned most_block = 256;

// Keeps the least keys that it is offered, with the greatest of them on top.
class KeyHeap {
 public:
  /// It starts full of `bound`, which `size` lesser keys must displace
  KeyHeap(const Array<u64>& slots, const Value<u32>& first, const Value<u32>& size,
          const Value<u64>& bound)
      : slots_(slots), first_(first), size_(size), top_(bound) {
    for (const auto i : range(0, size)) store(at(i), bound);
  }

  Element<u64> at(const Value<u32>& i) const { return slots_[first_ + i]; }
  const Value<u64>& top() const { return top_; }

  void offer(const Value<u64>& key) {
    IRON_IF(key < top_) {
      replace_top(key);
    }
  }

  Value<u64> pop() {
    const Value<u64> greatest = top_;
    size_ -= 1;
    replace_top(load(at(size_)));
    return greatest;
  }

 private:
  void replace_top(const Value<u64>& key) {
    Value<u32> hole;
    IRON_WHILE ((2 * hole) + 1 < size_) {
      const auto left = (2 * hole) + 1;
      const auto left_key = load(at(left));
      const auto right_key = load(at(min(left + 1, size_ - 1)));
      const auto greater = max(left_key, right_key);
      IRON_IF(greater <= key) {
        IRON_BREAK;
      }
      store(at(hole), greater);
      hole = left + cast<u32>(right_key > left_key);
    }
    store(at(hole), key);
    top_ = load(at(0));
  }

  Array<u64> slots_;
  Value<u32> first_;
  Value<u32> size_;
  Value<u64> top_;
};

}  // namespace

// A group is one thread, and has two heaps. With a `block` of 0 there are no ranks.
IRON_KERNEL(select_by_heap, Tensor<T> x, Tensor<u32> ranks, Tensor<u64> heaps, Tensor<T> values,
            Tensor<u32> indices, Scalar<u32> n, Scalar<u32> k, Scalar<u32> block,
            Scalar<boolean> descending) {
  const auto row = group_id();
  const auto blocks = select(block == 0, 0, n / block);
  const auto kept_blocks = min(blocks, k);
  KeyHeap best_blocks(heaps, 2 * row * k, kept_blocks, past_the_end<u64>);
  for (const auto i : range(0, blocks))
    best_blocks.offer(key_from(load(ranks[(row * blocks) + i]), i));

  // Each of those blocks has a key below the end of the worst one.
  const Value<u64> worst = best_blocks.top();
  const auto bound = key_from(cast<u32>(worst >> 32), (index_in(worst) + 1) * block);
  KeyHeap best(heaps, ((2 * row) + 1) * k, k, select(block == 0, past_the_end<u64>, bound));
  for (const auto i : range(0, kept_blocks + 1)) {
    const auto is_block = i < kept_blocks;
    const auto first = block * index_in(load(best_blocks.at(i), is_block, cast<u64>(blocks)));
    for (const auto column : range(first, select(is_block, first + block, n)))
      best.offer(key_of(cast<f32>(load(x[(row * n) + column])), column, descending));
  }
  for (const auto i : range(0, k)) {
    const auto column = index_in(best.pop());
    store(indices[((row + 1) * k) - 1 - i], column);
    store(values[((row + 1) * k) - 1 - i], load(x[(row * n) + column]));
  }
}

bool selects_by_heap(const DeviceInfo& device, std::size_t n, std::size_t k) {
  return is_cpu(device) && 4 * k <= n;
}

void add_heap_select(Plan& plan, std::size_t k, bool descending) {
  const DType dt = plan.operand("x").dtype;
  const std::size_t n = plan.operand("x").shape[-1];
  const std::size_t rows = plan.operand("x").shape.volume() / n;
  // One thread looks at n / block ranks, and then at k blocks, whose elements each cost more.
  std::size_t block = least_block;
  while (block < most_block && 16 * k * block * block <= n) block *= 4;
  if (n / block < 2 * k) block = 0;
  if (block != 0) {
    add_block_ranks(plan, {.block = block, .blocks_in_tile = 32, .threads = simd_size}, descending);
  } else {
    plan.scratch("ranks", 1, u32);
  }
  plan.scratch("heaps", 2 * rows * k, u64);
  plan.launch(select_by_heap::kernel_ir_for(dt), Grid::groups(rows, 1),
              {"x", "ranks", "heaps", "values", "indices", n, k, block, descending});
}

}  // namespace iron::kernels
