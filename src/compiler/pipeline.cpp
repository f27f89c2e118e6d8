#include "compiler/pipeline.h"

#include <algorithm>

#include "compiler/ir/text/print.h"
#include "compiler/ir/tile_atomics.h"
#include "compiler/ir/tiles.h"
#include "compiler/ir/uniformity.h"
#include "compiler/ir/verify.h"
#include "compiler/ir/walk.h"
#include "compiler/scalar/collectives.h"
#include "compiler/scalar/cse.h"
#include "compiler/scalar/dce.h"
#include "compiler/scalar/fold.h"
#include "compiler/scalar/launch_checks.h"
#include "compiler/scalar/licm.h"
#include "compiler/scalar/mask_loads.h"
#include "compiler/scalar/positions.h"
#include "compiler/scalar/small_numbers.h"
#include "compiler/scalar/ssa.h"
#include "compiler/scalar/structurize.h"
#include "compiler/scalar/target_support.h"
#include "compiler/scalar/unpack_nibbles.h"
#include "compiler/scalar/unroll.h"
#include "compiler/scalar/widen.h"
#include "compiler/targets/cpu/guard_accesses.h"
#include "compiler/targets/cpu/loop_fission.h"
#include "compiler/targets/cpu/loop_interchange.h"
#include "compiler/targets/cpu/predicate.h"
#include "compiler/targets/cpu/tile/isolate.h"
#include "compiler/targets/cpu/tile/lower.h"
#include "compiler/targets/cpu/tile/pack_operands.h"
#include "compiler/targets/cpu/unswitch_guards.h"
#include "compiler/targets/cuda/coarsen.h"
#include "compiler/targets/cuda/dependent_launch.h"
#include "compiler/targets/cuda/pack_pairs.h"
#include "compiler/targets/cuda/tile/address_analysis.h"
#include "compiler/targets/cuda/tile/assume_alignment.h"
#include "compiler/targets/cuda/tile/async_mma.h"
#include "compiler/targets/cuda/tile/fuse_scales.h"
#include "compiler/targets/cuda/tile/reuse.h"
#include "compiler/targets/cuda/tile/schedule_tiles.h"
#include "compiler/targets/cuda/tile/software_pipeline.h"
#include "compiler/targets/cuda/tile/warp_specialize.h"
#include "compiler/tile/algebra.h"
#include "compiler/tile/distribute.h"
#include "compiler/tile/emulate_dots.h"
#include "compiler/tile/induction.h"
#include "compiler/tile/insert_barriers.h"
#include "compiler/tile/print_tiles.h"
#include "compiler/tile/shapes/flatten.h"
#include "compiler/tile/shapes/fold_rearrangements.h"
#include "compiler/tile/shapes/pad.h"
#include "compiler/tile/shared_memory.h"
#include "compiler/tile/stage.h"
#include "compiler/tile/verify.h"
#include "compiler/tile/views/recover_views.h"
#include "support/numbers.h"

namespace iron::passes {
namespace {

using ir::Function;

class Pipeline {
 public:
  using Pass = std::function<Function(const Function&)>;

  Pipeline(Function function, const Options& options)
      : function_(std::move(function)), options_(&options) {}

  void require(std::string_view name, const Pass& pass) {
    function_ = pass(function_);
    ir::verify(function_, name);
    if (options_->observer) options_->observer(name, [&] { return ir::print(function_); });
  }

  void improve(std::string_view name, const Pass& pass) {
    if (options_->optimize) require(name, pass);
  }

  // Few kernels need such a pass, and for the rest it would only make a copy.
  void require_if(bool is_needed, std::string_view name, const Pass& pass) {
    if (is_needed || options_->observer) require(name, pass);
  }

  template <class Test>
  bool has_op(const Test& test) const {
    return ir::any_op(function_.body, [&](const ir::Op& op) { return test(function_, op); });
  }

  void tidy() {
    improve("fold", fold_constants);
    improve("cse", merge_common_expressions);
    improve("dce", remove_dead_code);
  }

  // The passes that need this analysis run it for themselves. Here it is only shown.
  void show_uniformity() const {
    if (!options_->observer) return;
    options_->observer("uniformity", [&] {
      const ir::Uniformity uniformity(function_, {});
      return ir::print(function_, [&](ir::ValueId value) { return to_string(uniformity[value]); });
    });
  }

