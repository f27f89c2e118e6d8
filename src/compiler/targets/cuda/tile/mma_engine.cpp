// A `dot` by `mma.sync`: a warp multiplies 16 rows by 8 columns, 32 bytes deep.
#include <algorithm>

#include "compiler/tile/operand_lines.h"
#include "compiler/tile/warp_block.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

// Four lanes share a row, with two columns each. A square takes two instructions.
constexpr WarpBlock block{16, {0, 0, 1, 2, 4}, {2, 4}};

bool accepts(const Product& product) {
  return product.machine.is_cuda() &&
         (size_of(product.dtype) < 4 || (product.dtype == f32 && product.allows_tf32)) &&
         block.fits(product);
}

// Gives a thread its four words of 16 lines of an operand, for one step in depth. Each is part of a
// quarter: 8 lines by half a step. Those of a left operand go down the lines first, and those of a
// right one along the depth.
class Quarters {
 public:
  Quarters(const Thread& thread, const Product& product, const LeftOperand& left,
           const Staged& right, const Layout& sums)
      : thread_(thread),
        step_(32 / static_cast<unsigned>(size_of(product.dtype))),
        held_(std::get_if<Fragment>(&left)),
        right_(Lines::of_right(right)),
        rows_(sums.rows) {
    if (held_ == nullptr) left_ = Lines::of_left(std::get<Staged>(left));
    // `ldmatrix` cannot transpose f32, nor match the order in which a thread holds them.
    loads_matrices_ = product.dtype != f32 ||
                      (left_ && left_->depth_is_consecutive() && right_.depth_is_consecutive());
    auto weights = sums.columns.weights;
    std::copy_n(block.down.begin(), lane_bits, weights.begin());
    columns_ = Spread::covering(product.shape.columns, weights);
  }

  unsigned step() const { return step_; }

  Values of_left(std::size_t square, unsigned depth) const {
    if (left_) return read(*left_, rows_, square, depth, true);
    Values words;
    for (std::size_t quarter = 0; quarter < 4; ++quarter) {
      const std::size_t row = (2 * square) + (quarter % 2);
      const std::size_t column = (depth / 4) + (quarter / 2 * (step_ / 8));
      words.push_back(word_at(*thread_.builder, *held_, row, column));
    }
    return words;
  }

  Values of_right(std::size_t square, unsigned depth) const {
    return read(right_, columns_, square, depth, false);
  }

 private:
  ValueId word_of(ValueId value) const { return thread_.builder->bit_cast(value, u32); }

  Values read(const Lines& operand, const Spread& lines, std::size_t square, unsigned depth,
              bool is_left) const {
    const Spread own{lines.weights, {lines.offsets[2 * square], lines.offsets[(2 * square) + 1]}};
    if (loads_matrices_) return load_matrices(operand, own, depth, is_left);
    // The order of the depth does not matter while both operands have the same. Here a thread takes
    // two neighbours, as it has them in a product's result.
    const auto at = operand.read(thread_, own, thread_.number % 4 * 2, depth, 2);
    return {word_of(at[0][0]), word_of(is_left ? at[0][1] : at[1][0]),
            word_of(is_left ? at[1][0] : at[0][1]), word_of(at[1][1])};
  }

  // Each eight lanes name the rows in memory of one quarter.
  Values load_matrices(const Lines& operand, const Spread& lines, unsigned depth,
                       bool is_left) const {
    const Integer lane = thread_.number % simd_size;
    Integer line = lines.first(thread_.number - lane) + ((is_left ? lane / 8 % 2 : lane / 16) * 8);
    Integer deep = (is_left ? lane / 16 : lane / 8 % 2) * (step_ / 2);
    Integer& row = operand.depth_is_consecutive() ? line : deep;
    row = row + (lane % 8);
    return thread_.builder->instruction(
        Opcode::load_matrices,
        {operand.array(), operand.index(line, lines.offsets[0], deep, depth).id()},
        {.transposes_left = !operand.depth_is_consecutive()}, 4);
  }

  Thread thread_;
  unsigned step_;
  const Fragment* held_;
  std::optional<Lines> left_;
  Lines right_;
  Spread rows_;
  Spread columns_;  // Of the right operand, whose lanes go across as the left one's go down.
  bool loads_matrices_ = true;
};

void multiply(const Thread& thread, const Product& product, const LeftOperand& left,
              const Staged& right, Fragment& sum) {
  const Quarters quarters(thread, product, left, right, sum.layout);
  const Attributes dtypes{.left_dtype = product.dtype, .right_dtype = product.right_dtype};
  const std::size_t width = sum.layout.columns.size();
  const auto add_product = [&](Values operands, std::span<const ValueId> b, std::size_t first) {
    const std::array places{first, first + 1, first + width, first + width + 1};
    operands.insert(operands.end(), b.begin(), b.end());
    Builder& builder = *thread.builder;
    for (const std::size_t place : places)
      operands.push_back(product.is_promoted() ? builder.constant(f32, 0) : sum.values[place]);
    const Values sums = builder.instruction(Opcode::mma, operands, dtypes, places.size(),
                                            builder.dtype(sum.values[0]));
    for (std::size_t i = 0; i < places.size(); ++i) {
      ValueId& own = sum.values[places.at(i)];
      own = product.is_promoted() ? builder.apply(Opcode::add, {own, sums[i]}) : sums[i];
    }
  };

  for (unsigned depth = 0; depth < product.depth; depth += quarters.step()) {
    std::vector<Values> a(sum.layout.rows.size() / 2);
    for (std::size_t down = 0; down < a.size(); ++down) a[down] = quarters.of_left(down, depth);
    for (std::size_t across = 0; across < width / 4; ++across) {
      const Values b = quarters.of_right(across, depth);
      for (std::size_t down = 0; down < a.size(); ++down) {
        const std::size_t first = (2 * down * width) + (4 * across);
        add_product(a[down], std::span(b).first(2), first);
        add_product(a[down], std::span(b).last(2), first + 2);
      }
    }
  }
}

}  // namespace

const Engine mma_engine{
    accepts, [](const Product& product) { return block.result_layout(product); },
    [](const Product& product) {
      return size_of(product.dtype) == 1 ? std::nullopt : block.left_layout(product);
    },
    multiply};

}  // namespace iron::passes::tiles
