#include "compiler/ir/verify.h"

#include <algorithm>

#include "compiler/ir/shapes/combiner.h"
#include "compiler/ir/shapes/index_map.h"
#include "compiler/ir/tiles.h"
#include "support/errors.h"

namespace iron::ir {
namespace {

class Verifier {
 public:
  Verifier(const Function& function, std::string_view author)
      : function_(&function), author_(author), states_(function.values.size()) {}

  void run() {
    for (ValueId value = 0; value < states_.size(); ++value) {
      if (function_->is_parameter(value) || function_->is_constant(value)) define(value);
    }
    check_block(function_->body);
  }

 private:
  enum class State : std::uint8_t { undefined, visible, out_of_scope };
  using Span = std::span<const ValueId>;

  void expect(bool holds, std::string_view rule) const {
    if (holds) return;
    const SourceLine line = op_ != nullptr ? op_->line : function_->line;
    const std::string_view what = op_ != nullptr ? info(op_->code).name : "the top level";
    if (author_.empty()) throw error_at(line, "{} breaks a rule: {}", what, rule);
    throw internal_error("after {}, {} breaks a rule at {} ({}): {}", author_, function_->name,
                         to_string(line), what, rule);
  }

  void define(ValueId value) {
    expect(value < states_.size() && states_[value] == State::undefined, "a value is defined once");
    states_[value] = State::visible;
    visible_.push_back(value);
  }

  void use(Span values) const {
    for (const ValueId value : values) {
      expect(value < states_.size() && states_[value] == State::visible,
             "a value is used only after its definition, and within its block");
    }
  }

  void check_block(const Block& block) {
    const Op* owner = op_;
    const std::size_t outer = visible_.size();
    for (const ValueId argument : block.arguments) define(argument);
    for (const Op& op : block.ops) {
      op_ = &op;
      use(op.operands);
      loop_depth_ += is_loop(op.code) ? 1 : 0;
      for (const Block& inner : op.blocks) check_block(inner);
      loop_depth_ -= is_loop(op.code) ? 1 : 0;
      for (const ValueId result : op.results) define(result);
      check_types(op);
    }
    op_ = owner;
    use(block.yields);
    for (; visible_.size() > outer; visible_.pop_back())
      states_[visible_.back()] = State::out_of_scope;
  }

  bool all_are(Span values, DType dtype) const {
    return std::ranges::all_of(values, [&](ValueId v) {
      return function_->dtype(v) == dtype && function_->space(v) == Space::none;
    });
  }

  bool match(Span a, Span b) const {
    return std::ranges::equal(a, b, [&](ValueId x, ValueId y) {
      return function_->space(x) == Space::none && function_->type(x) == function_->type(y);
    });
  }

  void expect_counts(const Op& op, std::size_t operands, std::size_t results) const {
    expect(op.operands.size() == operands, "it has the operands that its form gives");
    expect(op.results.size() == results, "it has the results that its form gives");
  }

  // Checks values that share one dtype of the op's class, and returns it.
  DType common_dtype(const Op& op, Span values) const {
    const DType dtype = function_->dtype(values.front());
    expect(all_are(values, dtype), "its operands have one dtype");
    expect(belongs_to(dtype, info(op.code).dtypes), "its operands have a dtype that it takes");
    return dtype;
  }

  void expect_result(const Op& op, DType dtype) const {
    expect(all_are(op.results, dtype), "its result has the dtype that its form gives");
  }

  void check_access(const Op& op) const {
    const Form form = form_of(op.code);
    const std::size_t values = form == Form::store
                                   ? std::max<std::size_t>(op.operands.size(), 3) - 2
                                   : info(op.code).operands;
    const std::size_t results =
        form == Form::load ? std::max<std::size_t>(op.results.size(), 1) : 1;
    expect_counts(op, 2 + values, form == Form::store ? 0 : results);
    const Type array = function_->type(op.array());
    const Type index = function_->type(op.index());
    expect(array.space != Space::none, "it accesses an array");
    expect(index.space == Space::none && is_integer(index.dtype) && size_of(index.dtype) >= 4,
           "its index is a 32 or 64-bit integer");
    expect(belongs_to(array.dtype, info(op.code).dtypes), "its array has a dtype that it takes");
    if (op.code == Opcode::atomic_exchange || op.code == Opcode::atomic_compare_exchange)
      expect(size_of(array.dtype) > 1, "it exchanges 16 bits or more");
    const DType moved = form == Form::address || op.attributes.in_words ? u32 : array.dtype;
    expect(all_are(op.stored(), moved), "it writes the array's dtype");
    expect_result(op, moved);
  }

