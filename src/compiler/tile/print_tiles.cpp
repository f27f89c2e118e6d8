#include "compiler/tile/print_tiles.h"

#include "compiler/ir/print_format.h"
#include "compiler/ir/rewriter.h"
#include "compiler/ir/shapes/rearrange.h"
#include "compiler/ir/tiles.h"
#include "support/text.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

// The array holds only this many lines at a time, so that printing changes no kernel's limits much.
constexpr std::uint32_t buffered_lines = 16;
constexpr std::size_t line_elements = 16;
constexpr std::size_t max_printf_arguments = 32;  // CUDA's.

class TilePrinter : public Rewriter {
 public:
  using Rewriter::Rewriter;

 protected:
  void rewrite(const Op& op) override {
    if (!prints_tile(source(), op)) return copy(op);
    const auto found =
        std::ranges::find_if(op.operands, [&](ValueId value) { return source().is_tile(value); });
    const Shape shape = source().shape(*found);
    const auto width = static_cast<std::uint32_t>(
        std::min(line_elements, max_printf_arguments - op.operands.size() - (max_rank - 1)));
    const ValueId values =
        cast(reshape(*this, mapped(*found), shape.flat()), widened(source().dtype(*found)));
    const Listing listing{
        &op,
        static_cast<std::size_t>(found - op.operands.begin()),
        shape,
        width,
        (shape.columns + width - 1) / width,
        alloc({dtype(values), Space::shared}, std::uint64_t{buffered_lines} * width)};
    const ValueId rows = make_tile(Opcode::tile_index, {}, u32, {shape.rows, 1});
    const ValueId slots =
        apply(Opcode::add, {apply(Opcode::mul, rows, std::uint64_t{listing.lines_per_row} * width),
                            make_tile(Opcode::tile_index, {}, u32, {1, shape.columns})});
    const ValueId lines = constant(u32, std::uint64_t{shape.rows} * listing.lines_per_row);
    for_range(constant(u32, 0), lines, constant(u32, buffered_lines), {}, [&](const Values& first) {
      const ValueId places = apply(Opcode::sub, {slots, apply(Opcode::mul, first[0], width)});
      effect(Opcode::scatter, {listing.buffer, places, values,
                               apply(Opcode::lt, places, std::uint64_t{buffered_lines} * width)});
      print_lines(listing, first[0],
                  apply(Opcode::min, {apply(Opcode::add, first[0], buffered_lines), lines}));
      return Values();
    });
  }

 private:
  struct Listing {
    const Op* print;
    std::size_t operand;
    Shape shape;
    std::uint32_t width;
    std::uint32_t lines_per_row;
    ValueId buffer;
  };

  Values place_of(Shape shape, ValueId row, ValueId column) {
    const Sides sides = shape.sides();
    Values place(sides.size(), column);
    for (std::size_t axis = sides.size() - 1; axis-- > 0;) {
      place[axis] = apply(Opcode::rem, row, sides[axis]);
      row = apply(Opcode::div, row, sides[axis]);
    }
    return place;
  }

  void print_lines(const Listing& listing, ValueId first, ValueId end) {
    const std::uint32_t last_width =
        listing.shape.columns - ((listing.lines_per_row - 1) * listing.width);
    const Body each_line = [&](const Values& line) {
      const ValueId start = apply(Opcode::mul, apply(Opcode::sub, {line[0], first}), listing.width);
      const ValueId part = apply(Opcode::rem, line[0], listing.lines_per_row);
      const Values place =
          place_of(listing.shape, apply(Opcode::div, line[0], listing.lines_per_row),
                   apply(Opcode::mul, part, listing.width));
      const auto print_first = [&](std::uint32_t count) {
        return print_line(listing, place, start, count);
      };
      if (listing.lines_per_row == 1 || last_width == listing.width) return print_first(last_width);
      return if_else(
          apply(Opcode::eq, part, listing.lines_per_row - 1),
          [&] { return print_first(last_width); }, [&] { return print_first(listing.width); });
    };
    when(apply(Opcode::eq, position(Opcode::local_id), 0),
         [&] { for_range(first, end, constant(u32, 1), {}, each_line); });
  }

  Values print_line(const Listing& listing, const Values& place, ValueId start,
                    std::uint32_t count) {
    const Op& op = *listing.print;
    const std::vector<std::string> pieces = PrintFormat(op.text, op.line, false).pieces;
    std::string format;
    Values operands;
    for (std::size_t k = 0; k < pieces.size(); ++k) {
      format += escape_braces(pieces[k]);
      if (k == listing.operand) {
        format += formatted("[{}]", join(std::vector<std::string>(place.size(), "{}")));
        std::ranges::copy(place, std::back_inserter(operands));
        for (std::uint32_t i = 0; i < count; ++i) {
          format += " {}";
          operands.push_back(load(listing.buffer, apply(Opcode::add, start, i)));
        }
      } else if (k < op.operands.size()) {
        format += "{}";
        operands.push_back(mapped(op.operands[k]));
      }
    }
    effect(Opcode::print, operands, format);
    return {};
  }
};

}  // namespace

bool prints_tile(const Function& function, const Op& op) {
  return op.code == Opcode::print && works_on_tiles(function, op);
}

Function expand_tile_prints(const Function& function) { return TilePrinter(function).run(); }

}  // namespace iron::passes::tiles
