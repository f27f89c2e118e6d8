#include "compiler/targets/cuda/tile/software_pipeline.h"

#include <unordered_map>
#include <unordered_set>

#include "compiler/ir/loop_scope.h"
#include "compiler/ir/shared_arrays.h"
#include "compiler/ir/walk.h"
#include "compiler/scalar/dce.h"
#include "compiler/targets/cuda/tile/ring_plan.h"
#include "compiler/targets/cuda/tile/ring_rewriter.h"
#include "compiler/targets/cuda/tile/tile_order.h"
#include "compiler/targets/cuda/tile/trial.h"
#include "compiler/tile/memory/transfers.h"
#include "support/text.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

constexpr unsigned min_slots = 2;
constexpr unsigned max_stages = 4;

// This much hides the wait for memory. More would only keep other groups off the multiprocessor.
constexpr std::size_t bytes_in_flight = 32 << 10;

// A ring's registers and its barrier would leave a larger group alone on its multiprocessor, and
// waiting.
constexpr unsigned max_threads_for_rings = 512;

// The part of a loop that runs ahead of the rest: some loads, and what says where they are.
struct Vanguard {
  std::vector<Prefetch> loads;
  std::unordered_set<ValueId> values;

  const Prefetch* find(const Op& op) const {
    const auto found =
        std::ranges::find_if(loads, [&](const Prefetch& load) { return load.ops[0] == &op; });
    return found == loads.end() ? nullptr : &*found;
  }
};

using Vanguards = std::unordered_map<const Op*, Vanguard>;

class Scout {
 public:
  Scout(const Function& function, const Prefetchable& prefetchable, const Op& loop)
      : function_(&function), prefetchable_(&prefetchable), loop_(&loop), scope_(function, loop) {}

  Vanguard run(bool only_for_dots) const {
    Vanguard found;
    for (const Op& op : loop_->blocks[0].ops) {
      if (!Prefetchable::is_load(op) || !prefetchable_->obstacle(op).empty()) continue;
      Vanguard wider = found;
      wider.loads.push_back(prefetchable_->describe(op, false));
      if ((wider.loads.back().feeds_dots || !only_for_dots) && enlist(op.operands, wider))
        found = std::move(wider);
    }
    return found;
  }

 private:
  // Adds what the loop computes these values from, and returns whether all of that can run ahead.
  bool enlist(std::span<const ValueId> values, Vanguard& vanguard) const {
    return std::ranges::all_of(values, [&](ValueId value) {
      const Op* op = prefetchable_->definition(value);
      const auto carried = loop_->carried();
      const auto slot =
          static_cast<std::size_t>(std::ranges::find(carried, value) - carried.begin());
      const bool is_tile = function_->is_tile(value);
      if (is_tile && (op == nullptr || !prefetchable_->is_evaluable(*op))) return false;
      if (!is_tile && slot == carried.size() && scope_.definition(value) == nullptr) return true;
      if (!vanguard.values.insert(value).second) return true;
      if (slot < carried.size()) return enlist(loop_->updates().subspan(slot, 1), vanguard);
      const auto is_tile_operand = [&](ValueId operand) { return function_->is_tile(operand); };
      const bool repeats =
          (is_pure(op->code) && std::ranges::none_of(op->operands, is_tile_operand)) ||
          (op->code == Opcode::load && prefetchable_->is_read_only(op->array()));
      return (is_tile || repeats) && enlist(op->operands, vanguard);
    });
  }

  const Function* function_;
  const Prefetchable* prefetchable_;
  const Op* loop_;
  LoopScope scope_;
};

class Prefetcher : public RingRewriter {
 public:
  Prefetcher(const Function& function, const Machine& machine, const Vanguards& vanguards,
             unsigned slots)
      : RingRewriter(function, machine),
        vanguards_(&vanguards),
        slots_(slots),
        thread_(*this, position(Opcode::local_id)) {}

  Function run() override {
    if (const auto obstacle = producer_obstacle(source(), machine());
        machine().is_hopper() && !obstacle.empty())
      why_no_tma_ = formatted("; not TMA, since {}", obstacle);
    declare_rings(source().body);
    return Rewriter::run();
  }

 protected:
  void rewrite(const Op& op) override {
    if (vanguards_->contains(&op)) return rewrite_loop(op, vanguards_->at(&op));
    RingRewriter::rewrite(op);
    load_table(op, thread_);
  }

