#include "compiler/targets/cuda/tile/warp_specialize.h"

#include <unordered_map>

#include "compiler/ir/walk.h"
#include "compiler/scalar/dce.h"
#include "compiler/scalar/ssa.h"
#include "compiler/targets/cuda/tile/dependence.h"
#include "compiler/targets/cuda/tile/registers.h"
#include "compiler/targets/cuda/tile/residency.h"
#include "compiler/targets/cuda/tile/ring_plan.h"
#include "compiler/targets/cuda/tile/ring_rewriter.h"
#include "compiler/targets/cuda/tile/rotate_loops.h"
#include "compiler/targets/cuda/tile/tile_order.h"
#include "compiler/targets/cuda/tile/trial.h"
#include "compiler/tile/memory/transfers.h"
#include "support/text.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

constexpr unsigned max_box_rows = 256;
constexpr unsigned producer_warps = warpgroup_threads / simd_size;

// One warp copies a tile of up to this size by itself, and does not hold the others up.
constexpr std::size_t max_warp_copy_bytes = 2048;

// Returns what one copy moves. A pair of groups needs an even number of copies to share.
Shape box_of(const Prefetch& load) {
  const auto [rows, columns] = load.staging.shape();
  const unsigned panels = columns / load.staging.panel_columns();
  unsigned box = std::min(rows, max_box_rows);
  while (rows % box != 0 || (load.is_paired() && rows / box * panels % 2 != 0)) box -= 8;
  return {box, load.staging.panel_columns()};
}

CopyTeam team_for(const Prefetch& load) {
  const bool is_small =
      load.bytes() <= max_warp_copy_bytes && load.ops[0]->code == Opcode::tile_load;
  return {load, is_small ? static_cast<unsigned>(simd_size) : warpgroup_threads};
}

// Whether every warp of the producer has a part in every turn of a ring.
bool is_teamwork(const Prefetch& load) {
  return !load.has_tma && team_for(load).threads > simd_size;
}

// Returns about how many registers a thread needs for the tiles of the busiest loop.
unsigned tile_registers(const Function& function, const Machine& machine) {
  const Products products(function, machine);
  const auto bytes_of = [&](ValueId value) {
    return function.shape(value).elements() * size_of(function.dtype(value));
  };
  std::size_t most = 0;
  walk(function.body, [&](const Op& loop) {
    if (!is_loop(loop.code)) return;
    std::size_t bytes = 0;
    for (const ValueId carried : loop.carried()) bytes += bytes_of(carried);
    for (const Op& op : loop.blocks[0].ops) {
      if (op.code != Opcode::dot) continue;
      const bool adds_in_place = can_run_on(products.describe(op)) &&
                                 std::ranges::count(loop.carried(), op.operands[2]) > 0;
      bytes += (adds_in_place ? 0 : bytes_of(op.result())) +
               (products.source_of(op.operands[0]).is_loaded() ? 0 : bytes_of(op.operands[0]));
    }
    most = std::max(most, bytes);
  });
  return static_cast<unsigned>(most / 4 / machine.threads);
}

// Writes the kernel twice: once as the producer sees it, and once as the author's threads do.
class WarpSpecializer : public RingRewriter {
 public:
  WarpSpecializer(const Function& function, const Machine& machine, RingPlan plan)
      : RingRewriter(function, machine),
        plan_(std::move(plan)),
        dependence_(function, prefetchable()),
        thread_(this_thread(*this, machine)) {}

  Function run() override {
    Schedule schedule = source().required_schedule();
    schedule.producer_threads = warpgroup_threads;
    target().schedule = schedule;

    for (const Prefetch& load : plan_.loads) declare_ring(load);
    set_line(source().line);
    instruction(Opcode::mbarrier_init_fence);
    instruction(Opcode::proxy_fence);
    instruction(schedule.cluster > 1 ? Opcode::cluster_barrier : Opcode::launch_barrier);
    if_else((thread_.warp < machine().threads / simd_size).id(), [&] { return play(false); },
            [&] { return play(true); });
    return remove_dead_code(promote_variables(finish()));
  }

