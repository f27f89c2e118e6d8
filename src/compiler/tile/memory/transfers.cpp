#include "compiler/tile/memory/transfers.h"

#include "compiler/ir/walk.h"
#include "compiler/tile/memory/access.h"
#include "compiler/tile/memory/padded_rows.h"
#include "compiler/tile/memory/saved_sums.h"
#include "compiler/tile/memory/words.h"
#include "compiler/tile/slice.h"
#include "support/text.h"

namespace iron::passes::tiles {

using namespace ir;

namespace {

// Misaligned rows are read in chunks that reach past the tile, where another group may be writing.
bool may_race_beside_tile(const Function& function, const Op& load) {
  if (!has_window(load.code) || !function.is_parameter(load.array()) ||
      load.attributes.alignment == chunk_of(function.dtype(load.array())))
    return false;
  return function.may_alias(load.array()) || any_op(function.body, [&](const Op& op) {
           return writes_memory(op.code) && op.array() == load.array();
         });
}

// Four lanes with a pair each, as after a `dot`, would write only part of a sector at a time.
// They first trade their elements, for a chunk each.
Spread in_whole_sectors(const Spread& columns, unsigned length, DType dtype) {
  const unsigned span = 4 * chunk_of(dtype);
  Weights weights = columns.weights;
  const auto divides_span = [&](unsigned weight) { return weight % span != 0; };
  if (weights[0] != 2 || weights[1] != 4 || length % span != 0 ||
      std::any_of(weights.begin() + 2, weights.end(), divides_span))
    return columns;
  weights[0] = span / 4;
  weights[1] = span / 2;
  return Spread::covering(length, weights);
}

}  // namespace

std::string name_of_access(const Function& function, const Op& access) {
  const std::string array = function.is_parameter(access.array())
                                ? function.parameters[access.array()].name
                                : "a shared array";
  if (access.code == Opcode::tile_load) return "load of " + array;
  if (access.code == Opcode::tile_store) return "store to " + array;
  if (access.code == Opcode::tile_atomic_add) return "atomic_add to " + array;
  return (access.results.empty() ? "scatter to " : "gather from ") + array;
}

Transfers::Transfers(const Function& source, Distribution& distribution, const Thread& thread)
    : source_(&source),
      definitions_(find_definitions(source)),
      distribution_(&distribution),
      thread_(thread),
      products_(source, thread.machine),
      tma_stores_(source, thread) {}

bool Transfers::takes(const Op& op) {
  using enum Opcode;
  const std::array own{tile_load,  tile_store,   tile_atomic_add, gather_rows, scatter_rows,
                       tile_write, tile_unstage, unstage_rows,    dot};
  return std::ranges::count(own, op.code) > 0 || form_of(op.code) == Form::intrinsic;
}

// Neighbouring lanes that go down a column would each touch another part of memory.
Layout Transfers::for_memory(ValueId tile, const Layout& own) const {
  const Shape shape = source_->shape(tile);
  return own.rows.weights[0] != 0 && shape.columns > 1
             ? Layout::coalesced(shape, source_->dtype(tile), thread_.machine.threads)
             : own;
}

Window Transfers::window_of(const Op& op) {
  Values mapped;
  for (const ValueId value : std::span(op.operands).first(Window::operands))
    mapped.push_back(distribution_->plain(value));
  return Window(mapped);
}

Rows Transfers::rows_of(const Op& op, Shape shape, const Layout& layout) {
  Builder& builder = *thread_.builder;
  if (has_window(op.code)) {
    const auto row = [&builder, first = layout.rows.first(thread_.number),
                      offsets = layout.rows.offsets](Integer place) {
      return first + offsets[builder.target().bits(place.id())];
    };
    return rows_of_view(builder, window_of(op), shape, row, op.attributes);
  }
  const auto column = [&](std::size_t place) {
    return distribution_->fetch(op.operands[place], layout).values;
  };
  const auto span = [&builder, starts = column(1), firsts = column(2),
                     ends = column(3)](Integer place) {
    return RowSpan::of(builder, pick(starts, place).id(), pick(firsts, place).id(),
                       pick(ends, place).id());
  };
  return rows_of_spans(builder, distribution_->plain(op.array()), layout.rows.size(), shape.columns,
                       span, op.attributes);
}

void Transfers::remark_on_width(const Op& op, const Rows& rows, const Layout& layout) const {
  if (!thread_.machine.is_cuda()) return;
  const unsigned bytes = access_bytes(thread_, rows, layout);
  std::string text = formatted("{}: {} bytes a thread", name_of_access(*source_, op), bytes);
  if (!rows.is_consecutive()) {
    text += ", since neither of the view's strides is the constant 1";
  } else if (bytes < chunk_bytes) {
    text += layout.columns.size() * bytes_of(source_->dtype(op.array())) == bytes
                ? ", which is all that it holds of a row"
                : ", in the layout that the tile is computed in";
  }
  thread_.builder->remark(text);
}

// Returns the place that a `tile_read` or a `tile_write` names.
Staged Transfers::staged(const Op& access, Shape shape, bool is_transposed) {
  return {distribution_->plain(access.array()),
          {*thread_.builder, distribution_->plain(access.index())},
          {shape, source_->dtype(access.array()), thread_.machine},
          is_transposed};
}

Staged Transfers::staged(const Products::Source& operand) {
  return staged(*operand.definition, source_->shape(operand.tile), operand.is_transposed);
}

Fragment Transfers::multiply(const Op& dot, const Layout& layout) {
  Product product = products_.describe(dot);
  for (const ValueId scale : std::span(dot.operands).subspan(3))
    product.scales.push_back(distribution_->fetch(scale, layout));
  const Engine& engine = engine_for(product);
  const Products::Source left = products_.source_of(dot.operands[0]);
  const auto held = left.is(Opcode::tile_read) ? std::nullopt : engine.left_layout(product);
  const LeftOperand operand =
      held ? LeftOperand(distribution_->fetch(dot.operands[0], *held)) : staged(left);
  Fragment sum{product.shape, layout, distribution_->fetch(dot.operands[2], layout).values};
  engine.multiply(thread_, product, operand, staged(products_.source_of(dot.operands[1])), sum);
  return sum;
}

Fragment Transfers::move_sums(const Op& op, const Layout& layout) {
  Fragment sums = distribution_->fetch(op.operands[2], layout);
  const auto plain = [&](std::size_t place) { return distribution_->plain(op.operands[place]); };
  const SavedSums saved(thread_, plain(0), {*thread_.builder, plain(1)}, sums);
  if (op.code == Opcode::save_sums) {
    saved.save();
    return sums;
  }
  return {sums.shape, layout, saved.add()};
}

Fragment Transfers::compute(const Op& op, const Layout& wanted) {
  const Shape shape = source_->shape(op.result());
  const auto fetch = [&](std::size_t place) {
    return distribution_->fetch(op.operands[place], wanted);
  };
  const auto other = [&] { return distribution_->plain(op.operands.back()); };
  switch (op.code) {
    case Opcode::dot: return multiply(op, wanted);
    case Opcode::wgmma_wait:
      return {shape, wanted, await_sums(*thread_.builder, fetch(0).values, op.attributes.pending)};
    case Opcode::add_saved_sums: return move_sums(op, wanted);
    case Opcode::tile_unstage: return read_staged(thread_, staged(op, shape), wanted);
    case Opcode::unstage_rows: {
      const Staged place = staged(op, shape);
      return read_padded(thread_, {place.array, place.start, fetch(2), fetch(3), fetch(4), other()},
                         shape, wanted);
    }
    default: break;
  }
  const Layout layout = for_memory(op.result(), wanted);
  Rows rows = rows_of(op, shape, layout);
  remark_on_width(op, rows, layout);
  if (thread_.machine.is_cuda() && may_race_beside_tile(*source_, op))
    rows = within_tile(std::move(rows), shape.columns);
  return load_fragment(thread_, rows, shape, layout, other());
}

void Transfers::store(const Op& op) {
  Builder& builder = *thread_.builder;
  const bool has_view = has_window(op.code);
  const ValueId tile = has_view ? op.operands[Window::operands] : op.operands.back();
  const Shape shape = source_->shape(tile);
  const DType dtype = source_->dtype(tile);
  const Layout natural = distribution_->natural(tile);
  const bool goes_by_tma = op.attributes.slots != 0 && tma_stores_.suits(natural, dtype);
  Layout layout = goes_by_tma ? natural : for_memory(tile, natural);
  if (thread_.machine.is_cuda() && op.attributes.slots == 0) {
    // A reduction leaves a few totals in each warp, and each warp's atomics are a request.
    if (op.code == Opcode::tile_atomic_add && layout.columns.weights[0] == 0 && shape.columns > 1)
      layout = Layout::coalesced(shape, dtype, thread_.machine.threads);
    if (bytes_of(dtype) < 4)
      layout.columns = in_whole_sectors(layout.columns, shape.columns, dtype);
  }
  const Fragment fragment = distribution_->fetch(tile, layout);
  if (goes_by_tma) {
    const bool is_skewed = op.attributes.alignment % chunk_of(source_->dtype(tile)) != 0;
    builder.remark(name_of_access(*source_, op) +
                   (is_skewed ? ": not TMA, since its rows are not aligned to 16 bytes" : ": TMA"));
    return tma_stores_.store(op, window_of(op), KnownSizes::of(*source_, definitions_, op),
                             fragment);
  }
  const Rows rows = rows_of(op, fragment.shape, fragment.layout);
  remark_on_width(op, rows, fragment.layout);
  const Fragment mask = has_view ? distribution_->fetch(op.operands.back(), fragment.layout)
                                 : Fragment{{}, {}, {builder.constant(boolean, 1)}};
  store_fragment(thread_, op, rows, fragment, mask);
}

void Transfers::perform(const Op& op) {
  const auto whole = [&](ValueId tile) {
    return distribution_->fetch(tile, distribution_->natural(tile));
  };
  if (op.code == Opcode::settle) {
    Values elements;
    for (const ValueId tile : op.operands)
      std::ranges::copy(whole(tile).values, std::back_inserter(elements));
    thread_.builder->instruction(op.code, elements);
  } else if (op.code == Opcode::save_sums) {
    move_sums(op, distribution_->natural(op.operands[2]));
  } else if (op.code == Opcode::tile_write) {
    const Slice slice = Slice::of(op.attributes);
    const Staged place = staged(op, slice.shape_in(source_->shape(op.operands[2])));
    write_slice(thread_, place, whole(op.operands[2]), slice);
  } else {
    store(op);
  }
}

}  // namespace iron::passes::tiles
