#include "compiler/targets/cuda/tile/sharing.h"

#include "compiler/ir/walk.h"
#include "compiler/targets/cuda/tile/dependence.h"
#include "compiler/tile/induction.h"
#include "compiler/tile/insert_barriers.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

// L2 soon drops a streamed tile. With more readers, or in a longer wave whose groups drift apart,
// it would be gone before the last had come.
constexpr unsigned max_brief_bytes = 3 << 20;  // For each multiprocessor
constexpr unsigned max_streaming_readers = 4;

// Each streamed byte comes a little more slowly, and past this many that costs more than L2 saves.
constexpr std::uint64_t max_streamed_bytes = 192 << 20;

// So few groups on a slope differ little, and gain more from running together and sharing L2.
constexpr unsigned max_short_slope = 10;

class SharingFinder {
 public:
  SharingFinder(const Function& function, const RingPlan& plan, const Machine& machine,
                Assumer* assumer)
      : function_(&function),
        plan_(&plan),
        machine_(machine),
        assumer_(assumer),
        dependence_(function, Prefetchable(function, machine)) {}

  Sharing run() {
    order_groups();
    if (const auto rounds = count_all_rounds();
        rounds && is_one_wave_of(max_brief_bytes, *rounds)) {
      stream_loads(*rounds);
      if (is_one_wave_of(max_unpaired_bytes, *rounds)) return std::move(sharing_);
    }
    pair_loads();
    follow_slope();
    return std::move(sharing_);
  }

 private:
  bool is_common(const Prefetch& load, unsigned axis) const {
    return load.is_in_loop && load.has_tma && !dependence_.varies_along(*load.ops[0], axis);
  }

  std::size_t common_bytes(unsigned axis) const {
    std::size_t bytes = 0;
    bool is_used = false;
    for (const Prefetch& load : plan_->loads) {
      bytes += is_common(load, axis) ? load.bytes() : 0;
      is_used = is_used || dependence_.varies_along(*load.ops[0], axis);
    }
    return is_used ? bytes : 0;
  }

  // Groups along an axis that read the same tiles should run together.
  void order_groups() {
    auto& axes = sharing_.order.axes;
    std::ranges::stable_sort(axes, std::greater(),
                             [&](unsigned axis) { return common_bytes(axis); });
    // Such a load is shared along the second axis, or may be, as experts' weights are by their
    // tiles.
    sharing_.order.is_banded =
        common_bytes(axes[0]) > 0 && std::ranges::any_of(plan_->loads, [&](const Prefetch& load) {
          return load.is_in_loop && load.has_tma && dependence_.varies_along(*load.ops[0], axes[0]);
        });
  }

  // Returns the rounds of all groups together, if the loads are in one loop that the host can
  // count.
  std::optional<Integer> count_all_rounds() const {
    std::vector<const Op*> loads;
    for (const Prefetch& load : plan_->loads) {
      if (load.is_in_loop) loads.push_back(load.ops[0]);
    }
    const auto has_them_all = [&](const Op& loop) {
      const auto is_among = [&](const Op& op) { return std::ranges::count(loads, &op) > 0; };
      return loop.code == Opcode::for_range &&
             std::ranges::count_if(loop.blocks[0].ops, is_among) == std::ssize(loads);
    };
    const auto loop = std::ranges::find_if(function_->body.ops, has_them_all);
    if (assumer_ == nullptr || loads.empty() || loop == function_->body.ops.end())
      return std::nullopt;
    HostValues host(*assumer_, *function_);
    Values bounds;
    for (const ValueId bound : loop->controls()) bounds.push_back(host(bound).id());
    return count_rounds(*assumer_, bounds).to(u64) * count_groups(*assumer_).to(u64);
  }

  // Whether the launch is one wave, and loads at most so much for each multiprocessor.
  bool is_one_wave_of(unsigned bytes, Integer rounds) const {
    std::size_t round_bytes = 0;
    for (const Prefetch& load : plan_->loads) round_bytes += load.is_in_loop ? load.bytes() : 0;
    const std::uint64_t processors = machine_.gpu.multiprocessors;
    const Integer is_one_wave = count_groups(*assumer_) <= processors;
    return assumer_->prefer(is_one_wave & (rounds * round_bytes <= processors * bytes))
        .value_or(false);
  }

  // The few groups that want such a tile ask for it together. To keep it after that would displace
  // what other kernels have left in L2, and make them write it back.
  void stream_loads(Integer rounds) {
    const std::vector<unsigned> accesses = count_accesses(*function_);
    for (const Prefetch& load : plan_->loads) {
      if (!load.is_in_loop || !load.has_tma || accesses[load.ops[0]->array()] != 1) continue;
      Integer readers = number(*assumer_, 1);
      for (unsigned axis = 0; axis < 3; ++axis) {
        if (is_common(load, axis))
          readers = readers * Integer(*assumer_, assumer_->position(Opcode::group_count, axis));
      }
      const Integer is_small = rounds * load.bytes() <= readers.to(u64) * max_streamed_bytes;
      if (assumer_->prefer((readers <= max_streaming_readers) & is_small).value_or(false))
        sharing_.streamed_loads.insert(load.ops[0]);
    }
  }

  void pair_loads() {
    auto& axes = sharing_.order.axes;
    if (common_bytes(axes[0]) == 0) return;
    // Clusters take longer to start and to end, so a grid with no pairs along that axis gets none.
    const auto has_pairs = [&](unsigned axis) {
      return assumer_ == nullptr || assumer_->prefer(keeps_pairs(*assumer_, axis)).value_or(true);
    };
    if (!has_pairs(axes[0])) {
      if (common_bytes(axes[1]) == 0 || !has_pairs(axes[1])) return;
      std::swap(axes[0], axes[1]);
    }
    if (polls()) return;
    for (const Prefetch& load : plan_->loads) {
      if (is_common(load, axes[0]) && load.staging.shape().rows % 16 == 0)
        sharing_.paired_loads.insert(load.ops[0]);
    }
  }

  void follow_slope() {
    // Code for every launch would hold the bands' sizes in registers, and spill. A kernel that
    // polls may count on the groups before it having started.
    if (assumer_ == nullptr || sharing_.cluster() > 1 || polls()) return;
    const std::optional<Slope> slope = find_slope(*function_);
    if (!slope) return;
    const Integer length(*assumer_, assumer_->position(Opcode::group_count, slope->axis));
    if (!assumer_->prefer(length <= max_short_slope).value_or(false)) sharing_.order.slope = slope;
  }

  // A pair moves in step, so neither may be able to wait for the other.
  bool polls() const {
    const std::vector<unsigned> uses = count_uses(*function_);
    const auto looks = [&](const Op& op) {
      return form_of(op.code) == Form::atomic ||
             (op.code == Opcode::scatter_atomic && !op.results.empty() && uses[op.result()] > 0);
    };
    return any_op(function_->body,
                  [&](const Op& op) { return is_loop(op.code) && any_op(op, looks); });
  }

  const Function* function_;
  const RingPlan* plan_;
  Machine machine_;
  Assumer* assumer_;
  Dependence dependence_;
  Sharing sharing_;
};

}  // namespace

Sharing find_sharing(const Function& function, const RingPlan& plan, const Machine& machine,
                     Assumer* assumer) {
  return SharingFinder(function, plan, machine, assumer).run();
}

}  // namespace iron::passes::tiles