 protected:
  void rewrite_ops(std::span<const Op> ops) override {
    if (is_producer_) return Rewriter::rewrite_ops(ops);
    std::vector<Hold> holds;
    for (const Op& op : ops) {
      set_line(op.line);
      const bool is_fetched = plan_.ring_of(&op) != nullptr;
      if (is_fetched) holds.push_back(hold_of(op, ops));
      for (const Hold& hold : holds) {
        if (hold.first == &op) await(hold);
      }
      if (is_fetched) {
        holds.back().tile =
            read_from_slot(*holds.back().ring->load, op, slot_of(*holds.back().ring));
      } else {
        rewrite(op);
      }
      release_after(op, holds);
    }
  }

  void rewrite(const Op& op) override {
    if (is_producer_) return plan_.ring_of(&op) != nullptr ? fetch(op) : replay(op);
    const bool is_planned = std::ranges::count(plan_.stores, &op) > 0;
    if (plan_.store_obstacles.contains(&op) || (is_planned && plan_.store_slots == 0)) {
      remark(formatted("{}: not TMA, since {}", name_of_access(source(), op),
                       is_planned ? "shared memory is full" : plan_.store_obstacles.at(&op)));
    }
    if (!is_planned || plan_.store_slots == 0) return RingRewriter::rewrite(op);
    if (op.attributes.is_ordered) {
      instruction(Opcode::tma_wait_writes);
      effect(Opcode::barrier);
    }
    Attributes attributes = op.attributes;
    attributes.slots = static_cast<std::uint8_t>(plan_.store_slots);
    instruction(op.code, mapped(op.operands), attributes);
  }

 private:
  // Each slot has a barrier that says it is full, and then each has one that says it is empty. A
  // turn counts twice round the ring, which gives both the slot and the phase of its barriers.
  struct Ring {
    const Prefetch* load;
    ValueId tiles;
    ValueId barriers;
    ValueId is_paired;
    ValueId turn = 0;  // A variable, of which each role has its own.
  };

  // The first and last ops, in a load's block, that need its slot.
  struct Hold {
    const Ring* ring;
    const Op* load;
    const Op* first = nullptr;
    const Op* last = nullptr;
    bool is_read_by_wgmma = false;
    bool is_read_by_threads = false;
    ValueId tile = 0;
  };

  void declare_ring(const Prefetch& load) {
    const Op& op = *load.ops[0];
    set_line(op.line);
    const std::string pairing = load.is_paired() ? ", multicast to two groups" : "";
    const bool is_skewed = op.attributes.alignment % chunk_of(load.staging.dtype()) != 0;
    const std::string_view obstacle =
        is_skewed ? "its rows are not aligned to 16 bytes" : load.why_no_tma;
    const bool by_tma = load.has_tma && !is_skewed;
    remark(formatted("{}: {}, {} stage{}{}", name_of_access(source(), op),
                     by_tma ? "TMA" : "cp.async in a producer", load.slots,
                     load.slots == 1 ? "" : "s",
                     by_tma ? pairing : formatted("; not TMA, since {}", obstacle)));
    const Ring ring{
        &load,
        alloc({load.staging.dtype(), Space::shared}, std::uint64_t{load.slots} * load.elements()),
        alloc({u64, Space::shared}, std::uint64_t{2} * load.slots),
        load.is_paired() ? keeps_pairs(*this, op.attributes.axis).id() : constant(boolean, 0)};
    // The instruction is a whole warp's, so lanes with a barrier each would take slow turns.
    const unsigned warps = machine().threads / simd_size;
    when_elected(thread_.warp.equals(warps + owner_of(load)), [&] {
      const Integer groups = Integer(*this, ring.is_paired).to(u32) + 1;
      const Integer fillers = groups * (is_teamwork(load) ? producer_warps : 1);
      const Integer readers = groups * warps;
      for (unsigned k = 0; k < 2 * load.slots; ++k) {
        instruction(Opcode::mbarrier_init,
                    {ring.barriers, constant(u32, k), (k < load.slots ? fillers : readers).id()});
      }
    });
    rings_.emplace(&load, ring);
    for (const Op* each : load.ops) plan_copy(*each, team_for(load));
  }

  // Returns which of the producer's warps a ring belongs to.
  unsigned owner_of(const Prefetch& load) const {
    return static_cast<unsigned>(&load - plan_.loads.data()) % producer_warps;
  }

