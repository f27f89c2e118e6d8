#include "compiler/targets/cuda/tile/software_pipeline.h"

#include <unordered_map>
#include <unordered_set>

#include "compiler/ir/rewriter.h"
#include "compiler/ir/tiles.h"
#include "compiler/ir/walk.h"
#include "compiler/targets/cuda/tile/tma_plan.h"
#include "compiler/tile/distribute.h"
#include "compiler/tile/shared_memory.h"
#include "compiler/tile/stage.h"
#include "support/text.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

constexpr unsigned min_slots = 2;
constexpr unsigned max_stages = 4;

// This much hides the wait for memory. More would only keep other groups off the multiprocessor.
constexpr std::size_t bytes_in_flight = 32 << 10;

// The part of a loop that runs ahead of the rest: some loads, and what says where they are.
struct Vanguard {
  std::vector<const Op*> loads;
  std::unordered_set<ValueId> values;
};

using Vanguards = std::unordered_map<const Op*, Vanguard>;

SharedLayout staging_of(const Function& function, const Op& load, const Machine& machine) {
  return {function.shape(load.result()), function.dtype(load.result()), machine};
}

class Scout {
 public:
  Scout(const Function& function, const std::vector<bool>& read_only, const Op& loop)
      : function_(&function), read_only_(&read_only), loop_(&loop) {
    for (const Op& op : loop.blocks[0].ops) {
      for (const ValueId result : op.results) definitions_[result] = &op;
    }
  }

  Vanguard run(const std::unordered_set<const Op*>& prefetchable) const {
    Vanguard found;
    for (const Op& op : loop_->blocks[0].ops) {
      if (!prefetchable.contains(&op)) continue;
      Vanguard wider = found;
      wider.loads.push_back(&op);
      if (enlist(op.operands, wider)) found = std::move(wider);
    }
    return found;
  }

 private:
  // Adds what the loop computes these values from, and returns whether all of that can run ahead.
  bool enlist(std::span<const ValueId> values, Vanguard& vanguard) const {
    return std::ranges::all_of(values, [&](ValueId value) {
      const auto carried = loop_->carried();
      const auto slot =
          static_cast<std::size_t>(std::ranges::find(carried, value) - carried.begin());
      if (slot == carried.size() && !definitions_.contains(value)) return true;
      if (function_->is_tile(value)) return false;
      if (!vanguard.values.insert(value).second) return true;
      if (slot < carried.size()) return enlist(loop_->updates().subspan(slot, 1), vanguard);
      const Op& op = *definitions_.at(value);
      return (is_pure(op.code) || (op.code == Opcode::load && (*read_only_)[op.array()])) &&
             enlist(op.operands, vanguard);
    });
  }

  const Function* function_;
  const std::vector<bool>* read_only_;
  const Op* loop_;
  std::unordered_map<ValueId, const Op*> definitions_;
};

class Prefetcher : public Rewriter {
 public:
  Prefetcher(const Function& function, const Machine& machine, const Vanguards& vanguards,
             unsigned slots)
      : Rewriter(function), machine_(machine), vanguards_(&vanguards), slots_(slots) {}

 protected:
  void rewrite(const Op& op) override {
    if (vanguards_->contains(&op)) return rewrite_loop(op, vanguards_->at(&op));
    copy(op);
  }

 private:
  void rewrite_loop(const Op& loop, const Vanguard& vanguard) {
    for (const Op* load : vanguard.loads) {
      set_line(load->line);
      rings_[load] =
          alloc({source().dtype(load->result()), Space::shared},
                std::uint64_t{slots_} * staging_of(source(), *load, machine_).elements());
    }
    set_line(loop.line);
    const Values bounds = mapped(loop.controls());
    Values state = mapped(loop.initials());
    Values ahead{bounds[0]};
    for (std::size_t i = 0; i < state.size(); ++i) {
      if (vanguard.values.contains(loop.carried()[i])) ahead.push_back(state[i]);
    }
    effect(Opcode::barrier);  // An outer loop's last round may still be reading the slots.
    ahead = for_range(constant(u32, 0), constant(u32, slots_ - 1), constant(u32, 1), ahead,
                      [&](const Values& arguments) {
                        return fetch(loop, {*this, arguments[0]},
                                     {arguments.begin() + 1, arguments.end()});
                      });
    state.push_back(constant(u32, slots_ - 1));
    state.insert(state.end(), ahead.begin(), ahead.end());
    bind(loop.results, for_range(bounds[0], bounds[1], bounds[2], state,
                                 [&](const Values& arguments) { return round(loop, arguments); }));
  }