 private:
  using Size = std::pair<DType, unsigned>;

  // Loops that run one after another take turns in the same arrays.
  void declare_rings(const Block& block) {
    for (const Op& op : block.ops) {
      std::multimap<Size, ValueId> taken;
      for (const Prefetch& load : vanguards_->contains(&op) ? std::span(vanguards_->at(&op).loads)
                                                            : std::span<const Prefetch>()) {
        const Size size{load.staging.dtype(), load.elements()};
        set_line(load.ops[0]->line);
        remark(formatted("{}: cp.async, {} stages{}", name_of_access(source(), *load.ops[0]),
                         slots_, why_no_tma_));
        plan_copy(*load.ops[0], {load, machine().threads});
        if (!free_arrays_.contains(size))
          free_arrays_.emplace(
              size, alloc({size.first, Space::shared}, std::uint64_t{slots_} * size.second));
        rings_[load.ops[0]] = taken.insert(free_arrays_.extract(size))->second;
      }
      for (const Block& inner : op.blocks) declare_rings(inner);
      free_arrays_.merge(taken);
    }
  }

  Staged slot_of(const Prefetch& load, Integer slot) const {
    return {rings_.at(load.ops[0]), slot * load.elements(), load.staging};
  }

  void rewrite_loop(const Op& loop, const Vanguard& vanguard) {
    const Values bounds = mapped(loop.controls());
    Values state = mapped(loop.initials());
    Values ahead{bounds[0]};
    for (std::size_t i = 0; i < state.size(); ++i) {
      if (vanguard.values.contains(loop.carried()[i])) ahead.push_back(state[i]);
    }
    effect(Opcode::barrier);  // An earlier loop's last round may still be reading the slots.
    ahead = repeat(*this, slots_ - 1, ahead,
                   [&](Integer slot, const Values& next) { return fetch(loop, slot, next); });
    state.push_back(constant(u32, slots_ - 1));
    state.insert(state.end(), ahead.begin(), ahead.end());
    bind(loop.results, for_range(bounds[0], bounds[1], bounds[2], state,
                                 [&](const Values& arguments) { return round(loop, arguments); }));
  }