  void check_structure(const Op& op) const {
    expect(op.blocks.size() == (op.code == Opcode::if_else ? 2 : 1), "it has its blocks");
    const std::size_t controls = info(op.code).operands;
    expect(op.operands.size() == controls + (is_loop(op.code) ? op.results.size() : 0),
           "it has the operands that its form gives");
    if (controls > 0) common_dtype(op, Span(op.operands).first(controls));
    if (!is_loop(op.code)) {
      for (const Block& block : op.blocks) {
        expect(block.arguments.empty() && match(block.yields, op.results), "it yields its results");
      }
      return;
    }
    const Block& body = op.blocks.front();
    const bool counts = op.code == Opcode::for_range;
    expect(body.arguments.size() == op.results.size() + (counts ? 1 : 0) &&
               body.yields.size() == op.results.size() + (counts ? 0 : 1),
           "its block has the arguments and yields that its form gives");
    expect(match(op.initials(), op.results) && match(op.carried(), op.results) &&
               match(op.updates(), op.results),
           "a carried value keeps its dtype");
    expect(counts ? match(Span(body.arguments).first(1), Span(op.operands).first(1))
                  : all_are(Span(body.yields).last(1), boolean),
           "its counter or condition has the right dtype");
  }

  void check_computation(const Op& op) const {
    expect_counts(op, info(op.code).operands, 1);
    const Span operands = op.operands;
    if (op.code == Opcode::select) {
      expect(all_are(operands.first(1), boolean), "its condition is a boolean");
      expect_result(op, common_dtype(op, operands.last(2)));
    } else if (op.code == Opcode::simd_shuffle) {
      expect(all_are(operands.last(1), u32), "its lane is a u32");
      expect_result(op, common_dtype(op, operands.first(1)));
    } else if (form_of(op.code) == Form::position) {
      expect(op.attributes.axis < 3, "its axis is 0, 1 or 2");
      expect_result(op, u32);
    } else if (form_of(op.code) == Form::conversion) {
      const DType from = common_dtype(op, operands);
      expect(op.code == Opcode::cast || bits_of(from) == bits_of(function_->dtype(op.result())),
             "it keeps the size");
    } else {
      const DType dtype = common_dtype(op, operands);
      if (op.code == Opcode::simd_ballot) return expect_result(op, u32);
      expect_result(op, form_of(op.code) == Form::comparison ? boolean : dtype);
    }
  }

  void expect_broadcast(Span values, Shape whole) const {
    for (const ValueId value : values)
      expect(function_->shape(value).broadcasts_to(whole), "its operands broadcast to its shape");
  }

  void check_combination(const Op& op) const {
    const std::size_t count = std::max<std::size_t>(op.results.size(), 1);
    expect_counts(op, 2 * count, count);
    const Shape whole = function_->shape(op.operands[0]);
    const Shape shape = function_->shape(op.result());
    for (std::size_t k = 0; k < count; ++k) {
      common_dtype(op, Values{op.operands[k], op.operands[count + k], op.results[k]});
      expect(function_->shape(op.operands[k]) == whole && function_->shape(op.results[k]) == shape,
             "its tiles have one shape, and so do its results");
      expect_broadcast(Values{op.operands[count + k]}, {1, 1});
    }
    expect(op.code == Opcode::tile_scan ? shape == whole && op.attributes.axis < whole.rank()
                                        : whole.rows != 0 && shape.broadcasts_to(whole),
           "its results' shape follows from its tiles'");
  }