  const Ring& ring_of(const Op& load) const { return rings_.at(plan_.ring_of(&load)); }
  Integer turn_of(const Ring& ring) { return {*this, read(ring.turn)}; }
  Integer full_barrier(const Ring& ring) { return turn_of(ring) % ring.load->slots; }
  Staged slot_of(const Ring& ring) {
    return {ring.tiles, full_barrier(ring) * ring.load->elements(), ring.load->staging};
  }

  void advance(const Ring& ring) {
    const Integer next = turn_of(ring) + 1;
    write(ring.turn,
          next.equals(std::uint64_t{2} * ring.load->slots).choose(next.like(0), next).id());
  }

  Values play(bool is_producer) {
    is_producer_ = is_producer;
    set_line(source().line);
    const unsigned resident = source().required_schedule().resident;
    const unsigned in_tiles =
        resident > 1 ? max_fragment_elements : tile_registers(source(), machine());
    const auto [consumer, producer] = split_registers(machine().threads, in_tiles, resident);
    if (consumer > registers_at_launch(machine().threads + warpgroup_threads, resident))
      instruction(is_producer ? Opcode::give_up_registers : Opcode::take_registers, {},
                  {.length = is_producer ? producer : consumer});
    for (const Prefetch& load : plan_.loads) rings_[&load].turn = variable(constant(u32, 0));
    inline_block(source().body);

    // Shared memory must outlast the copies to and from it, and a partner's signals to it.
    set_line(source().line);
    if (is_producer) instruction(Opcode::async_commit);
    instruction(is_producer ? Opcode::async_wait : Opcode::tma_wait_reads);
    if (target().required_schedule().cluster > 1) instruction(Opcode::cluster_barrier);
    return {};
  }

  void stand_in_for(const Op& op) {
    for (const ValueId result : op.results) {
      const Type type = source().type(result);
      if (type.space == Space::none)
        bind(result, broadcast(*this, constant(type.dtype, 0), type.shape));
    }
  }

  // The producer does what it can of the kernel. The rest it has no use for.
  void replay(const Op& op) {
    const bool computes = !op.results.empty() && dependence_.is_replayable(op.result());
    if (!(op.blocks.empty() ? computes : dependence_.is_replayable(op))) return stand_in_for(op);
    copy(op);
    load_table(op, thread_.number % warpgroup_threads);
  }

  TmaView view_of(const Op& op) {
    const Prefetch& load = *plan_.ring_of(&op);
    return {*this, Window(mapped(op.operands)), load.known, box_of(load)};
  }

  Integer goes_by_tma(const Op& op) {
    if (!plan_.ring_of(&op)->has_tma) return {*this, constant(boolean, 0)};
    const Window window(mapped(op.operands));
    return view_of(op).can_load({*this, window.row}, {*this, window.column},
                                source().shape(op.result()));
  }

  void when_elected(Integer is_owner, const std::function<void()>& body) {
    when(is_owner.id(), [&] { when(instruction(Opcode::elect, {}, {}, 1, boolean)[0], body); });
  }

  void fetch_by_tma(const Op& op, const Ring& ring) {
    const Prefetch& load = *ring.load;
    const Window window(mapped(op.operands));
    const Shape box = box_of(load);
    const unsigned down = load.staging.shape().rows / box.rows;
    const Integer rank = Integer(*this, position(Opcode::group_id)) % 2;
    const ValueId full = full_barrier(ring).id();
    const Integer start = slot_of(ring).start;
    const TmaView view = view_of(op);
    const auto copy_boxes = [&](bool is_paired) {
      if (is_paired) instruction(Opcode::mbarrier_arrive, {ring.barriers, full});
      for (unsigned k = 0; k < load.elements() / box.elements(); k += is_paired ? 2 : 1) {
        const Integer own = is_paired ? rank + k : rank.like(k);
        Values operands = view.operands(Integer(*this, window.row) + (own % down * box.rows),
                                        Integer(*this, window.column) + (own / down * box.columns));
        operands.insert(operands.end(),
                        {ring.tiles, (start + (own * box.elements())).id(), ring.barriers, full});
        instruction(Opcode::tma_load, operands,
                    {.is_streaming = op.attributes.is_streaming, .is_paired = is_paired});
      }
      return Values();
    };
    instruction(Opcode::mbarrier_expect, {ring.barriers, full, constant(u32, load.bytes())});
    load.is_paired()
        ? if_else(
              ring.is_paired, [&] { return copy_boxes(true); }, [&] { return copy_boxes(false); })
        : copy_boxes(false);
  }

