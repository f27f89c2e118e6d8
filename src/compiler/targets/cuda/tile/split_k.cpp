#include "compiler/targets/cuda/tile/split_k.h"

#include <bit>

#include "abi/launch_plan.h"
#include "compiler/ir/tiles.h"
#include "compiler/ir/walk.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

// What a multiprocessor does in a cycle, and the cycles that a part spends on its barriers and
// count. To read sums back is slow, since few registers are free for loads in flight.
constexpr std::size_t multiplies_per_cycle = 2048;
constexpr std::size_t loaded_bytes_per_cycle = 64;
constexpr std::size_t saved_bytes_per_cycle = 64;
constexpr std::size_t reloaded_bytes_per_cycle = 24;
constexpr std::size_t handover_cycles = 4000;
constexpr std::size_t reload_latency = 500;

// A gain of less than this part of the kernel's time is within the model's error.
constexpr unsigned least_gain = 24;

std::size_t words_of(Shape shape) { return (std::size_t{shape.elements()} + 3) / 4 * 4; }

// Counts a part as ended, and returns whether it is the last. That one leaves the count at zero.
ValueId arrive(Integer count, Integer counter, ValueId workspace) {
  Builder& builder = count.builder();
  const ValueId flag = builder.alloc({u32, Space::shared}, 1);
  builder.effect(Opcode::barrier);
  builder.when(Integer(builder, builder.position(Opcode::local_id)).equals(0).id(), [&] {
    const Values place_and_one{workspace, counter.id(), builder.constant(u32, 1)};
    const Integer before(
        builder, builder.apply(Opcode::atomic_add, place_and_one, u32, {.has_fences = true}));
    const Integer is_last = (count - before).equals(1);
    builder.when(is_last.id(), [&] {
      builder.apply(Opcode::atomic_exchange, {workspace, counter.id(), builder.constant(u32, 0)});
    });
    builder.write(flag, is_last.to(u32).id());
  });
  builder.effect(Opcode::barrier);
  return Integer(builder, builder.read(flag)).equals(1).id();
}

// Saves a part's sums, and if it is the last of these parts to end, adds up theirs in order.
// Returns whether it is, and then the sums.
Values merge(const Part& part, Integer counter, const Values& sums) {
  Builder& builder = part.count.builder();
  const ValueId workspace = builder.new_value({u32, Space::device});
  builder.append({.code = Opcode::workspace, .results = {workspace}});
  std::size_t slot_words = 0;
  for (const ValueId tile : sums) slot_words += words_of(builder.target().shape(tile));
  const auto each_saved = [&](Integer place, const Values& tiles, Opcode code) {
    Integer index = ((part.first_slot + (place * part.slot_step)) * slot_words) +
                    (abi::workspace_counter_bytes / 4);
    Values results;
    for (const ValueId tile : tiles) {
      const Values operands{workspace, index.id(), tile};
      if (code == Opcode::save_sums) {
        builder.effect(code, operands);
      } else {
        results.push_back(builder.apply(code, operands, builder.dtype(tile)));
      }
      index = index + words_of(builder.target().shape(tile));
    }
    return results;
  };
  const auto hand_in = [&] {
    builder.effect(Opcode::barrier);  // Threads may still be reading that slot, for their team.
    each_saved(part.place, sums, Opcode::save_sums);
    return Values{arrive(part.count, counter, workspace)};
  };
  const Integer is_last(
      builder, builder.if_else(
                   part.count.equals(1).id(), [&] { return Values{builder.constant(boolean, 1)}; },
                   hand_in)[0]);

  // The first two parts add up to the same in either order, so one of them need not be read back.
  const Integer keeps_own = part.place < 2;
  Values totals;
  for (const ValueId tile : sums)
    totals.push_back(keeps_own.choose({builder, tile}, Integer(builder, tile).like(0)).id());
  const Integer first = keeps_own.to(u32);
  const auto add_part = [&](const Values& arguments) {
    const Integer place(builder, arguments[0]);
    return each_saved((keeps_own & place.equals(1)).choose(part.place ^ 1, place),
                      {arguments.begin() + 1, arguments.end()}, Opcode::add_saved_sums);
  };
  totals = builder.for_range(first.id(), is_last.choose(part.count, first).id(),
                             builder.constant(u32, 1), totals, add_part, {.is_rolled = true});
  totals.insert(totals.begin(), is_last.id());
  return totals;
}

bool has_dot(const Op& root) {
  return any_op(root, [](const Op& op) { return op.code == Opcode::dot; });
}

