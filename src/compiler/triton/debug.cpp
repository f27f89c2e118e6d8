// Printing and assertions.
#include "compiler/ir/traps.h"
#include "compiler/triton/signs.h"
#include "support/errors.h"

namespace iron::triton {
namespace {

void print_once(Importer& in, const std::string& text, std::optional<ValueId> value) {
  Values operands;
  for (unsigned axis = 0; axis < 3; ++axis) operands.push_back(in.position(Opcode::group_id, axis));
  if (value) operands.push_back(*value);
  const auto print = [&] {
    in.effect(Opcode::print, operands,
              formatted("pid ({{}}, {{}}, {{}}){}{}",
                        replace_all(replace_all(text, "{", "{{"), "}", "}}"), value ? "{}" : ""));
  };
  if (value && in.target().is_tile(*value)) return print();
  in.when(in.apply(Opcode::eq, in.position(Opcode::local_id), 0), print);
}

void import_print(Importer& in, const Operation& op) {
  if (op.strings.empty()) throw op.error("lacks its text");
  if (op.attribute("hex") == "true") throw op.error("is not supported in hexadecimal");
  if (op.operands.empty()) print_once(in, op.strings[0], {});
  const std::vector<std::uint32_t> signs = op.naturals("isSigned");
  for (std::size_t k = 0; k < op.operands.size(); ++k) {
    const Sign sign = k < signs.size() && signs[k] != 0 ? Sign::is_signed : Sign::is_unsigned;
    const std::string place = op.operands.size() > 1 ? formatted("(operand {}) ", k) : "";
    print_once(in, op.strings[0] + place, read_as(in, in.whole(in.number(op, k)), sign));
  }
}

void import_assertion(Importer& in, const Operation& op) {
  ValueId holds = in.cast(in.number(op, 0).id, u32);
  if (in.target().is_tile(holds)) holds = in.make_tile(Opcode::tile_min, {holds}, u32, {});
  ir::trap_if(in, in.apply(Opcode::eq, holds, 0), op.strings.empty() ? "" : op.strings[0]);
}

}  // namespace

Rules debug_rules() { return {{"tt.print", import_print}, {"tt.assert", import_assertion}}; }

}  // namespace iron::triton