  void check_tile(const Op& op) const {
    if (has_combiner(op.code)) return check_combination(op);
    if (op.code == Opcode::rearrange) {
      expect(op.results.size() == 1 && has_valid_map(*function_, op), "its map suits its tiles");
      return expect_result(op, function_->dtype(op.operands[0]));
    }
    const std::size_t least = info(op.code).operands;
    expect_counts(op, op.code == Opcode::dot ? std::max(op.operands.size(), least) : least, 1);
    if (op.code == Opcode::combiner_input) return;
    const Shape shape = function_->shape(op.result());
    if (op.code == Opcode::tile_index) {
      expect(shape.rows == 1 || shape.columns == 1, "it is one row or one column");
      return expect_result(op, u32);
    }
    const Span operands = op.operands;
    const Shape first = function_->shape(operands[0]);
    if (op.code == Opcode::dot) {
      const DType left = function_->dtype(operands[0]);
      const DType right = function_->dtype(operands[1]);
      expect(size_of(left) == 1 ? size_of(right) == 1 && is_float(left) == is_float(right)
                                : is_float(left) && left == right,
             "it multiplies floats of one dtype, or two fp8, or two bytes");
      expect(product_sides(first, function_->shape(operands[1])) == shape.sides() &&
                 match(operands.subspan(2, 1), op.results),
             "its shapes suit a matrix product");
      return expect_result(op, is_float(left) ? widened(left) : i32);
    }
    expect_result(op, common_dtype(op, operands));
    if (op.code == Opcode::broadcast) return expect_broadcast(operands, shape);
    if (reduces_tile(op.code)) return expect_broadcast(op.results, first);
    expect(shape == first.transposed(), "it swaps rows and columns");
  }

  void check_tile_access(const Op& op) const {
    const bool loads = form_of(op.code) == Form::tile_load;
    const bool updates = op.code == Opcode::tile_atomic || op.code == Opcode::scatter_atomic;
    expect_counts(op, info(op.code).operands, loads || updates ? 1 : 0);
    const Type array = function_->type(op.array());
    expect(array.space == Space::device || array.space == Space::shared, "the group has its array");
    expect_result(op, array.dtype);
    Span rest = Span(op.operands).subspan(1);
    if (has_window(op.code)) {
      expect(all_are(rest.first(1), u64) && all_are(rest.subspan(1, Window::operands - 2), u32),
             "its view has the dtypes that Window gives");
      rest = rest.subspan(Window::operands - 1);
      expect(all_are(rest.first(1), array.dtype), "it moves the array's dtype");
    }
    if (op.code == Opcode::scatter_rows) {
      expect_broadcast(rest, function_->shape(rest.back()));
      rest = rest.last(1);
    }
    if (op.code == Opcode::tile_write) rest = rest.last(1);
    const ValueId tile = loads ? op.result() : rest.front();
    expect(function_->is_tile(tile), "it moves a tile");
    if (loads || rest.size() > 1) expect_broadcast(rest, function_->shape(tile));
  }

  void check_types(const Op& op) const {
    const Form form = form_of(op.code);
    expect(op.blocks.empty() || form == Form::structure, "it holds no block");
    if (is_elementwise(op.code) && op.results.size() == 1)
      expect_broadcast(op.operands, function_->shape(op.result()));
    switch (form) {
      case Form::machine: return expect_counts(op, info(op.code).operands, 1);
      case Form::intrinsic:
        return expect(info(op.code).operands == 0 || op.operands.size() == info(op.code).operands,
                      "it has the operands that its form gives");
      case Form::tile: return check_tile(op);
      case Form::tile_load:
      case Form::tile_store: return check_tile_access(op);
      case Form::address:
      case Form::load:
      case Form::store:
      case Form::atomic: return check_access(op);
      case Form::structure: return check_structure(op);
      case Form::alloc:
        expect_counts(op, 0, 1);
        return expect(op.attributes.length > 0 && function_->space(op.result()) >= Space::shared,
                      "it makes a shared or local array of some length");
      case Form::jump:
        expect(op.code == Opcode::return_thread || loop_depth_ > 0, "it is inside a loop");
        [[fallthrough]];
      case Form::barrier:
      case Form::effect:
        if (op.code == Opcode::print) return expect_counts(op, op.operands.size(), 0);
        expect_counts(op, info(op.code).operands, 0);
        if (!op.operands.empty()) common_dtype(op, op.operands);
        return;
      default: return check_computation(op);
    }
  }

  const Function* function_;
  std::string_view author_;
  std::vector<State> states_;
  Values visible_;
  const Op* op_ = nullptr;
  int loop_depth_ = 0;
};

}  // namespace

void verify(const Function& function, std::string_view author) { Verifier(function, author).run(); }

void verify_input(const Function& function) { Verifier(function, {}).run(); }

}  // namespace iron::ir
