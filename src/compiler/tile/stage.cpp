#include "compiler/tile/stage.h"

#include <map>
#include <unordered_map>

#include "compiler/ir/rewriter.h"
#include "compiler/ir/tiles.h"
#include "compiler/ir/walk.h"
#include "compiler/tile/distribute.h"
#include "compiler/tile/engine.h"
#include "compiler/tile/shared_memory.h"
#include "compiler/tile/slice.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

// A tile that a loop uses and does not change is staged once, in an array of its own. The rest are
// staged just before their `dot`, and all of one dtype take turns in one array.
//
// With `room`, all take turns, and a `dot` whose operands need more bytes is cut along its depth.
class Stager : public Rewriter {
 public:
  Stager(const Function& function, const Machine& machine, std::optional<std::size_t> room)
      : Rewriter(function), machine_(machine), products_(function, machine), room_(room) {}

  Function run() override {
    survey(source().body, {});
    for (auto& [dtype, shared] : turns_) {
      set_line(shared.line);
      shared.array = alloc({dtype, Space::shared}, shared.elements);
    }
    return Rewriter::run();
  }

 protected:
  void rewrite(const Op& op) override {
    op.code == Opcode::dot ? rewrite_dot(op) : copy(op);
    for (const ValueId tile : op.results) {
      if (!lasting_.contains(tile)) continue;
      const ValueId array =
          alloc({source().dtype(tile), Space::shared}, staging_of({tile}).elements());
      lasting_[tile] = pass_through({{tile}}, array).front();
    }
  }

 private:
  struct Turns {
    unsigned elements = 0;
    SourceLine line = {};
    ValueId array = 0;
  };

  struct Piece {
    ValueId tile;
    Slice slice = {};

    bool operator==(const Piece&) const = default;
  };
  using Pieces = std::vector<Piece>;

  // The part of a dot's depth that is staged at one time. With no length it is all of it.
  struct Reach {
    unsigned first = 0;
    unsigned length = 0;
  };

  SharedLayout staging_of(const Piece& piece) const {
    return {piece.slice.shape_in(source().shape(piece.tile)), source().dtype(piece.tile), machine_};
  }

  bool outlasts(ValueId tile, const Op& dot) const {
    return loops_.contains(tile) && loops_.at(tile) != loops_.at(dot.result());
  }

  // Returns what must be staged for one of a dot's operands, if anything.
  std::optional<Piece> piece_of(const Op& dot, std::size_t side, Reach reach) const {
    const Products::Source operand = products_.source_of(dot.operands[side]);
    if (operand.is(Opcode::tile_read)) return std::nullopt;
    if (reach.length != 0)
      return Piece{operand.tile, {(side == 1) != operand.is_transposed, reach.first, reach.length}};
    const Product product = products_.describe(dot);
    const Engine& engine = engine_for(product);
    const bool is_held = side == 0 && !operand.is_transposed && !operand.is_loaded() &&
                         engine.left_layout(product) &&
                         (&engine != &wgmma_engine || !outlasts(operand.tile, dot));
    return is_held ? std::nullopt : std::optional(Piece{operand.tile});
  }

  // Returns the pieces that a dot stages for itself, without repeats.
  Pieces own_pieces(const Op& dot, Reach reach) const {
    Pieces pieces;
    for (std::size_t side = 0; side < 2; ++side) {
      const auto piece = piece_of(dot, side, reach);
      if (piece && !lasting_.contains(piece->tile) && Pieces{*piece} != pieces)
        pieces.push_back(*piece);
    }
    return pieces;
  }

  unsigned own_elements(const Op& dot, Reach reach) const {
    unsigned elements = 0;
    for (const Piece& piece : own_pieces(dot, reach)) elements += padded_elements(piece);
    return elements;
  }

  Reach first_reach(const Op& dot) const {
    const auto fits = [&](Reach reach) {
      return !room_ ||
             own_elements(dot, reach) * size_of(source().dtype(dot.operands[0])) <= *room_;
    };
    const unsigned depth = source().shape(dot.operands[0]).columns;
    if (depth == dot_granule || fits({})) return {};
    Reach reach{0, power_of_two_in(depth)};
    while (reach.length > dot_granule && !fits(reach)) reach.length /= 2;
    return reach;
  }

