#include "compiler/targets/cuda/tile/ring_plan.h"

#include <algorithm>

#include "compiler/ir/walk.h"
#include "compiler/targets/cuda/tile/dependence.h"
#include "compiler/targets/cuda/tile/registers.h"
#include "compiler/tile/insert_barriers.h"
#include "compiler/tile/memory/tma_store.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

// A full barrier and an empty one.
constexpr std::size_t barrier_bytes = 16;

// Six stages hide the wait for memory, unless they are so small that more are needed to keep it
// busy.
constexpr unsigned usual_slots = 6;
constexpr unsigned max_slots = 16;
constexpr std::size_t busy_bytes = 64 << 10;

std::string_view store_obstacle(const Function& function, const std::vector<const Op*>& definitions,
                                const Op& store) {
  const Shape shape = function.shape(store.operands[Window::operands]);
  const std::size_t size = size_of(function.dtype(store.array()));
  if (size != 2 && size != 4) return "its elements are not of 16 or 32 bits";
  if (shape.rows % dot_granule != 0 || shape.columns % dot_granule != 0)
    return "its sides are not multiples of 16";
  if (!function.equals(store.operands.back(), 1)) return "it has a mask";
  if (!function.equals(Window(store.operands).column_stride, 1))
    return "neither of the view's strides is the constant 1";
  return KnownSizes::of(function, definitions, store).row_stride
             ? ""
             : "its stride is not computed from scalars alone";
}

void add_store(RingPlan& plan, const Function& function, const Op& store, const Machine& machine) {
  const ValueId tile = store.operands[Window::operands];
  const SharedLayout piece = tma_store_piece(function.shape(tile), function.dtype(tile), machine);
  const unsigned warps = machine.threads / simd_size;
  plan.stores.push_back(&store);
  plan.store_slot_bytes = std::max(plan.store_slot_bytes, piece.bytes() * warps);
  plan.store_pieces =
      std::max(plan.store_pieces, function.shape(tile).elements() / piece.elements() / warps);
}

void add_load(RingPlan& plan, const Prefetch& load) {
  const std::uint32_t number = load.ops[0]->attributes.ring;
  const auto original = std::ranges::find_if(plan.loads, [&](const Prefetch& other) {
    return number != 0 && other.ops[0]->attributes.ring == number;
  });
  if (original == plan.loads.end()) return plan.loads.push_back(load);
  original->ops.push_back(load.ops[0]);
  original->is_in_loop = original->is_in_loop || load.is_in_loop;
}

// Triton's authors choose small tiles to have many groups on a multiprocessor. A producer's turn
// then takes longer than the round that it feeds.
bool has_only_small_rounds(const Function& function) {
  constexpr std::size_t small_round_bytes = 8 << 10;
  std::size_t most = 0;
  walk(function.body, [&](const Op& loop) {
    std::size_t bytes = 0;
    if (!is_loop(loop.code) || loop.attributes.is_rolled) return;
    walk(loop, [&](const Op& op) {
      if (form_of(op.code) == Form::tile_load)
        bytes += function.shape(op.result()).elements() * size_of(function.dtype(op.result()));
    });
    most = std::max(most, bytes);
  });
  return most > 0 && most <= small_round_bytes;
}

}  // namespace

const Prefetch* RingPlan::ring_of(const Op* load) const {
  const auto found = std::ranges::find_if(
      loads, [&](const Prefetch& ring) { return std::ranges::count(ring.ops, load) > 0; });
  return found == loads.end() ? nullptr : &*found;
}

bool RingPlan::is_shallow() const {
  return std::ranges::any_of(
      loads, [](const Prefetch& load) { return load.is_in_loop && load.slots < 2; });
}

void RingPlan::deepen(std::size_t spare_bytes) {
  const auto afford = [&](std::size_t bytes) {
    const bool fits = bytes <= spare_bytes;
    spare_bytes -= fits ? bytes : 0;
    return fits;
  };
  const auto deepen_loads = [&](bool in_loops, unsigned slots) {
    for (Prefetch& load : loads) {
      if (load.is_in_loop == in_loops && load.slots < slots && afford(load.bytes() + barrier_bytes))
        ++load.slots;
    }
  };
  const auto deepen_stores = [&](unsigned slots) {
    if (slots > store_slots && slots <= store_pieces * (stores_in_loop ? 2 : 1) &&
        afford((slots - store_slots) * store_slot_bytes))
      store_slots = slots;
  };
  deepen_loads(true, 2);
  deepen_stores(1);
  if (stores_in_loop) deepen_stores(2);
  if (stores_in_loop) deepen_loads(true, 3);
  deepen_loads(false, 2);
  deepen_loads(true, 3);
  deepen_stores(2);
  deepen_loads(true, 4);
  deepen_stores(4);
  std::size_t round_bytes = 0;
  for (const Prefetch& load : loads) round_bytes += load.is_in_loop ? load.bytes() : 0;
  for (unsigned slots = 5; slots <= max_slots; ++slots) {
    if (slots <= usual_slots || slots * round_bytes <= busy_bytes) deepen_loads(true, slots);
  }
}

std::string_view producer_obstacle(const Function& function, const Machine& machine) {
  if (!any_op(function.body, [](const Op& op) { return op.code == Opcode::dot; }))
    return "the kernel has no `dot`";
  if (function.language == Language::triton && has_only_small_rounds(function))
    return "a round loads 8 KiB or less";
  if (machine.threads % warpgroup_threads != 0 || machine.threads > max_consumer_threads)
    return "the group is not of 128, 256, 384 or 512 threads";
  // A thread that fails an assertion exits, and a producer would wait for it for ever.
  return any_op(function.body, [](const Op& op) { return op.code == Opcode::trap; })
             ? "the kernel has an assertion"
             : "";
}

RingPlan plan_rings(const Function& function, const Machine& machine, bool only_for_dots) {
  if (!machine.is_hopper() || !producer_obstacle(function, machine).empty()) return {};
  const Prefetchable prefetchable(function, machine);
  const Dependence dependence(function, prefetchable);
  const std::vector<const Op*> definitions = find_definitions(function);
  const std::vector<unsigned> accesses = count_accesses(function);
  std::unordered_set<const Op*> in_loops;
  RingPlan plan;
  walk(function.body, [&](const Op& op) {
    if (is_loop(op.code) && !op.attributes.is_rolled)
      walk(op, [&](const Op& inner) { in_loops.insert(&inner); });
    if (Prefetchable::is_load(op) && prefetchable.obstacle(op).empty() &&
        dependence.is_replayable(op)) {
      Prefetch load = prefetchable.describe(op, true);
      load.is_in_loop = in_loops.contains(&op);
      if (load.feeds_dots || (!only_for_dots && (load.is_in_loop || op.attributes.ring != 0)))
        add_load(plan, load);
    }
    if ((op.code != Opcode::tile_store && op.code != Opcode::tile_atomic_add) ||
        !function.is_parameter(op.array()))
      return;
    const std::string_view obstacle = accesses[op.array()] == 1
                                          ? store_obstacle(function, definitions, op)
                                          : "it is not the only access to that tensor";
    if (!obstacle.empty()) return void(plan.store_obstacles.emplace(&op, obstacle));
    add_store(plan, function, op, machine);
    plan.stores_in_loop = plan.stores_in_loop || in_loops.contains(&op);
  });
  return plan;
}

}  // namespace iron::passes::tiles
