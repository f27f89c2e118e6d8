#include "compiler/targets/cuda/tile/residency.h"

#include <algorithm>
#include <numeric>

#include "compiler/ir/walk.h"
#include "compiler/targets/cuda/tile/registers.h"
#include "compiler/targets/cuda/tile/tile_order.h"
#include "compiler/tile/engine.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

constexpr unsigned max_resident_groups = 4;
constexpr unsigned registers_beside_tiles = 20;  // The producer has the addresses.

// The places, in the order of a walk, between which each tile of data is in registers.
class LiveTiles {
 public:
  LiveTiles(const Function& function, const Machine& machine)
      : function_(&function), machine_(machine), products_(function, machine) {
    visit(function.body);
  }

  unsigned most_registers() const {
    std::vector<int> changes(place_ + 2);
    for (const auto& [tile, life] : lives_) {
      const std::size_t bytes = function_->shape(tile).elements() * size_of(function_->dtype(tile));
      const auto words = static_cast<int>(std::max<std::size_t>(bytes / 4 / machine_.threads, 2));
      changes[life.first] += words;
      changes[life.last] -= words;
    }
    std::partial_sum(changes.begin(), changes.end(), changes.begin());
    return static_cast<unsigned>(std::ranges::max(changes));
  }

 private:
  struct Life {
    std::size_t first;
    std::size_t last;
  };

  void begin(std::span<const ValueId> values) {
    for (const ValueId value : values) {
      if (function_->is_tile(value)) lives_[value] = {place_, place_};
    }
  }

  void use(ValueId value, std::size_t place) {
    if (lives_.contains(value)) lives_[value].last = std::max(lives_[value].last, place);
  }

  // A product reads from shared memory what was loaded for it, and holds a computed operand to the
  // end.
  void use_operands(const Op& op) {
    for (std::size_t k = 0; k < op.operands.size() && op.code != Opcode::transpose; ++k) {
      const Products::Source source = products_.source_of(op.operands[k]);
      const bool is_multiplied = op.code == Opcode::dot && k < 2;
      if (!is_multiplied || !source.is_loaded()) use(source.tile, place_ + (is_multiplied ? 1 : 0));
    }
  }

  void visit(const Block& block) {
    begin(block.arguments);
    for (const Op& op : block.ops) {
      ++place_;
      use_operands(op);
      for (const Block& inner : op.blocks) visit(inner);
      if (is_loop(op.code)) outlast(op);
      const auto is_data = [&](ValueId value) {
        return lives_.contains(products_.source_of(value).tile);
      };
      if (!is_pure(op.code) || op.code == Opcode::dot || std::ranges::any_of(op.operands, is_data))
        begin(op.results);
    }
    ++place_;
    for (const ValueId value : block.yields) use(value, place_);
  }

  void outlast(const Op& loop) {
    for (const ValueId value : captured_values(loop)) {
      const bool is_held = lives_.contains(value) && lives_[value].last > lives_[value].first;
      if (is_held && std::ranges::count(loop.initials(), value) == 0) use(value, place_);
    }
  }

  const Function* function_;
  Machine machine_;
  Products products_;
  std::unordered_map<ValueId, Life> lives_;
  std::size_t place_ = 0;
};

}  // namespace

unsigned most_resident_groups(const Function& function, const Machine& machine, Assumer* assumer) {
  if (assumer == nullptr) return 1;
  const unsigned needed = LiveTiles(function, machine).most_registers() + registers_beside_tiles;
  unsigned widest = 0;  // ptxas wants an instruction's sums to fit what a thread starts with.
  walk(function.body, [&](const Op& op) {
    if (op.code == Opcode::dot) widest = std::max(widest, function.shape(op.result()).elements());
  });
  const auto fits = [&](unsigned resident) {
    return needed <= consumer_registers(machine.threads, resident) &&
           (widest / machine.threads) + spare_registers <=
               registers_at_launch(machine.threads + warpgroup_threads, resident);
  };
  unsigned resident = 1;
  while (resident < max_resident_groups && fits(resident + 1)) ++resident;
  // An author who splits the loops has work for every resident group.
  const bool is_split =
      function.splitting.kind != Splitting::Kind::automatic && function.splitting.parts != 1;
  if (resident == 1 || is_split) return resident;
  const Integer is_one_wave = count_groups(*assumer) <= machine.gpu.multiprocessors;
  return assumer->prefer(is_one_wave).value_or(true) ? 1 : resident;
}

}  // namespace iron::passes::tiles
