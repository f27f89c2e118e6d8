#include "harness/ship/artifacts.h"

#include <algorithm>
#include <array>

#include "compiler/ir/text/print.h"
#include "compiler/trace/trace.h"
#include "harness/setup/flags.h"
#include "runtime/apple/xcrun.h"
#include "runtime/compile.h"
#include "runtime/cuda/architecture.h"
#include "runtime/cuda/nvrtc.h"
#include "runtime/cuda/resources.h"
#include "runtime/store/open_store.h"
#include "support/errors.h"

namespace iron::runner {
namespace {

using device::Target;

constexpr std::array kinds{
    ArtifactKind{"msl", ".metal", Target::msl}, ArtifactKind{"metallib", ".metallib", Target::msl},
    ArtifactKind{"cuda", ".cu", Target::cuda},  ArtifactKind{"ptx", ".ptx", Target::cuda},
    ArtifactKind{"cpu", ".cpp", Target::cpu},   ArtifactKind{"ir", ".ir", std::nullopt}};

// Whether no `require` rules out this group size, whatever the scalars turn out to be.
bool may_accept(ir::Function traced, Dim3 group) {
  traced.schedule = {group};
  const passes::LaunchChecks found = passes::find_launch_checks(traced);
  return std::ranges::none_of(found.checks, [&](const passes::LaunchCheck& check) {
    return check.kind == passes::LaunchCheck::Kind::condition &&
           found.function.equals(check.value, 0);
  });
}

Dim3 group_size_for(const ir::Function& traced, const std::vector<std::uint64_t>& given,
                    std::optional<Dim3> tuned) {
  std::vector<Dim3> choices{256, 128, 512, 1024, 64, 32, {16, 16}, {32, 8}, {8, 8}, {32, 32}};
  if (tuned) choices.insert(choices.begin(), *tuned);
  if (!given.empty()) choices = {Grid::groups(1, dim3_of(given)).group_size()};
  for (const Dim3 group : choices) {
    if (may_accept(traced, group)) return group;
  }
  throw error_at(traced.line, "{} requires a group size other than {}: give it with --group-size",
                 traced.name, to_string(choices.front()));
}

passes::CudaGpu gpu_for(const ArtifactOptions& options) {
  if (!options.code.arch.empty()) return device::cuda::architecture_named(options.code.arch);
  if (options.is_for_this_gpu) return device::cuda::likely_gpu();
  return device::cuda::requested_architecture().value_or(passes::CudaGpu());
}

// What the command line gives goes over the winner.
BuiltWinner choices_for(const Kernel& kernel, std::optional<Target> target,
                        const ArtifactOptions& options) {
  const Constants given = constants_of(options.code.constants);
  BuiltWinner chosen;
  if (target && options.winners) {
    chosen = options.winners->find(kernel, *target,
                                   *target == Target::cuda ? gpu_for(options) : passes::CudaGpu());
  }
  for (const auto& [name, value] : given.entries()) chosen.constants.set(name, value);
  return chosen;
}

device::TracedKernel trace_with(const Kernel& kernel, const BuiltWinner& chosen) {
  try {
    return device::trace_kernel(kernel, chosen.constants);
  } catch (const dsl::MissingConstant& missing) {
    // A winner that was passed over may be why it has no value.
    throw usage_error("{}: give it with --constant NAME=VALUE{}{}", missing.what(),
                      chosen.warnings.empty() ? "" : "\nnote: ", join(chosen.warnings, "\nnote: "));
  }
}

device::Generated generate_with(const device::TracedKernel& traced, const BuiltWinner& chosen,
                                Target target, const ArtifactOptions& options,
                                const passes::Options& pass_options) {
  const Dim3 group = device::needs_group_size(*traced.function, target)
                         ? group_size_for(*traced.function, options.code.group_size, chosen.group)
                         : Dim3();
  device::Specialization specialization = device::specialize(
      traced, options.code.partial_groups ? Grid::threads(1, group) : Grid::groups(1, group));
  specialization.passes = pass_options;
  if (target == Target::cuda) specialization.passes.gpu = gpu_for(options);
  if (options.is_for_usual_launch) specialization.example = passes::usual_launch(*traced.function);
  return device::generate(target, specialization);
}

// Of the constants, it has only this kernel's, and those that its winner left to the setup.
launcher::Subject launcher_of(const Kernel& kernel, device::Generated generated,
                              const BuiltWinner& chosen, const ArtifactOptions& options) {
  launcher::Subject subject{
      .name = launcher::name_for(options.prefix, kernel.entry_name()),
      .generated = std::move(generated),
      .line = detail::Access::definition(kernel).line,
      .constants = chosen.setup_values,
      .defaults = {},
      .tuned_for = chosen.tuned_for,
      .capability = gpu_for(options).capability,
      .is_portable = options.code.arch.empty() && !device::cuda::requested_architecture()};
  for (const dsl::Parameter& parameter : dsl::parameters_of(kernel)) {
    if (const ConstValue* value = chosen.constants.find(parameter.name)) {
      subject.constants.set(parameter.name, *value);
    } else if (parameter.kind == dsl::ParameterKind::constant) {
      subject.defaults.push_back(parameter.name);
    }
  }
  return subject;
}

}  // namespace

const ArtifactKind& artifact_kind(std::string_view name) {
  if (name == "metallib")
    device::apple::compiler_version();  // Throws the reason that there is none.
  std::vector<std::string> names;
  for (const ArtifactKind& kind : kinds) {
    if (kind.name == name) return kind;
    names.emplace_back(kind.name);
  }
  throw usage_error("--emit takes {}, and not '{}'{}", join(names), name, suggestion(name, names));
}

Artifact make_artifact(const Kernel& kernel, const ArtifactKind& kind,
                       const ArtifactOptions& options, const passes::Options& pass_options) {
  const BuiltWinner chosen = choices_for(kernel, kind.target, options);
  device::TracedKernel traced = trace_with(kernel, chosen);
  std::ranges::copy(chosen.warnings, std::back_inserter(traced.warnings));
  if (!kind.target) return {ir::print(*traced.function), std::nullopt, traced.warnings};

  device::Generated generated = generate_with(traced, chosen, *kind.target, options, pass_options);
  Artifact artifact{generated.source.text(), generated.source.plan,   traced.warnings, {},
                    chosen.conflict,         generated.source.remarks};
  if (kind.name == "metallib") {
    artifact.text =
        device::apple::compile_metallib(generated.source, device::KernelCache::standard());
  }
  if (kind.name == "ptx") {
    const device::cuda::CompileOptions to_ptx{gpu_for(options).capability,
                                              device::cuda::Output::ptx, generated.source.fast_math,
                                              generated.source.contracts};
    artifact.text = device::cuda::compile(artifact.text, to_ptx, device::KernelCache::standard());
  }
  if (kind.target == Target::cuda)
    artifact.launcher = launcher_of(kernel, std::move(generated), chosen, options);
  return artifact;
}

Resources cuda_resources(const Artifact& artifact) {
  if (!artifact.launcher) throw internal_error("only CUDA code has resources");
  return device::cuda::resources_of(artifact.launcher->generated.source,
                                    artifact.launcher->capability, *device::open_code_store());
}

void check_code_options(const ArtifactOptions& options, const std::vector<Kernel>& kernels) {
  if (!options.code.arch.empty()) device::cuda::architecture_named(options.code.arch);
  launcher::name_for(options.prefix, "");
  std::vector<std::string> names;
  for (const Kernel& kernel : kernels) {
    for (const dsl::Parameter& parameter : dsl::parameters_of(kernel)) {
      if (parameter.kind != dsl::ParameterKind::tensor) names.push_back(parameter.name);
    }
  }
  const Constants constants = constants_of(options.code.constants);
  for (const auto& [name, value] : constants.entries()) {
    if (std::ranges::find(names, name) != names.end()) continue;
    throw usage_error("no selected kernel has a constant named '{}'{}", name,
                      suggestion(name, names));
  }
}

}  // namespace iron::runner
