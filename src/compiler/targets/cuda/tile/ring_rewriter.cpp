#include "compiler/targets/cuda/tile/ring_rewriter.h"

#include <algorithm>

#include "compiler/tile/memory/words.h"

namespace iron::passes::tiles {

using namespace ir;

RingRewriter::RingRewriter(const Function& function, const Machine& machine)
    : Rewriter(function),
      machine_(machine),
      prefetchable_(function, machine),
      products_(function, machine) {}

void RingRewriter::plan_copy(const Op& load, const CopyTeam& team) {
  for (const Op* table : prefetchable_.tables_of(load)) tables_[table][team];
}

// Returns one element of a row or a column.
ValueId RingRewriter::element(ValueId line, const Position& position, Known& known) {
  if (!source().is_tile(line)) return mapped(line);
  if (known.contains(line)) return known[line];
  const Op& op = *prefetchable_.definition(line);
  if (form_of(op.code) == Form::tile_load)
    return pick(tables_.at(&op).at(position.team), position.place).id();
  if (op.code == Opcode::tile_index)
    return source().shape(line).elements() == 1 ? constant(u32, 0) : position.row.id();
  Values operands;
  for (const ValueId operand : op.operands) operands.push_back(element(operand, position, known));
  return known[line] =
             is_elementwise(op.code) ? apply(op.code, operands, source().dtype(line)) : operands[0];
}

ValueId RingRewriter::load_element(const Op& table, const Position& position) {
  Known known;
  const auto operand = [&](std::size_t place) {
    return Integer(*this, element(table.operands[place], position, known));
  };
  const Shape shape = source().shape(table.result());
  const Integer zero = number(*this, 0);
  const Integer own = shape.elements() == 1 ? zero : position.row;
  const Integer column = (shape.columns > 1 ? own : zero).to(i32);
  const auto load_if = [&](Integer is_wanted, Integer index) {
    const ValueId other = operand(table.operands.size() - 1).id();
    return if_else((is_wanted & (own < shape.elements())).id(),
                   [&] { return Values{load(mapped(table.array()), index.id())}; },
                   [&] { return Values{other}; })[0];
  };
  if (table.code == Opcode::gather) return load_if(operand(2), operand(1));
  if (table.code == Opcode::gather_rows) {
    const Values found{operand(1).id(), operand(2).id(), operand(3).id()};
    const RowSpan row = RowSpan::of(*this, found[0], found[1], found[2]);
    return load_if(row.holds(column), row.index(column));
  }
  const Rows rows = rows_of_view(*this, Window(mapped(table.operands)), shape,
                                 [&](Integer /*place*/) { return shape.rows > 1 ? own : zero; });
  const RowSpan row = rows.at(0);
  return load_if(row.holds(column), row.start + (column.to(u64) * rows.column_stride.to(u64)));
}

void RingRewriter::load_table(const Op& op, Integer thread) {
  if (!tables_.contains(&op)) return;
  for (auto& [team, elements] : tables_[&op]) {
    elements.clear();
    for (unsigned place = 0; place < team.own_rows; ++place)
      elements.push_back(
          load_element(op, {team, thread.like(place), team.row(thread, thread.like(place))}));
  }
}

void RingRewriter::copy_to_slot(const Prefetch& prefetch, const Op& load, const CopyTeam& team,
                                Integer thread, const Staged& slot) {
  const Shape shape = prefetch.staging.shape();
  if (load.code == Opcode::tile_load) {
    const auto rows_of = [&](const CopyTeam& own, Integer number) {
      return rows_of_view(
          *this, Window(mapped(load.operands)), shape,
          [own, number](Integer place) { return own.row(number, place); }, load.attributes);
    };
    return start_copy(prefetch, team, thread, rows_of, slot);
  }
  const auto span = [&](Integer place) {
    Known known;
    const auto operand = [&](std::size_t k) {
      return element(load.operands[k], {team, place, team.row(thread, place)}, known);
    };
    const Values found{operand(1), operand(2), operand(3)};
    return RowSpan::of(*this, found[0], found[1], found[2]);
  };
  const Rows rows = rows_of_spans(*this, mapped(load.array()), team.own_rows, shape.columns, span,
                                  load.attributes);
  start_copy(
      prefetch, team, thread,
      [&](const CopyTeam& /*same*/, Integer /*thread*/) { return Rows(rows); }, slot);
}

// Returns each row's skew, first column and end. These are the same sums as one thread's, on
// columns.
Values RingRewriter::padded_operands(const Op& load) {
  const Shape shape = source().shape(load.result());
  const Values operands = mapped(load.operands);
  const Integer base = skew_of(operands[0], number(*this, 0));
  const auto operands_for = [&](Integer start, Integer first, Integer end) {
    const unsigned chunk = chunk_of(dtype(operands[0]));
    const Integer skew =
        load.attributes.alignment == chunk ? base.like(0) : (base + start.to(u32)) % chunk;
    return Values{skew.id(), first.id(), end.id()};
  };
  if (load.code == Opcode::gather_rows)
    return operands_for({*this, operands[1]}, {*this, operands[2]}, {*this, operands[3]});
  const Integer rows =
      shape.rows == 1 ? number(*this, 0)
                      : Integer(*this, make_tile(Opcode::tile_index, {}, u32, {shape.rows, 1}));
  const RowSpan span =
      rows_of_view(
          *this, Window(operands), shape, [&](Integer /*place*/) { return rows; }, load.attributes)
          .at(0);
  return operands_for(span.start, span.first, span.is_inside.choose(span.end, span.end.like(0)));
}

ValueId RingRewriter::read_from_slot(const Prefetch& prefetch, const Op& load, const Staged& slot) {
  Values operands{slot.array, slot.start.id()};
  const auto read_as = [&](Opcode code) {
    return make_tile(code, operands, slot.staging.dtype(), slot.staging.shape());
  };
  if (prefetch.feeds_dots)
    bind(load.result(), in_slots_[load.result()] = read_as(Opcode::tile_read));
  if (!prefetch.is_swizzled) {
    std::ranges::copy(padded_operands(load), std::back_inserter(operands));
    operands.push_back(mapped(load.operands.back()));
  }
  if (prefetch.feeds_registers)
    bind(load.result(),
         read_as(prefetch.is_swizzled ? Opcode::tile_unstage : Opcode::unstage_rows));
  return prefetch.feeds_dots ? in_slots_[load.result()] : mapped(load.result());
}

void RingRewriter::rewrite(const Op& op) {
  if (op.code != Opcode::dot) return copy(op);
  Values operands = mapped(op.operands);
  for (std::size_t side = 0; side < 2; ++side) {
    const Products::Source operand = products_.source_of(op.operands[side]);
    if (!in_slots_.contains(operand.tile)) continue;
    const ValueId tile = in_slots_[operand.tile];
    operands[side] = operand.is_transposed ? transpose(*this, tile) : tile;
  }
  bind(op.result(), make_tile(op.code, operands, source().dtype(op.result()),
                              source().shape(op.result()), op.attributes));
}

}  // namespace iron::passes::tiles
