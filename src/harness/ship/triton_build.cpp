// iron/detail/triton_build.h.
#include <iron/detail/triton_build.h>

#include "compiler/triton/import.h"
#include "compiler/triton/syntax/parse.h"
#include "harness/ship/artifacts.h"
#include "runtime/cuda/architecture.h"
#include "runtime/cuda/nvrtc.h"
#include "support/errors.h"
#include "support/output_file.h"

namespace iron::detail {
namespace {

namespace cuda = device::cuda;
namespace launcher = runner::launcher;

void check_parameters(const triton::Imported& imported) {
  const ir::Function& function = imported.function;
  for (const triton::Binding& binding : imported.bindings) {
    if (binding.argument == triton::any_memory || binding.kind == triton::Binding::Kind::address) {
      throw error_at(
          function.line,
          "{} cannot be emitted, since it uses addresses as numbers or chooses between tensors",
          function.name);
    }
  }
  if (imported.bindings.size() > ir::max_parameters) {
    throw error_at(function.line, "{} has {} parameters, and an emitted kernel has at most {}",
                   function.name, imported.bindings.size(), ir::max_parameters);
  }
}

passes::ExampleLaunch example_launch(const triton::Imported& imported, Dim3 programs,
                                     const std::vector<ConstValue>& values) {
  passes::ExampleLaunch example{programs, {}};
  for (const auto& [kind, argument, dtype, counted] : imported.bindings) {
    example.parameters.push_back(
        values.at(argument).bits(kind == triton::Binding::Kind::tensor ? u64 : dtype));
  }
  return example;
}

std::string compiled(const emit::Source& source, int capability, cuda::Output output) {
  return cuda::compile(source.text(), {capability, output, source.fast_math, source.contracts},
                       device::KernelCache::standard());
}

void add_launcher(const launcher::Subject& subject, BuiltFiles& files) {
  const std::string code = compiled(subject.generated.source, subject.capability,
                                    subject.is_portable ? cuda::Output::ptx : cuda::Output::cubin);
  files[subject.name + ".h"] = launcher::header_for(subject);
  files[subject.name + ".c"] = launcher::source_for(subject, code, cuda::nvrtc_version());
}

void add_files(const triton::Imported& imported, std::string_view kind, const TritonBuild& build,
               BuiltFiles& files) {
  if (kind != "msl" && kind != "cuda" && kind != "ptx")
    throw usage_error("a Triton kernel is emitted as msl, cuda or ptx, and not as '{}'", kind);
  const passes::CudaGpu gpu =
      build.arch.empty() ? passes::CudaGpu() : cuda::architecture_named(build.arch);
  const auto function = std::make_shared<ir::Function>(imported.function);
  device::Specialization specialization{.group = imported.threads, .traced = function};
  specialization.passes.gpu = gpu;
  if (kind != "msl" && build.programs) {  // Nothing would check what MSL assumed.
    specialization.example = example_launch(imported, *build.programs, build.example);
    specialization.example->is_only_variant = true;
    // Whether splitting pays would be assumed too, and launches refused only for their size.
    function->splitting = {ir::Splitting::Kind::split_k, 1};
  }
  const device::Generated generated =
      device::generate(kind == "msl" ? device::Target::msl : device::Target::cuda, specialization);
  const emit::Source& source = generated.source;
  const std::string name = launcher::name_for(build.prefix, imported.function.name);
  const std::string file = name + std::string(runner::artifact_kind(kind).extension);
  files[file] = kind == "ptx" ? compiled(source, gpu.capability, cuda::Output::ptx) : source.text();
  files[file + ".json"] = abi::to_json(source.plan);
  if (kind != "cuda") return;
  add_launcher(
      {name, generated, imported.function.line, {}, {}, {}, gpu.capability, build.arch.empty()},
      files);
}

}  // namespace

BuiltFiles build_triton_kernel(std::string_view ttir, const TritonOptions& options,
                               const TritonBuild& build) {
  const triton::Module module = triton::parse(ttir);
  triton::ImportOptions import_options{options.warps, options.contracts, build.aliased};
  import_options.keeps_signature = true;
  const triton::Imported imported = triton::import_kernel(module, import_options);
  check_parameters(imported);
  BuiltFiles files;
  for (const std::string& kind : build.kinds) add_files(imported, kind, build, files);
  return files;
}

void save_built_files(const std::string& folder, const BuiltFiles& files) {
  for (const auto& [name, text] : files) check_replaceable(Path(folder) / name, FileKind::artifact);
  for (const auto& [name, text] : files) update_file(Path(folder) / name, text);
}

}  // namespace iron::detail
