// Printing and assertions.
#include "compiler/triton/debug.h"

#include "compiler/ir/print_format.h"
#include "compiler/ir/shapes/rearrange.h"
#include "compiler/ir/traps.h"
#include "compiler/triton/pointers.h"
#include "compiler/triton/signs.h"
#include "support/errors.h"

namespace iron::triton {
namespace {

constexpr std::uint32_t printed_at_once = 256;  // So printing takes little shared memory.
constexpr std::size_t max_printed_rank = 28;    // CUDA's `printf` takes 32 values.

void print_line(Importer& in, const std::string& format, const Values& values) {
  Values operands;
  for (unsigned axis = 0; axis < 3; ++axis) operands.push_back(in.position(Opcode::group_id, axis));
  operands.insert(operands.end(), values.begin(), values.end());
  in.effect(Opcode::print, operands, "pid ({}, {}, {})" + format);
}

void in_first_thread(Importer& in, const std::function<void()>& body) {
  in.when(in.apply(Opcode::eq, in.position(Opcode::local_id), 0), body);
}

void print_element(Importer& in, const Sides& sides, ValueId place, const std::string& format,
                   ValueId element) {
  std::vector<std::string> fields(sides.size());
  Values values(sides.size() + 1, element);
  for (std::size_t axis = sides.size(); axis-- > 0;) {
    fields[axis] = formatted("{{:{}}}", std::to_string(sides[axis] - 1).size());
    values[axis] = in.apply(Opcode::rem, place, sides[axis]);
    place = in.apply(Opcode::div, place, sides[axis]);
  }
  print_line(in, formatted(" idx ({}){}", join(fields), format), values);
}

// Triton's lines, one for each element, but in order and with no repeats.
void print_elements(Importer& in, const Value& value, const std::string& format) {
  const auto number = [&](std::uint32_t n) { return in.constant(u32, n); };
  if (value.sides.empty())
    return in_first_thread(in, [&] { print_element(in, {}, number(0), format, value.id); });
  const ir::Shape shape = ir::Shape::of({shape_of(value.sides, in.line()).elements()});
  const ValueId elements = ir::reshape(in, in.whole(value), shape);
  const std::uint32_t count = std::min(printed_at_once, shape.elements());
  const ValueId buffer = in.alloc({in.dtype(elements), ir::Space::shared}, count);
  in.for_range(
      number(0), number(shape.elements()), number(count), {},
      [&](const Values& first) {
        const ValueId slots = in.apply(Opcode::sub, {ir::axis_indices(in, shape, 0), first[0]});
        in.effect(Opcode::scatter, {buffer, slots, elements, in.apply(Opcode::lt, slots, count)});
        in_first_thread(in, [&] {
          in.for_range(number(0), number(count), number(1), {},
                       [&](const Values& slot) {
                         print_element(in, value.sides, in.apply(Opcode::add, {first[0], slot[0]}),
                                       format, in.load(buffer, slot[0]));
                         return Values();
                       },
                       {.is_rolled = true});
        });
        return Values();
      },
      {.is_rolled = true});
}

void print_operand(Importer& in, const Operation& op, Value value, Sign sign,
                   const std::string& text) {
  if (value.sides.size() > max_printed_rank)
    throw op.error(formatted("takes tensors of up to {} axes", max_printed_rank));
  std::string field = is_float(in.dtype(value.id)) ? "{:f}" : "{}";
  if (value.pointer) {
    value = addresses_of(in, value);
    field = "0x{:x}";
  } else if (op.attribute("hex") == "true" && in.dtype(value.id) != boolean) {
    field = formatted("0x{{:0{}x}}", bit_width(in.dtype(value.id)) / 4);
    value.id = in.bit_cast(value.id, unsigned_dtype(in.dtype(value.id)));
  } else {
    value.id = read_as(in, value.id, sign);
  }
  value.id = in.cast(value.id, ir::widened(in.dtype(value.id)));
  print_elements(in, value, text + field);
}

void import_print(Importer& in, const Operation& op) {
  if (op.strings.empty()) throw op.error("lacks its text");
  const std::string text = ir::escape_braces(op.strings[0]);
  if (op.operands.empty()) in_first_thread(in, [&] { print_line(in, text, {}); });
  const std::vector<std::uint32_t> signs = op.naturals("isSigned");
  for (std::size_t k = 0; k < op.operands.size(); ++k) {
    const Sign sign = k < signs.size() && signs[k] != 0 ? Sign::is_signed : Sign::is_unsigned;
    const std::string place = op.operands.size() > 1 ? formatted("(operand {}) ", k) : "";
    print_operand(in, op, in.operand(op, k), sign, text + place);
  }
}

void import_assertion(Importer& in, const Operation& op) {
  fail_assertion_where(in, op, in.apply(Opcode::eq, in.number(op, 0).id, 0));
}

}  // namespace

void fail_assertion_where(Importer& in, const Operation& assertion, ValueId fails) {
  in.set_line(assertion.line);
  ir::trap_if(in, in.holds_anywhere(fails), assertion.strings.empty() ? "" : assertion.strings[0]);
}

Rules debug_rules() { return {{"tt.print", import_print}, {"tt.assert", import_assertion}}; }

}  // namespace iron::triton
