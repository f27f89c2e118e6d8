#include "compiler/targets/cuda/tile/schedule_tiles.h"

#include "compiler/ir/rewriter.h"
#include "compiler/ir/shared_arrays.h"
#include "compiler/ir/walk.h"
#include "compiler/scalar/dce.h"
#include "compiler/targets/cuda/tile/registers.h"
#include "compiler/targets/cuda/tile/ring_plan.h"
#include "compiler/targets/cuda/tile/sharing.h"
#include "compiler/targets/cuda/tile/split_k.h"
#include "compiler/targets/cuda/tile/tile_order.h"
#include "compiler/tile/induction.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

// Work is dealt to clusters, here called workers, a cluster's worth of the author's groups at a
// time.
class Scheduler : public Rewriter {
 public:
  Scheduler(const Function& function, const Machine& machine, Sharing sharing, const Op* split)
      : Rewriter(function),
        machine_(machine),
        sharing_(std::move(sharing)),
        split_(split),
        definitions_(find_definitions(function)),
        cluster_(sharing_.cluster()),
        total_(count_groups(*this)),
        workers_(nonzero(of(position(Opcode::launched_groups)) / cluster_)),
        rank_(of(position(Opcode::group_id)) % cluster_),
        waves_((total_ + (cluster_ - 1)) / cluster_ / workers_),
        tail_(((total_ + (cluster_ - 1)) / cluster_) - (waves_ * workers_)) {}

  Function run() override {
    Schedule schedule = source().required_schedule();
    schedule.persistent = true;
    schedule.cluster = cluster_;
    if (split_ != nullptr) {
      schedule.max_parts = streams() ? max_streamed_parts : max_automatic_parts;
      if (source().splitting.kind == Splitting::Kind::split_k)
        schedule.max_parts = source().splitting.parts;
      schedule.workspace_group_bytes =
          (streams() ? 2 : 1) * sizeof(std::uint32_t) * saved_words(source(), *split_);
    }
    target().schedule = schedule;

    const Integer sharing = split_ == nullptr ? tail_ : count_sharing();
    set_line(source().line);
    if (const auto& slope = sharing_.order.slope) {
      remark(formatted("groups ordered by their work, which {} along axis {}",
                       slope->rises ? "rises" : "falls", slope->axis));
    }
    // Every other wave is dealt backwards, which evens out work that grows along the grid.
    const auto round = [&](const Values& arguments) {
      const Integer wave = of(arguments[0]);
      const Integer seat = of(arguments[1]);
      if (split_ == nullptr) {
        run_group((wave * workers_) + seat, std::nullopt);
      } else {
        const Share share =
            streams() ? streamed_share(wave, seat, sharing) : equal_share(wave, seat, sharing);
        run_group(share.unit, share);
      }
      return Values{(wave < waves_).choose(workers_ - 1 - seat, seat).id()};
    };
    const Integer rounds = waves_ + (streams() ? 2 : 1);
    for_range(constant(u32, 0), rounds.id(), constant(u32, 1),
              {(of(position(Opcode::group_id)) / cluster_).id()}, round, {.is_rolled = true});
    return finish();
  }

 protected:
  void rewrite(const Op& op) override {
    const unsigned axis = op.attributes.axis;
    if (op.code == Opcode::group_id) return bind(op.result(), group_ids_[axis]);
    if (op.code == Opcode::program_id)
      return bind(
          op.result(),
          axis != 0
              ? group_ids_[axis]
              : ((of(group_ids_[0]) * machine_.threads) + of(position(Opcode::local_id))).id());
    if (op.code != Opcode::tile_load) return copy(op);
    Op load = op;
    load.attributes.is_streaming |= sharing_.streamed_loads.contains(&op);
    load.attributes.is_paired = sharing_.paired_loads.contains(&op);
    if (load.attributes.is_paired)
      load.attributes.axis = static_cast<std::uint8_t>(sharing_.order.axes[0]);
    copy(load);
  }

 private:
  // The part of a loop's rounds from `from / whole` up to `to / whole`.
  struct Share {
    Integer unit;
    Integer from;
    Integer to;
    Integer whole;
    Part part;
  };

  bool streams() const { return source().splitting.kind == Splitting::Kind::stream_k; }
  Integer of(ValueId value) { return {*this, value}; }