  void fetch_by_threads(const Op& op, const Ring& ring, Integer is_owner) {
    const CopyTeam team = team_for(*ring.load);
    const bool is_alone = team.threads == simd_size;
    const bool has_helpers = !is_alone && ring.load->has_tma;
    const Values full{ring.barriers, full_barrier(ring).id()};
    when(is_alone ? is_owner.id() : constant(boolean, 1), [&] {
      if (has_helpers) instruction(Opcode::producer_barrier);
      copy_to_slot(*ring.load, op, team, thread_.number % team.threads, slot_of(ring));
      instruction(Opcode::async_arrive, full);
      instruction(has_helpers ? Opcode::producer_barrier : Opcode::simd_barrier);
      when_elected(is_owner, [&] {
        instruction(Opcode::mbarrier_arrive, full);
        // A pair stays in step, as it does when each waits for the other's half.
        const Integer partner = (Integer(*this, position(Opcode::group_id)) + 1) % 2;
        when(ring.is_paired, [&] {
          instruction(Opcode::mbarrier_arrive_remote, {full[0], full[1], partner.id()});
        });
      });
    });
  }

  // Only a ring's owners watch its barriers: a warp that no turn waits for could fall a whole phase
  // behind. The others help with what TMA cannot take.
  void fetch(const Op& op) {
    const Ring& ring = ring_of(op);
    const unsigned slots = ring.load->slots;
    const Integer is_owner = is_teamwork(*ring.load)
                                 ? Integer(*this, constant(boolean, 1))
                                 : (thread_.warp % producer_warps).equals(owner_of(*ring.load));
    when(is_owner.id(), [&] {
      instruction(Opcode::mbarrier_wait, {ring.barriers, (full_barrier(ring) + slots).id(),
                                          ((turn_of(ring) / slots) ^ 1).id()});
    });
    const Integer by_tma = goes_by_tma(op);
    if (!by_tma.is(0)) when_elected(by_tma & is_owner, [&] { fetch_by_tma(op, ring); });
    if (!by_tma.is(1)) when((!by_tma).id(), [&] { fetch_by_threads(op, ring, is_owner); });
    advance(ring);
    stand_in_for(op);
  }

  Hold hold_of(const Op& load, std::span<const Op> block) {
    Hold hold{&ring_of(load), &load};
    if (hold.ring->load->feeds_registers) {
      hold.first = hold.last = &load;
      hold.is_read_by_threads = true;
    }
    for (const Op& op : hold.ring->load->feeds_dots ? block : std::span<const Op>()) {
      walk(op, [&](const Op& inner) {
        if (inner.code != Opcode::dot ||
            (products().source_of(inner.operands[0]).tile != load.result() &&
             products().source_of(inner.operands[1]).tile != load.result()))
          return;
        (&engine_for(products().describe(inner)) == &wgmma_engine ? hold.is_read_by_wgmma
                                                                  : hold.is_read_by_threads) = true;
        hold.first = hold.first == nullptr ? &op : hold.first;
        hold.last = &op;
      });
    }
    return hold;
  }

  void await(const Hold& hold) {
    const Ring& ring = *hold.ring;
    instruction(Opcode::mbarrier_wait,
                {ring.barriers, full_barrier(ring).id(), (turn_of(ring) / ring.load->slots).id()});
    if (hold.is_read_by_wgmma)
      when((!goes_by_tma(*hold.load)).id(), [&] { instruction(Opcode::proxy_fence); });
  }