  // After its own arguments the loop carries the slot that the last round used, which this one
  // refills, and then the vanguard's counter and carried values.
  Values round(const Op& loop, const Values& arguments) {
    const Vanguard& vanguard = vanguards_->at(&loop);
    const Block& body = loop.blocks[0];
    const auto added = arguments.begin() + std::ssize(body.arguments);
    const Integer free_slot(*this, *added);
    const Integer slot = free_slot.equals(slots_ - 1).choose(free_slot.like(0), free_slot + 1);

    instruction(Opcode::async_wait, {}, {.pending = static_cast<std::uint8_t>(slots_ - 2)});
    if (machine().is_hopper() && std::ranges::any_of(vanguard.loads, &Prefetch::feeds_dots))
      instruction(Opcode::proxy_fence);
    effect(Opcode::barrier);
    const Values ahead = fetch(loop, free_slot, {added + 1, arguments.end()});
    bind(body.arguments, arguments);
    for (const Op& op : body.ops) {
      set_line(op.line);
      const Prefetch* load = vanguard.find(op);
      load != nullptr ? void(read_from_slot(*load, op, slot_of(*load, slot))) : rewrite(op);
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
        set_line(op.line);
        if (const Prefetch* load = vanguard.find(op))
          copy_to_slot(*load, op, {*load, machine().threads}, thread_, slot_of(*load, slot));
        if (std::ranges::any_of(op.results, leads)) rewrite(op);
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
    instruction(Opcode::async_commit);
    return next;
  }

  const Vanguards* vanguards_;
  unsigned slots_;
  Integer thread_;
  std::unordered_map<const Op*, ValueId> rings_;
  std::multimap<Size, ValueId> free_arrays_;
  std::string why_no_tma_;
};

bool has_assertion(const Op& loop) {
  return any_op(loop, [](const Op& op) { return op.code == Opcode::trap; });
}

Vanguards find_vanguards(const Function& function, const Prefetchable& prefetchable,
                         bool only_for_dots) {
  Vanguards vanguards;
  walk(function.body, [&](const Op& op) {
    // An assertion may be what keeps a later round's accesses in bounds.
    if (op.code != Opcode::for_range || op.attributes.is_rolled || has_assertion(op)) return;
    const Vanguard vanguard = Scout(function, prefetchable, op).run(only_for_dots);
    if (!vanguard.loads.empty()) vanguards[&op] = vanguard;
  });
  return vanguards;
}

std::optional<Function> with_rings(const Function& function, const Machine& machine,
                                   const Vanguards& vanguards) {
  if (vanguards.empty()) return std::nullopt;
  const Function shallowest = Prefetcher(function, machine, vanguards, min_slots).run();
  const auto spare = spare_shared_bytes(shallowest, machine);
  if (!spare) return std::nullopt;
  const std::size_t slot_bytes =
      (shared_bytes_of(shallowest) - shared_bytes_of(function)) / min_slots;
  unsigned slots = min_slots;
  while (slots < max_stages && (slots - 1) * slot_bytes < bytes_in_flight &&
         (slots + 1 - min_slots) * slot_bytes <= *spare)
    ++slots;
  return slots == min_slots ? shallowest : Prefetcher(function, machine, vanguards, slots).run();
}

// Triton's authors hide the wait for memory with many groups, whose place the rings would take.
std::string why_needless(const Function& function, const Machine& machine,
                         const Vanguards& vanguards, Assumer* assumer) {
  if (machine.threads > max_threads_for_rings)
    return formatted("a group of over {} threads hides the wait better by itself",
                     max_threads_for_rings);
  const auto multiplies = [](const auto& loop) {
    return any_op(*loop.first, [](const Op& op) { return op.code == Opcode::dot; });
  };
  if (function.language != Language::triton || vanguards.empty() ||
      std::ranges::any_of(vanguards, multiplies))
    return "";
  for (const auto& [loop, vanguard] : vanguards) {
    const auto waits = [&, &ahead = vanguard](const Op& op) {
      return Prefetchable::is_load(op) && ahead.find(op) == nullptr;
    };
    if (std::ranges::any_of(loop->blocks[0].ops, waits))
      return "its loop waits for another load anyway";
  }
  const unsigned few_groups =
      machine.gpu.multiprocessors * (max_threads_for_rings / machine.threads);
  const bool has_few =
      assumer != nullptr && assumer->prefer(count_groups(*assumer) <= few_groups).value_or(false);
  return has_few ? "" : "there are groups enough to hide the wait";
}

// Says why each load that is still in one of the author's loops is.
void explain(Function& function, const Prefetchable& prefetchable, const Block& block,
             const Op* loop, const std::string& otherwise) {
  for (const Op& op : block.ops) {
    for (const Block& inner : op.blocks)
      explain(function, prefetchable, inner,
              is_loop(op.code) && !op.attributes.is_rolled ? &op : loop, otherwise);
    if (loop == nullptr || !Prefetchable::is_load(op)) continue;
    std::string reason = prefetchable.obstacle(op);
    if (reason.empty()) reason = has_assertion(*loop) ? "its loop has an assertion" : otherwise;
    const Remark remark{
        op.line, formatted("{}: not pipelined, since {}", name_of_access(function, op), reason)};
    if (std::ranges::find(function.remarks, remark.text, &Remark::text) == function.remarks.end())
      function.remarks.push_back(remark);
  }
}

}  // namespace

Function pipeline_loads(const Function& function, const Machine& machine, Assumer* assumer) {
  const Prefetchable prefetchable(function, machine);
  std::string otherwise = "where it is, or whether it is reached, is not known ahead of its round";
  std::optional<Function> pipelined;
  for (const bool only_for_dots : {false, true}) {
    if (pipelined || function.required_schedule().producer_threads > 0) break;
    const Vanguards vanguards = find_vanguards(function, prefetchable, only_for_dots);
    if (const std::string needless =
            only_for_dots ? "" : why_needless(function, machine, vanguards, assumer);
        !needless.empty()) {
      otherwise = needless;
      continue;
    }
    pipelined = with_rings(function, machine, vanguards);
    if (!pipelined && !vanguards.empty()) otherwise = "shared memory has no room for two stages";
  }
  Function result = remove_dead_code(pipelined.value_or(function));
  explain(result, Prefetchable(result, machine), result.body, nullptr, otherwise);
  return result;
}

}  // namespace iron::passes::tiles