  // Computes, ahead of its place, a value that comes only from the kernel's scalars.
  ValueId hoisted(ValueId value) {
    if (is_mapped(value)) return mapped(value);
    for (const ValueId operand : definitions_[value]->operands) hoisted(operand);
    copy(*definitions_[value]);
    return mapped(value);
  }

  // Returns the workers that share the whole tail, for stream-K, or else each of its groups.
  Integer count_sharing() {
    const Splitting& asked = source().splitting;
    const Integer is_alone = of(position(Opcode::has_workspace)).equals(0);
    set_line(split_->line);
    if (streams()) return is_alone.choose(tail_, min(workers_, tail_ * max_streamed_parts));
    const Integer room = is_alone.choose(tail_.like(1), workers_ / nonzero(tail_));
    if (asked.kind == Splitting::Kind::split_k) return min(room, room.like(asked.parts));
    remark("split-K, for a last wave that leaves multiprocessors idle");
    const Values bounds{hoisted(split_->operands[0]), hoisted(split_->operands[1]),
                        hoisted(split_->operands[2])};
    return choose_parts(source(), *split_, count_rounds(*this, bounds), waves_, room);
  }

  void run_group(Integer unit, const std::optional<Share>& share) {
    const Integer turn = (unit * cluster_) + rank_;
    const Integer exists = turn < total_;
    when((share ? exists & (share->from < share->to) : exists).id(), [&] {
      group_ids_ = sharing_.order.place_of(turn);
      share ? run_split(*share) : rewrite_ops(source().body.ops);
      if (!shared_arrays(source()).empty()) effect(Opcode::barrier);
    });
  }

  // With split-K, each group of the tail has `parts` workers.
  Share equal_share(Integer wave, Integer seat, Integer parts) {
    const Integer count = (wave < waves_).choose(parts.like(1), nonzero(parts));
    const Integer own = seat / count;
    const Integer place = seat - (own * count);
    const Part part{count, place, ((seat - place) * cluster_) + rank_, count.like(cluster_)};
    return {(wave * workers_) + own, place, place + 1, count, part};
  }

  // For stream-K, think of the tail as a line, on which each group is `sharers` long and each
  // sharer has `tail`. A sharer's length then overlaps at most two groups.
  Share streamed_share(Integer wave, Integer seat, Integer sharers) {
    const Integer is_whole = wave < waves_;
    const Integer length = is_whole.choose(seat.like(1), nonzero(tail_));
    const Integer whole = is_whole.choose(seat.like(1), nonzero(sharers));
    const Integer begin = seat * length;
    const Integer own = (begin / whole) + (waves_ < wave).to(u32);
    const Integer start = own * whole;
    const Integer first = start / length;
    const Part part{((start + whole - 1) / length) - first + 1, seat - first,
                    ((first + own) * cluster_) + rank_, first.like(cluster_)};
    return {(min(wave, waves_) * workers_) + own, max(begin, start) - start,
            max(min(begin + length, start + whole), start) - start, whole, part};
  }

  Values bounds_of(const Share& share) {
    const Values bounds = mapped(split_->controls());
    const Integer rounds = count_rounds(*this, bounds);
    const Integer whole = share.whole.to(dtype(rounds.id()));
    const auto counter_at = [&](Integer place) {
      const Integer part = place.to(dtype(rounds.id()));
      const Integer rest = rounds - (rounds / whole * whole);
      const Integer round =
          (rounds / whole * part) + (streams() ? rest * part / whole : min(rest, part));
      return (round < rounds)
          .choose(of(bounds[0]) + (round.to(dtype(bounds[0])) * of(bounds[2])), of(bounds[1]))
          .id();
    };
    return {counter_at(share.from), counter_at(share.to), bounds[2]};
  }

