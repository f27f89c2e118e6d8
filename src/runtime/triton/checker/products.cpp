// `dot`.
#include <bit>
#include <cstring>

#include "compiler/ir/tiles.h"
#include "runtime/cuda_sim/steps.h"
#include "runtime/triton/checker/launch.h"
#include "support/numbers.h"

namespace iron::device::triton_checker {
namespace {

struct ProductSizes {
  std::uint32_t rows;
  std::uint32_t depth;
  std::uint32_t columns;
};

template <class T>
std::vector<T> decoded(const Tile& tile, std::uint32_t count, DType dtype, Word kept) {
  std::vector<T> values(count);
  const Word* words = tile.words();
  const auto decode_with = [&](const auto& decode) {
    if (tile.count == 1)
      return void(std::ranges::fill(values, static_cast<T>(decode(*words & kept))));
    // A loop of a known length gets vectors.
    T* next = values.data();
    for (const Word* end = words + count; words != end; words += simd_size, next += simd_size) {
      for (unsigned k = 0; k < simd_size; ++k) next[k] = static_cast<T>(decode(words[k] & kept));
    }
  };
  if (size_of(dtype) < 4) {
    const float* patterns = cuda_sim::values_by_pattern(dtype);
    decode_with([&](Word word) { return patterns[word]; });
  } else if (dtype == f32) {
    decode_with([](Word word) { return std::bit_cast<float>(static_cast<std::uint32_t>(word)); });
  } else {
    decode_with([&](Word word) { return to_double(dtype, word); });
  }
  return values;
}

// Each sum takes its terms in order, so the width of the vectors changes no result.
template <class T, std::size_t Bytes>
[[gnu::always_inline]] inline void add_products(const T* a, const T* b, T* c, ProductSizes sizes) {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from an alias in a template.
  typedef T Vector __attribute__((vector_size(Bytes), aligned(sizeof(T)), may_alias));
  constexpr std::size_t width = Bytes / sizeof(T);
  constexpr std::size_t block_rows = 4;
  static_assert(ir::dot_granule % (2 * width) == 0);
  const std::size_t depth = sizes.depth;
  const std::size_t columns = sizes.columns;
  for (std::size_t column = 0; column < columns; column += 2 * width) {
    for (std::size_t row = 0; row < sizes.rows; row += block_rows) {
      Vector sums[2 * block_rows] = {};  // NOLINT(modernize-avoid-c-arrays): as above.
      for (std::size_t k = 0; k < depth; ++k) {
        const auto* right = reinterpret_cast<const Vector*>(b + (k * columns) + column);
#pragma GCC unroll 8
        for (std::size_t i = 0; i < 2 * block_rows; ++i)
          sums[i] += a[((row + (i / 2)) * depth) + k] * right[i % 2];
      }
#pragma GCC unroll 8
      for (std::size_t i = 0; i < 2 * block_rows; ++i)
        reinterpret_cast<Vector*>(c + ((row + (i / 2)) * columns) + column)[i % 2] += sums[i];
    }
  }
}

#ifdef __x86_64__
template <class T>
[[gnu::target("avx")]] void add_with_avx(const T* a, const T* b, T* c, ProductSizes sizes) {
  add_products<T, 32>(a, b, c, sizes);
}
#endif

template <class T>
void multiply_matrices(const T* a, const T* b, T* c, ProductSizes sizes) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx") != 0) return add_with_avx(a, b, c, sizes);
#endif
  add_products<T, 16>(a, b, c, sizes);
}

class Product {
 public:
  Product(const Program& program, const Step& step)
      : function_(&program.launch->code().function()),
        op_(step.op),
        left_(program.operand(step, 0)),
        right_(program.operand(step, 1)),
        addend_(program.operand(step, 2)),
        count_(step.count),
        sizes_{count_ / batches() / shape(1).columns, shape(0).columns, shape(1).columns} {}

  template <class T>
  void compute(Tile& result) const {
    const std::vector<T> a = factor<T>(*left_, 0);
    const std::vector<T> b = factor<T>(*right_, 1);
    const DType dtype = function_->dtype(op_->result());
    std::vector<T> c = decoded<T>(*addend_, count_, dtype, all_ones(dtype));
    const auto [rows, depth, columns] = sizes_;
    for (std::size_t batch = 0; batch < batches(); ++batch) {
      multiply_matrices(&a[batch * rows * depth], &b[batch * depth * columns],
                        &c[batch * rows * columns], sizes_);
    }
    std::ranges::transform(c, result.words(), [&](T sum) -> Word {
      if constexpr (std::is_same_v<T, float>) {
        return std::bit_cast<std::uint32_t>(sum);
      } else {
        return dtype == f64 ? std::bit_cast<Word>(sum)
                            : static_cast<std::uint32_t>(static_cast<std::int64_t>(sum));
      }
    });
  }

  // An undefined element spoils its row of the left, or its column of the right, and no more.
  void spread_origins(Tile& result) const {
    if (left_->origins.empty() && right_->origins.empty() && addend_->origins.empty()) return;
    const auto [rows, depth, columns] = sizes_;
    std::vector<Origin> of_rows(std::size_t{batches()} * rows);
    std::vector<Origin> of_columns(std::size_t{batches()} * columns);
    for (std::uint32_t k = 0; k < shape(0).elements(); ++k) {
      if (left_->origin(k) != 0) of_rows[k / depth] = left_->origin(k);
    }
    for (std::uint32_t k = 0; k < shape(1).elements(); ++k) {
      if (right_->origin(k) != 0)
        of_columns[(k / columns / depth * columns) + (k % columns)] = right_->origin(k);
    }
    for (std::uint32_t row = 0, k = 0; row < of_rows.size(); ++row) {
      const Origin* of_column = &of_columns[std::size_t{row / rows} * columns];
      for (const Origin own : std::span(of_column, columns)) {
        result.set_origin(k, std::max({of_rows[row], own, addend_->origin(k)}));
        ++k;
      }
    }
  }

 private:
  ir::Shape shape(std::size_t operand) const { return function_->shape(op_->operands[operand]); }

  // Triton does not broadcast them.
  std::uint32_t batches() const { return shape(1).rows / shape(0).columns; }

  // tf32 ignores the low 13 bits.
  template <class T>
  std::vector<T> factor(const Tile& tile, std::size_t operand) const {
    const DType dtype = function_->dtype(op_->operands[operand]);
    const Word ignored = dtype == f32 && op_->attributes.allows_tf32 ? 0x1FFF : 0;
    return decoded<T>(tile, shape(operand).elements(), dtype, all_ones(dtype) & ~ignored);
  }

  const ir::Function* function_;
  const ir::Op* op_;
  Held left_;
  Held right_;
  Held addend_;
  std::uint32_t count_;
  ProductSizes sizes_;
};

}  // namespace

// Doubles hold sums of products of bytes exactly.
void multiply_tiles(Program& program, const Step& step) {
  const Product product(program, step);
  Held result = program.pool->make(step.count);
  if (program.launch->code().function().dtype(step.op->result()) == f32) {
    product.compute<float>(*result);
  } else {
    product.compute<double>(*result);
  }
  product.spread_origins(*result);
  program.define(step, std::move(result));
}

}  // namespace iron::device::triton_checker