  Function take() { return std::move(function_); }

 private:
  Function function_;
  const Options* options_;
};

// What follows depends on seeing through variables and dead code, so none of this is optional.
void lower_tiles(Pipeline& passes) {
  passes.require("ssa", promote_variables);
  passes.require("fold", fold_constants);
  passes.require("dce", remove_dead_code);
  passes.require("tile-verify", tiles::verify_tiles);
  passes.require_if(passes.has_op(tiles::prints_tile), "print-tiles", tiles::expand_tile_prints);
  passes.require("flatten", tiles::flatten_tiles);
  passes.require("fold-rearrangements", tiles::fold_rearrangements);
  passes.require_if(passes.has_op(ir::is_view_atomic), "tile-atomics", ir::index_view_atomics);
  passes.require("tile-algebra", tiles::simplify_algebra);
  passes.require("dce", remove_dead_code);
  passes.require("split-verify", tiles::verify_splitting);
}

void recover_structure(Pipeline& passes, Assumer* assumer) {
  passes.improve("induction", tiles::expand_induction_variables);
  passes.tidy();
  passes.improve("recover-views",
                 [&](const Function& input) { return tiles::recover_views(input, assumer); });
  passes.improve("tile-algebra", tiles::simplify_algebra);
  passes.tidy();
}

void emulate_dots(Pipeline& passes, const tiles::Machine& machine) {
  const bool is_needed = passes.has_op(tiles::multiplies_bytes);
  passes.require_if(is_needed, "emulate-dots",
                    [&](const Function& input) { return tiles::emulate_dots(input, machine); });
  passes.require_if(is_needed, "dce", remove_dead_code);
}

void lower_gpu_tiles(Pipeline& passes, const tiles::Machine& machine, Assumer* assumer) {
  const auto on_machine = [&](Function (*pass)(const Function&, const tiles::Machine&)) {
    return [&machine, pass](const Function& function) { return pass(function, machine); };
  };
  const auto assuming = [&](Function (*pass)(const Function&, const tiles::Machine&, Assumer*)) {
    return [&machine, assumer, pass](const Function& function) {
      return pass(function, machine, assumer);
    };
  };
  passes.require("pad", on_machine(tiles::pad_tiles));
  if (machine.is_cuda()) {
    passes.improve("induction", tiles::expand_induction_variables);
    passes.improve("address-analysis", tiles::analyse_addresses);
    passes.tidy();
  }
  emulate_dots(passes, machine);  // Address analysis may have transposed an operand.
  if (machine.is_cuda()) {
    passes.improve("fuse-scales", on_machine(tiles::fuse_scales));
    passes.improve("reuse", on_machine(tiles::order_for_reuse));
    passes.improve("assume-alignment", assuming(tiles::assume_alignment));
  }
  passes.require("insert-barriers", tiles::insert_barriers);
  if (machine.is_cuda()) {
    passes.improve("schedule-tiles", assuming(tiles::schedule_tiles));
    passes.improve("warp-specialize", assuming(tiles::specialize_warps));
    passes.improve("software-pipeline", assuming(tiles::pipeline_loads));
  }
  passes.require("stage", on_machine(tiles::stage_operands));
  if (machine.is_cuda()) passes.improve("async-mma", on_machine(tiles::overlap_products));
  passes.require("distribute", on_machine(tiles::distribute));
  passes.require("fold", fold_constants);
  passes.improve("cse", merge_common_expressions);
  passes.require("dce", remove_dead_code);
  passes.require("shared-memory", on_machine(tiles::check_shared_memory));
}

void fit_to_cuda_launch(Pipeline& passes, const Options& options) {
  passes.improve("precompute", [&](const Function& input) {
    return options.precomputation == nullptr ? input
                                             : precompute_divisions(input, *options.precomputation);
  });
  if (options.gpu.capability >= 90 && options.role != detail::PlanRole::only) {
    passes.require("dependent-launch", [&](const Function& input) {
      return place_launch_dependencies(input, options.role);
    });
  }
}

void lower_to_cpu_loops(Pipeline& passes, bool has_tiles) {
  passes.improve("loop-interchange", interchange_loops);
  passes.tidy();
  if (has_tiles) passes.require("tile-isolate", cpu_tiles::isolate_tiles);
  passes.require("predicate", predicate_divergent_synchronization);
  passes.require("loop-fission", fission_at_barriers);
  if (has_tiles) passes.require("tile-loops", cpu_tiles::lower_to_loops);
  passes.improve("unswitch-guards", unswitch_guards);
  passes.improve("dce", remove_dead_code);
}

}  // namespace

Function lower(Function function, Target target, const Options& options) {
  require_support(function, target);
  const bool has_tiles = ir::uses_tiles(function);
  const bool is_triton = function.language == ir::Language::triton;
  const bool has_nibbles = has_dtype(function, is_packed);
  const bool has_fp8 = has_dtype(function, is_fp8);
  const bool masks_loads = !is_triton && may_select_loads(function);
  const auto threads =
      static_cast<unsigned>(function.schedule.value_or(ir::Schedule()).group.volume());
  Pipeline passes(std::move(function), options);
  passes.require("requirements", drop_requirements);
  passes.require("structurize", structurize);
  if (masks_loads) {
    passes.require("ssa", promote_variables);
    passes.require("dce", remove_dead_code);
    passes.require("mask-loads", mask_selected_loads);
  } else {
    passes.improve("ssa", promote_variables);
  }
  passes.tidy();
  if (has_nibbles && !options.optimize) {  // It must see the strides as the launch's checks do.
    passes.require("ssa", promote_variables);
    passes.require("fold", fold_constants);
  }
  passes.require_if(has_nibbles, "unpack-nibbles",
                    [&](const Function& input) { return unpack_nibbles(input, target); });
  if (has_tiles) lower_tiles(passes);
  if (has_tiles && is_triton) recover_structure(passes, options.assumer);
  if (is_triton && target == Target::cpu) {
    passes.require("guard-accesses",
                   [&](const Function& input) { return guard_accesses(input, options.assumer); });
  }
  if (has_tiles && target != Target::cpu)
    lower_gpu_tiles(passes, {target, options.gpu, threads}, options.assumer);
  if (has_tiles && target == Target::cpu) {
    emulate_dots(passes, {target, options.gpu, threads});
    passes.require("pack-operands", cpu_tiles::pack_dot_operands);
  }
  passes.improve("unroll", unroll_loops);
  passes.improve("fold", fold_constants);
  passes.improve("ssa", promote_variables);  // Unrolling has made more indices constant.
  passes.require_if(has_fp8, "expand-fp8",
                    [&](const Function& input) { return expand_fp8(input, target, options.gpu); });
  passes.require("widen", widen_narrow_types);
  if (has_tiles && target == Target::cuda) {
    passes.improve("fold", fold_constants);
    passes.improve("pack-pairs", pack_pairs);
    passes.improve("dce", remove_dead_code);
  }
  passes.improve("licm", hoist_loop_invariants);
  passes.tidy();
  passes.show_uniformity();

  // MSL is neither coarsened nor tied to a group size: anyone can dispatch it on the author's grid.
  if (target == Target::cuda) passes.improve("coarsen", coarsen_threads);
  if (target != Target::cpu) {
    passes.require("collectives",
                   [&](const Function& input) { return lower_group_reductions(input, target); });
  }
  if (target != Target::msl) passes.require("positions", lower_positions);
  passes.tidy();
  if (target == Target::cuda) fit_to_cuda_launch(passes, options);
  if (target == Target::cpu) lower_to_cpu_loops(passes, has_tiles);
  return passes.take();
}

std::vector<std::string> pass_names(Target target) {
  std::vector<std::string> names;
  ir::Signature signature;
  signature.schedule = {simd_size};
  ir::Builder with_tile(signature, {});
  const ir::ValueId tile = with_tile.make_tile(ir::Opcode::tile_index, {}, u32, {1, 1});
  with_tile.apply(ir::Opcode::select, {with_tile.constant(boolean, 1), tile, tile});
  lower(with_tile.finish(), target, {.observer = [&](std::string_view name, const auto& /*text*/) {
          if (std::ranges::find(names, name) == names.end()) names.emplace_back(name);
        }});
  return names;
}

}  // namespace iron::passes