  void run_split(const Share& share) {
    const std::span<const Op> ops = source().body.ops;
    const auto place = static_cast<std::size_t>(split_ - ops.data());
    rewrite_ops(ops.first(place));
    set_line(split_->line);
    Values initials = mapped(split_->initials());
    for (std::size_t k = 0; k < initials.size(); ++k) {
      const Op* start = definitions_[split_->initials()[k]];
      if (start == nullptr || start->code != Opcode::broadcast ||
          !source().equals(start->operands[0], 0))
        initials[k] = share.from.equals(0).choose(of(initials[k]), of(initials[k]).like(0)).id();
    }
    const Values bounds = bounds_of(share);
    const Values sums = for_range(
        bounds[0], bounds[1], bounds[2], initials,
        [&](const Values& arguments) { return inline_block(split_->blocks[0], arguments); });
    const Values combined = combine_parts(share.part, sums);
    bind(split_->results, {combined.begin() + 1, combined.end()});
    when(combined[0], [&] { rewrite_ops(ops.subspan(place + 1)); });
  }

  Machine machine_;
  Sharing sharing_;
  const Op* split_;
  std::vector<const Op*> definitions_;
  unsigned cluster_;
  Integer total_;
  Integer workers_;
  Integer rank_;
  Integer waves_;  // The full ones.
  Integer tail_;
  Values group_ids_;
};

bool comes_from_scalars(const Function& function, const std::vector<const Op*>& definitions,
                        ValueId value, unsigned& budget) {
  if (function.is_constant(value) || function.is_parameter(value)) return true;
  const Op* op = definitions[value];
  if (op == nullptr || !is_elementwise(op->code) || budget == 0) return false;
  --budget;
  return std::ranges::all_of(op->operands, [&](ValueId operand) {
    return comes_from_scalars(function, definitions, operand, budget);
  });
}

// Unasked, a loop is split only if its length is known, and the producer would lose no work.
bool is_worth_splitting(const Function& function, const Op& loop, const Machine& machine) {
  if (!has_room_to_merge(machine.threads, saved_words(function, loop))) return false;
  const std::vector<const Op*> definitions = find_definitions(function);
  unsigned budget = 64;
  const auto is_heavy = [&](const Op& root) {
    return &root != &loop &&
           any_op(root, [](const Op& op) { return op.code == Opcode::dot || is_loop(op.code); });
  };
  return std::ranges::none_of(function.body.ops, is_heavy) &&
         std::ranges::all_of(loop.controls(), [&](ValueId bound) {
           return comes_from_scalars(function, definitions, bound, budget);
         });
}

// Either answer is assumed, so that a launch's sums do not depend on what was launched before it.
bool example_may_split(const Function& function, const Op& loop, const Machine& machine,
                       unsigned cluster, Assumer& assumer) {
  HostValues host(assumer, function);
  Values bounds;
  for (const ValueId bound : loop.controls()) bounds.push_back(host(bound).id());
  const Integer units = (count_groups(assumer) + (cluster - 1)) / cluster;
  const Integer workers = units.like(std::max(machine.gpu.multiprocessors / cluster, 1U));
  const Integer may_split = may_choose_parts(function, loop, count_rounds(assumer, bounds),
                                             units / workers, workers / (units % workers));
  return assumer.decide(may_split).value_or(true);
}

}  // namespace

Function verify_splitting(const Function& function) {
  const Splitting& asked = function.splitting;
  if (asked.kind == Splitting::Kind::automatic || asked.parts == 1) return function;
  const Function expanded = remove_dead_code(expand_induction_variables(function));
  const SplitLoop found = find_split_loop(expanded);
  if (found.loop != nullptr) return function;
  throw error_at(asked.line, "{} cannot split {}: {}",
                 asked.kind == Splitting::Kind::split_k ? "use_split_k" : "use_stream_k",
                 function.name, found.obstacle);
}

Function schedule_tiles(const Function& function, const Machine& machine, Assumer* assumer) {
  const RingPlan plan = plan_rings(function, machine);
  const bool is_asked = function.splitting.kind != Splitting::Kind::automatic;
  const Op* split = function.splitting.parts == 1 || (plan.loads.empty() && !is_asked)
                        ? nullptr
                        : find_split_loop(function).loop;
  if (split != nullptr && !is_asked && !is_worth_splitting(function, *split, machine))
    split = nullptr;
  if (plan.loads.empty() && split == nullptr) return function;
  Sharing sharing = find_sharing(function, plan, machine, assumer);
  if (split != nullptr && !is_asked && assumer != nullptr &&
      !example_may_split(function, *split, machine, sharing.cluster(), *assumer))
    split = nullptr;
  return Scheduler(function, machine, std::move(sharing), split).run();
}

}  // namespace iron::passes::tiles