bool is_seen_outside(const Function& function, const Op& op) {
  return op.attributes.is_volatile || form_of(op.code) == Form::effect ||
         form_of(op.code) == Form::atomic ||
         (writes_memory(op.code) && function.space(op.array()) == Space::device);
}

// Whether a round only adds to a carried tile, and nothing else looks at it.
bool is_only_added_to(const Op& loop, std::size_t slot, const std::vector<unsigned>& uses) {
  ValueId sum = loop.carried()[slot];
  for (const Op& op : loop.blocks[0].ops) {
    const bool adds = op.code == Opcode::dot
                          ? op.operands[2] == sum
                          : op.code == Opcode::add && std::ranges::count(op.operands, sum) > 0;
    if (adds && uses[sum] == 1) sum = op.result();
  }
  return sum == loop.updates()[slot] && uses[sum] == 1;
}

RoundWork work_of(const Function& function, const Op& loop) {
  std::size_t multiplies = 0;
  std::size_t bytes = 0;
  walk(loop, [&](const Op& op) {
    if (form_of(op.code) == Form::tile_load)
      bytes += function.shape(op.result()).elements() * size_of(function.dtype(op.result()));
    if (op.code != Opcode::dot) return;
    const std::size_t size = size_of(function.dtype(op.operands[0]));
    const std::size_t halves_of_f32 = op.attributes.allows_tf32 ? 8 : 32;
    const std::size_t halves = size < 4 ? size : halves_of_f32;
    multiplies += std::size_t{function.shape(op.result()).elements()} *
                  function.shape(op.operands[0]).columns * halves / 2;
  });
  return {multiplies, bytes, saved_words(function, loop)};
}

// These let one formula serve the kernel, in `Integer`s, and a cost model, in plain numbers.
Integer choose(Integer condition, Integer a, Integer b) { return condition.choose(a, b); }
std::size_t choose(bool condition, std::size_t a, std::size_t b) { return condition ? a : b; }

// In cycles.
struct SplitCosts {
  explicit SplitCosts(const RoundWork& work)
      : save(handover_cycles + (4 * work.saved_words / saved_bytes_per_cycle)),
        reload((4 * work.saved_words / reloaded_bytes_per_cycle) + reload_latency),
        each(std::max({work.multiplies / multiplies_per_cycle,
                       work.loaded_bytes / loaded_bytes_per_cycle, std::size_t{1}})),
        most_rounds((1U << 22) / each) {}

  Integer whole(Integer rounds) const {
    return min(rounds, rounds.like(most_rounds)).to(u32) * each;
  }

  template <class Number>
  Number to_merge(Number parts) const {
    return choose(parts <= max_parts_without_teams, ((parts - 1) * reload) + save,
                  ((((parts - 1) / team_size) + (team_size - 1)) * reload) + (2 * save));
  }

  // Returns the most parts, from `parts` up to `room`, of which the last saves more than it costs.
  template <class Number>
  static Number worth_adding(Number parts, Number whole, Number room, std::size_t cost,
                             unsigned most) {
    for (unsigned step = std::bit_floor(most - 1); step > 0; step /= 2) {
      const Number more = parts + step;
      const Number taken = choose(more * (more - 1) * cost < whole, more, parts);
      parts = choose(more <= room, choose(more <= most, taken, parts), parts);
    }
    return parts;
  }

  template <class Number>
  Number best(Number one, Number whole, Number room) const {
    const Number few = worth_adding(one, whole, room, reload, max_parts_without_teams);
    const Number many = worth_adding(one, whole, room, reload / team_size, max_automatic_parts);
    return choose((whole / many) + to_merge(many) < (whole / few) + to_merge(few), many, few);
  }

  // `waves` counts the last, up to `least_gain`.
  template <class Number>
  auto gains(Number whole, Number parts, Number merging, Number waves) const {
    return (whole / parts) + merging + (whole / least_gain * waves) < whole;
  }

  std::size_t save;
  std::size_t reload;
  std::size_t each;
  std::size_t most_rounds;
};

Integer with_last(Integer waves) { return min(waves + 1, waves.like(least_gain)); }

}  // namespace

