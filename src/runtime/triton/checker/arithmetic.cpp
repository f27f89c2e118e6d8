// The pure ops but `dot`.
#include <numeric>

#include "runtime/triton/checker/launch.h"
#include "support/numbers.h"

namespace iron::device::triton_checker {
namespace {

using Operands = std::array<const Tile*, 3>;
using Tiles = std::vector<Held>;

// Returns the value of one operand that makes the other's irrelevant. A float times 0 may be NaN.
std::optional<Word> absorbing_value(const cuda_sim::Instruction& lanes) {
  if (lanes.code == ir::Opcode::bit_or) return all_ones(lanes.result);
  const bool has_zero = lanes.code == ir::Opcode::bit_and ||
                        (lanes.code == ir::Opcode::mul && is_integer(lanes.result));
  return has_zero ? std::optional<Word>(0) : std::nullopt;
}

Origin origin_of_choice(const Operands& operands, std::uint32_t k) {
  const auto [condition, a, b] = operands;
  if (condition->origin(k) != 0) return condition->origin(k);
  return ((*condition)[k] != 0 ? a : b)->origin(k);
}

void spread_origins(const cuda_sim::Instruction& lanes, const Operands& operands, Tile& result) {
  const auto [a, b, c] = operands;
  const std::optional<Word> absorbing = absorbing_value(lanes);
  for (std::uint32_t k = 0; k < result.count; ++k) {
    const Origin origin = lanes.code == ir::Opcode::select
                              ? origin_of_choice(operands, k)
                              : std::max({a->origin(k), b->origin(k), c->origin(k)});
    const auto absorbs = [&](const Tile* x) { return x->origin(k) == 0 && (*x)[k] == absorbing; };
    if (origin != 0 && !absorbs(a) && !absorbs(b)) result.set_origin(k, origin);
  }
}

Held computed(TilePool& pool, const cuda_sim::Instruction& lanes, const Operands& operands) {
  const auto [a, b, c] = operands;
  Held result = pool.make(std::max({a->count, b->count, c->count}));
  for (std::size_t k = 0; k < result->registers.size(); ++k) {
    lanes.compute(lanes, result->registers[k], a->registers[k & a->reach()],
                  b->registers[k & b->reach()], c->registers[k & c->reach()]);
  }
  if (!a->origins.empty() || !b->origins.empty() || !c->origins.empty())
    spread_origins(lanes, operands, *result);
  return result;
}

// Runs a combiner on many pairs of elements at once.
Tiles combined(Program& program, const Step& step, const Tiles& earlier, const Tiles& later) {
  if (step.blocks.empty())
    return {
        computed(*program.pool, step.lanes, {earlier[0].get(), later[0].get(), later[0].get()})};
  for (const Step& inner : step.blocks.front()) {
    if (inner.op->code == ir::Opcode::combiner_input) {
      const unsigned input = inner.op->attributes.input;
      program.define(inner, (input % 2 == 0 ? earlier : later).at(input / 2));
    } else {
      inner.run(program, inner);
    }
  }
  Tiles results;
  for (const ir::ValueId value : std::span(step.op->operands).subspan(earlier.size()))
    results.push_back(program.values[value]);
  return results;
}

Tiles tiles_to_combine(const Program& program, const Step& step) {
  Tiles tiles;
  for (std::size_t k = 0; k < step.op->results.size(); ++k)
    tiles.push_back(program.operand(step, k));
  return tiles;
}

Tiles slices(TilePool& pool, Tiles tiles, std::uint32_t first, std::uint32_t count) {
  for (Held& tile : tiles) tile = pool.slice(tile, first, count);
  return tiles;
}

Held concatenated(TilePool& pool, const Tile& head, std::uint32_t head_count, const Tile& tail,
                  std::uint32_t count) {
  Held result = pool.make(count);
  for (std::uint32_t k = 0; k < count; ++k) {
    const auto [from, place] =
        k < head_count ? std::pair(&head, k) : std::pair(&tail, k - head_count);
    result->words()[k] = (*from)[place];
    result->set_origin(k, from->origin(place));
  }
  return result;
}

}  // namespace

void compute_elements(Program& program, const Step& step) {
  const std::size_t count = step.op->operands.size();
  const Held a = program.operand(step, 0);
  const Held b = count > 1 ? program.operand(step, 1) : a;
  const Held c = count > 2 ? program.operand(step, 2) : b;
  program.define(step, computed(*program.pool, step.lanes, {a.get(), b.get(), c.get()}));
}

void move_elements(Program& program, const Step& step) {
  program.define(step, program.operand(step, 0));
}

void count_places(Program& program, const Step& step) {
  Held places = program.pool->make(step.count);
  std::iota(places->words(), places->words() + step.count, Word{0});
  places->seal();
  program.define(step, std::move(places));
}

void reduce_tiles(Program& program, const Step& step) {
  TilePool& pool = *program.pool;
  Tiles tiles = tiles_to_combine(program, step);
  for (std::uint32_t half = step.count * step.length / 2; half >= step.count; half /= 2)
    tiles = combined(program, step, slices(pool, tiles, 0, half), slices(pool, tiles, half, half));
  for (std::size_t k = 0; k < tiles.size(); ++k) program.values[step.op->results[k]] = tiles[k];
}

// Each round doubles how far back an element's total goes.
void scan_tiles(Program& program, const Step& step) {
  TilePool& pool = *program.pool;
  Tiles tiles = tiles_to_combine(program, step);
  for (std::uint32_t done = step.count / step.length; done < step.count; done *= 2) {
    const std::uint32_t rest = step.count - done;
    const Tiles totals =
        combined(program, step, slices(pool, tiles, 0, rest), slices(pool, tiles, done, rest));
    for (std::size_t k = 0; k < tiles.size(); ++k)
      tiles[k] = concatenated(pool, *tiles[k], done, *totals[k], step.count);
  }
  for (std::size_t k = 0; k < tiles.size(); ++k) {
    program.values[step.op->results[k]] =
        step.back != nullptr ? pool.moved(tiles[k], *step.back) : tiles[k];
  }
}

}  // namespace iron::device::triton_checker
