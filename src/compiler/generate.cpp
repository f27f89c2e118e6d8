#include "compiler/generate.h"

#include "compiler/ir/tiles.h"
#include "compiler/ir/walk.h"
#include "compiler/trace/trace.h"

namespace iron::device {
namespace {

emit::Source emit_for(Target target, const ir::Function& function, const emit::Options& options) {
  if (target == Target::cuda) return emit::emit_cuda(function, options);
  return target == Target::cpu ? emit::emit_cpu(function, options)
                               : emit::emit_msl(function, options);
}

// A scalar that only a requirement reads still needs a value.
void mark_checked_parameters(const passes::LaunchChecks& checks, abi::LaunchPlan& plan) {
  std::vector<unsigned> uses = ir::count_uses(checks.function);
  for (const passes::LaunchCheck& check : checks.checks) ++uses[check.value];
  for (std::size_t i = 0; i < plan.parameters.size(); ++i) {
    plan.parameters[i].is_used = plan.parameters[i].is_used || uses[i] > 0;
  }
}

}  // namespace

bool needs_group_size(const ir::Function& traced, Target target) {
  return target != Target::msl || ir::uses_tiles(traced);
}

Generated generate(Target target, const Specialization& specialization) {
  ir::Function function = *specialization.traced;
  const bool is_for_one_group = needs_group_size(function, target);
  if (is_for_one_group) function.schedule = {specialization.group, specialization.partial_groups};
  passes::LaunchChecks checks = passes::find_launch_checks(function);
  std::optional<passes::Assumer> assumer;
  passes::Options options = specialization.passes;
  if (specialization.example) options.assumer = &assumer.emplace(function, *specialization.example);
  // Code that is shipped has launchers of its own, which know nothing of this.
  passes::Precomputation precomputation;
  if (specialization.example && !specialization.example->is_only_variant)
    options.precomputation = &precomputation;
  auto lowered =
      std::make_shared<const ir::Function>(passes::lower(std::move(function), target, options));
  emit::Source source = emit_for(target, *lowered, specialization.emit);
  if (is_for_one_group) {
    source.plan.group = specialization.group;
    source.plan.partial_groups = specialization.partial_groups;
  }
  mark_checked_parameters(checks, source.plan);
  passes::Assumptions assumptions = assumer ? assumer->conclude() : passes::Assumptions();
  if (!assumptions.is_empty())
    source.kernel.insert(0, "// This is for only the launches that are like an example.\n");
  return {std::move(source), std::move(checks), std::move(lowered), std::move(assumptions),
          std::move(precomputation)};
}

Generated generate(const Kernel& kernel, Target target, Specialization specialization) {
  if (!specialization.traced) {
    specialization.traced =
        std::make_shared<const ir::Function>(dsl::trace(kernel, specialization.constants).function);
  }
  return generate(target, specialization);
}

}  // namespace iron::device