SplitLoop find_split_loop(const Function& function) {
  const auto& ops = function.body.ops;
  const auto is_candidate = [](const Op& op) {
    return op.code == Opcode::for_range && has_dot(op);
  };
  if (std::ranges::count_if(ops, is_candidate) != 1)
    return {.obstacle =
                "it needs exactly one `range` loop with a `dot`, in no other loop or branch"};
  const auto loop = std::ranges::find_if(ops, is_candidate);
  const auto acts = [&](const Op& root) {
    return any_op(root, [&](const Op& op) { return is_seen_outside(function, op); });
  };
  if (std::any_of(ops.begin(), loop + 1, acts))
    return {.obstacle =
                "a store, an atomic, a print or an assertion comes before the end of its loop"};
  const auto may_wait = [](const Op& op) {
    return form_of(op.code) == Form::atomic || op.code == Opcode::fence || op.code == Opcode::trap;
  };
  if (any_op(function.body, may_wait))
    return {.obstacle = "it has a fence, an assertion or an atomic on a value"};
  const auto is_kept = [&](const Op& op) {
    return writes_memory(op.code) && function.space(op.array()) != Space::device;
  };
  if (any_op(*loop, is_kept)) return {.obstacle = "its loop writes an array"};
  const std::vector<unsigned> uses = count_uses(function);
  for (std::size_t slot = 0; slot < loop->results.size(); ++slot) {
    if (!function.is_tile(loop->results[slot]) ||
        size_of(function.dtype(loop->results[slot])) != 4 || !is_only_added_to(*loop, slot, uses))
      return {.obstacle = "its loop changes something other than by adding to a 32-bit tile"};
  }
  return {&*loop};
}

Integer choose_parts(const Function& function, const Op& loop, Integer rounds, Integer waves,
                     Integer room) {
  const SplitCosts costs(work_of(function, loop));
  const Integer whole = costs.whole(rounds);
  const Integer parts = costs.best(room.like(1), whole, room);
  return costs.gains(whole, nonzero(parts), costs.to_merge(parts), with_last(waves))
      .choose(parts, parts.like(1));
}

unsigned parts_for(const RoundWork& work, std::size_t rounds, std::size_t waves, std::size_t room) {
  const SplitCosts costs(work);
  const std::size_t whole = std::min(rounds, costs.most_rounds) * costs.each;
  const auto parts = costs.best<std::size_t>(1, whole, room);
  return costs.gains(whole, parts, costs.to_merge(parts),
                     std::min<std::size_t>(waves + 1, least_gain))
             ? static_cast<unsigned>(parts)
             : 1;
}

Integer may_choose_parts(const Function& function, const Op& loop, Integer rounds, Integer waves,
                         Integer room) {
  const SplitCosts costs(work_of(function, loop));
  return costs.gains(costs.whole(rounds), nonzero(min(room, room.like(max_automatic_parts))),
                     room.like(costs.to_merge<std::size_t>(2)), with_last(waves));
}

std::size_t saved_words(const Function& function, const Op& loop) {
  std::size_t words = 0;
  for (const ValueId sums : loop.results) words += words_of(function.shape(sums));
  return words;
}

// One group reads the parts back in turn, so many of them first add up in teams.
Values combine_parts(const Part& part, const Values& sums) {
  Builder& builder = part.count.builder();
  const Integer has_teams = !(part.count <= max_parts_without_teams);
  const Integer size = has_teams.choose(part.count.like(team_size), part.count);
  const Integer team = has_teams.choose(part.place / team_size, part.place.like(0));
  const auto stage = [&](const Values& arguments) {
    const Integer is_first = Integer(builder, arguments[0]).equals(0);
    const Integer is_last(builder, arguments[1]);
    const Integer teams = is_last.choose((part.count + (team_size - 1)) / team_size, size.like(1));
    const Integer team_slot = part.first_slot + (team * size * part.slot_step);
    const Part own{is_first.choose(min(size, part.count - (team * size)), teams),
                   is_first.choose(part.place - (team * size), is_last.choose(team, team.like(0))),
                   is_first.choose(team_slot, part.first_slot),
                   is_first.choose(part.slot_step, part.slot_step * team_size)};
    // A team's count is beside its second slot, and so is never the whole's.
    const Integer counter =
        own.first_slot + (is_first & has_teams).choose(own.slot_step, size.like(0));
    Values merged = merge(own, counter, {arguments.begin() + 2, arguments.end()});
    merged[0] = (is_last & Integer(builder, merged[0])).id();
    return merged;
  };
  Values initials = sums;
  initials.insert(initials.begin(), builder.constant(boolean, 1));
  return builder.for_range(builder.constant(u32, 0), (has_teams.to(u32) + 1).id(),
                           builder.constant(u32, 1), initials, stage, {.is_rolled = true});
}

}  // namespace iron::passes::tiles