  void survey(const Block& block, const Op* loop) {
    for (const Op& op : block.ops) {
      for (const ValueId result : op.results) loops_[result] = loop;
      for (const Block& inner : op.blocks) survey(inner, is_loop(op.code) ? &op : loop);
      if (op.code != Opcode::dot) continue;
      for (const auto& [tile, slice] : own_pieces(op, {})) {
        if (!room_ && outlasts(tile, op)) lasting_[tile] = 0;
      }
      const unsigned elements = own_elements(op, first_reach(op));
      for (const Piece& piece : own_pieces(op, first_reach(op))) {
        Turns& turns = turns_[source().dtype(piece.tile)];
        if (elements > turns.elements) turns = {elements, op.line};
      }
    }
  }

  // A swizzle counts from a multiple of 1 KiB.
  unsigned padded_elements(const Piece& piece) const {
    const SharedLayout staging = staging_of(piece);
    const auto unit =
        static_cast<unsigned>((staging.is_swizzled() ? 1024 : 16) / size_of(staging.dtype()));
    return (staging.elements() + unit - 1) / unit * unit;
  }

  Values pass_through(const Pieces& pieces, std::optional<ValueId> own_array = {}) {
    const auto array_of = [&](const Piece& piece) {
      return own_array ? *own_array : turns_.at(source().dtype(piece.tile)).array;
    };
    effect(Opcode::barrier);
    Values starts;
    unsigned start = 0;
    for (const Piece& piece : pieces) {
      starts.push_back(constant(u32, start));
      append({.code = Opcode::tile_write,
              .operands = {array_of(piece), starts.back(), mapped(piece.tile)},
              .attributes = piece.slice.attributes()});
      start += padded_elements(piece);
    }
    if (machine_.is_hopper()) instruction(Opcode::proxy_fence);
    effect(Opcode::barrier);
    Values staged;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      staged.push_back(make_tile(Opcode::tile_read, {array_of(pieces[i]), starts[i]},
                                 source().dtype(pieces[i].tile), staging_of(pieces[i]).shape()));
    }
    return staged;
  }

  ValueId add_product(const Op& dot, Reach reach, ValueId sum) {
    const Pieces pieces = own_pieces(dot, reach);
    const Values staged = pieces.empty() ? Values() : pass_through(pieces);
    Values operands = mapped(dot.operands);
    operands[2] = sum;
    for (std::size_t side = 0; side < 2; ++side) {
      const auto piece = piece_of(dot, side, reach);
      if (!piece) continue;
      const ValueId tile = lasting_.contains(piece->tile) ? lasting_[piece->tile]
                                                          : staged[*piece == pieces[0] ? 0 : 1];
      operands[side] =
          products_.source_of(dot.operands[side]).is_transposed ? transpose(*this, tile) : tile;
    }
    return make_tile(Opcode::dot, operands, dtype(sum), source().shape(dot.result()),
                     dot.attributes);
  }

  void rewrite_dot(const Op& dot) {
    ValueId sum = mapped(dot.operands[2]);
    const unsigned depth = source().shape(dot.operands[0]).columns;
    for (Reach reach = first_reach(dot); reach.first < depth;
         reach.first += reach.length == 0 ? depth : reach.length)
      sum = add_product(dot, reach, sum);
    bind(dot.result(), sum);
  }

  Machine machine_;
  Products products_;
  std::optional<std::size_t> room_;
  std::unordered_map<ValueId, const Op*> loops_;
  std::unordered_map<ValueId, ValueId> lasting_;
  std::map<DType, Turns> turns_;
};

}  // namespace

Function stage_operands(const Function& function, const Machine& machine) {
  Function staged = Stager(function, machine, std::nullopt).run();
  if (machine.is_cuda()) return staged;
  // Only lowering shows what else needs shared memory, and the slicing can change that.
  for (const std::size_t quarters : {4U, 3U, 2U, 1U, 0U}) {
    if (final_shared_bytes(distribute(staged, machine)) <= machine.shared_bytes()) break;
    staged = Stager(function, machine, machine.shared_bytes() / 4 * quarters).run();
  }
  return staged;
}

}  // namespace iron::passes::tiles