  void release_after(const Op& op, const std::vector<Hold>& holds) {
    // An arrival can overtake loads that are still queued, and TMA then overwrites what they were
    // to read. A `wgmma` will have been waited for.
    const auto needs_fence = [&](const Hold& hold) {
      return hold.last == &op && hold.is_read_by_threads && hold.ring->load->has_tma;
    };
    if (std::ranges::any_of(holds, needs_fence)) instruction(Opcode::proxy_fence);
    for (const Hold& hold : holds) {
      if (hold.last != &op) continue;
      const Ring& ring = *hold.ring;
      instruction(
          Opcode::release_slot,
          {ring.barriers, (full_barrier(ring) + ring.load->slots).id(), ring.is_paired, hold.tile},
          {.slots = static_cast<std::uint8_t>(ring.load->slots)});
      advance(ring);
    }
  }

  RingPlan plan_;
  Dependence dependence_;
  Thread thread_;
  std::unordered_map<const Prefetch*, Ring> rings_;
  bool is_producer_ = false;
};

// Returns the plan with as many slots as there is room for, if there is room for one of each.
std::optional<RingPlan> fitted_plan(const Function& function, const Machine& machine,
                                    bool only_for_dots) {
  RingPlan plan = plan_rings(function, machine, only_for_dots);
  if (plan.loads.empty()) return std::nullopt;
  // The driver keeps a little for each group.
  constexpr std::size_t reserved_bytes = 1024;
  const std::size_t all = machine.shared_bytes() + reserved_bytes;
  const std::size_t for_others = all - (all / function.required_schedule().resident);
  const auto deepened = [&](RingPlan least) -> std::optional<RingPlan> {
    const auto spare = spare_shared_bytes(WarpSpecializer(function, machine, least).run(), machine);
    if (!spare || *spare < for_others) return std::nullopt;
    least.deepen(*spare - for_others);
    return least;
  };
  // A store without a slot may need memory of its own, to change its layout.
  if (!plan.stores.empty()) {
    RingPlan storing = plan;
    storing.store_slots = 1;
    auto found = deepened(std::move(storing));
    if (found && !found->is_shallow()) return found;
  }
  return deepened(std::move(plan));
}

// Returns the function for as many groups on a multiprocessor as leave each load in a loop two
// slots.
Function with_residency(Function function, const Machine& machine, Assumer* assumer) {
  Schedule schedule = function.required_schedule();
  if (plan_rings(function, machine).loads.empty()) return function;
  for (schedule.resident = most_resident_groups(function, machine, assumer);; --schedule.resident) {
    function.schedule = schedule;
    if (schedule.resident == 1) return function;
    const auto plan = fitted_plan(function, machine, false);
    if (plan && !plan->is_shallow()) return function;
  }
}

}  // namespace

// Paired groups fill each other's slots, so each tells both producers.
void release_slot(Builder& builder, std::span<const ValueId> operands) {
  const Integer lane(builder, builder.position(Opcode::lane_id));
  const Integer is_paired(builder, operands[2]);
  builder.effect(Opcode::simd_barrier);
  builder.when((is_paired & (lane < 2)).id(), [&] {
    builder.instruction(Opcode::mbarrier_arrive_remote, {operands[0], operands[1], lane.id()});
  });
  builder.when(((!is_paired) & lane.equals(0)).id(),
               [&] { builder.instruction(Opcode::mbarrier_arrive, {operands[0], operands[1]}); });
}

Function specialize_warps(const Function& input, const Machine& machine, Assumer* assumer) {
  Function function = with_residency(input, machine, assumer);
  for (const bool only_for_dots : {false, true}) {
    const auto plan = fitted_plan(function, machine, only_for_dots);
    if (!plan) continue;
    // Rotation copies a loop's body, with any arrays in it, and must not cost the rings their
    // depth. Nor may a ring be planned on what holds only for the first round's copy of its load.
    const auto rotated = rotate_loops(function, machine, *plan);
    const auto final_plan = rotated ? fitted_plan(*rotated, machine, only_for_dots) : std::nullopt;
    const auto is_as_good = [](const Prefetch& a, const Prefetch& b) {
      return a.slots >= std::min(b.slots, 2U) && a.has_tma == b.has_tma &&
             a.is_swizzled == b.is_swizzled && a.known == b.known;
    };
    if (rotated && final_plan && std::ranges::equal(final_plan->loads, plan->loads, is_as_good))
      return WarpSpecializer(*rotated, machine, *final_plan).run();
    return WarpSpecializer(function, machine, *plan).run();
  }
  return function;
}

}  // namespace iron::passes::tiles