  // After its own arguments the loop carries the slot that the last round used, which this one
  // refills, and then the vanguard's counter and carried values.
  Values round(const Op& loop, const Values& arguments) {
    const Block& body = loop.blocks[0];
    const auto added = arguments.begin() + std::ssize(body.arguments);
    const Integer free_slot(*this, *added);
    const Integer slot = free_slot.equals(slots_ - 1).choose(free_slot.like(0), free_slot + 1);

    intrinsic(formatted("await_copies<{}>", slots_ - 2), {});
    if (machine_.is_hopper()) intrinsic("publish_shared", {});
    effect(Opcode::barrier);
    const Values ahead = fetch(loop, free_slot, {added + 1, arguments.end()});
    bind(body.arguments, arguments);
    for (const Op& op : body.ops) {
      set_line(op.line);
      rings_.contains(&op) ? refer_to(op, slot) : rewrite(op);
    }
    Values state = mapped(body.yields);
    state.push_back(slot.id());
    state.insert(state.end(), ahead.begin(), ahead.end());
    return state;
  }

  // Starts the copies for the vanguard's round, if the loop has that round, and returns its next.
  Values fetch(const Op& loop, Integer slot, const Values& ahead) {
    const Vanguard& vanguard = vanguards_->at(&loop);
    const Block& body = loop.blocks[0];
    const auto leads = [&](ValueId value) { return vanguard.values.contains(value); };
    Values arguments{body.arguments[0]};
    std::ranges::copy_if(loop.carried(), std::back_inserter(arguments), leads);

    const auto advance = [&] {
      bind(arguments, ahead);
      for (const Op& op : body.ops) {
        if (rings_.contains(&op)) start_copy(op, slot);
        if (std::ranges::any_of(op.results, leads)) copy(op);
      }
      Values next{apply(Opcode::add, {ahead[0], mapped(loop.operands[2])})};
      for (std::size_t i = 0; i < loop.results.size(); ++i) {
        if (leads(loop.carried()[i])) next.push_back(mapped(loop.updates()[i]));
      }
      return next;
    };
    set_line(loop.line);
    const Values next = if_else(apply(Opcode::lt, {ahead[0], mapped(loop.operands[1])}), advance,
                                [&] { return ahead; });
    intrinsic("commit_copies", {});
    return next;
  }

  void start_copy(const Op& load, Integer slot) {
    const Window window(mapped(load.operands));
    const SharedLayout staging = staging_of(source(), load, machine_);
    set_line(load.line);
    const Integer start = slot * staging.elements();
    append({.code = Opcode::intrinsic_load,
            .operands = {window.array, window.offset, window.rows, window.columns,
                         window.row_stride, window.row, window.column, rings_[&load], start.id()},
            .text = formatted("prefetch_tile<{}, {}, {}, {}>", staging.shape().rows,
                              staging.shape().columns, staging.panel_columns(), machine_.threads)});
  }

  void refer_to(const Op& load, Integer slot) {
    const SharedLayout staging = staging_of(source(), load, machine_);
    bind(load.result(),
         make_tile(Opcode::tile_read, {rings_[&load], (slot * staging.elements()).id()},
                   staging.dtype(), staging.shape()));
  }

  Machine machine_;
  const Vanguards* vanguards_;
  unsigned slots_;
  std::unordered_map<const Op*, ValueId> rings_;
};

}  // namespace

Function pipeline_loads(const Function& function, const Machine& machine) {
  if (function.required_schedule().producer_threads > 0) return function;
  const std::vector<bool> read_only = find_read_only_tensors(function);
  const std::unordered_set<const Op*> prefetchable = find_prefetchable_loads(function, read_only);
  if (prefetchable.empty()) return function;
  Vanguards vanguards;
  std::size_t slot_bytes = 0;
  walk(function.body, [&](const Op& op) {
    // An assertion may be what keeps a later round's accesses in bounds.
    if (op.code != Opcode::for_range ||
        any_op(op, [](const Op& inner) { return inner.code == Opcode::trap; }))
      return;
    const Vanguard vanguard = Scout(function, read_only, op).run(prefetchable);
    for (const Op* load : vanguard.loads)
      slot_bytes += staging_of(function, *load, machine).bytes();
    if (!vanguard.loads.empty()) vanguards[&op] = vanguard;
  });
  if (vanguards.empty()) return function;

  const Function shallowest = Prefetcher(function, machine, vanguards, min_slots).run();
  const std::size_t least =
      final_shared_bytes(distribute(stage_operands(shallowest, machine), machine));
  if (least > machine.shared_bytes()) return function;
  unsigned slots = min_slots;
  while (slots < max_stages && (slots - 1) * slot_bytes < bytes_in_flight &&
         least + ((slots + 1 - min_slots) * slot_bytes) <= machine.shared_bytes())
    ++slots;
  return Prefetcher(function, machine, vanguards, slots).run();
}

}  // namespace iron::passes::tiles
