#include <algorithm>
#include <map>

#include "compiler/trace/trace.h"
#include "harness/commands.h"
#include "harness/job/output.h"
#include "harness/setup/metal_files.h"
#include "harness/setup/registry.h"
#include "harness/ship/artifacts.h"
#include "measure/records/exit_status.h"
#include "runtime/compile.h"
#include "runtime/cuda/nvrtc.h"
#include "support/errors.h"
#include "support/output_file.h"

namespace iron::runner {
namespace {

// A Metal file is its own code, so there is nothing to write for it. It only has to compile.
std::vector<events::File> select_files(const requests::Build& request) {
  const auto matches = [&](const std::string& name) {
    return name.find(request.selection.filter) != std::string::npos;
  };
  std::vector<events::File> files = check_project_files(request.project.metal);
  std::erase_if(files, [&](const events::File& file) {
    return !matches(file.path) && std::ranges::none_of(file.kernels, matches);
  });
  return files;
}

std::vector<Kernel> select_kernels(const requests::Selection& selection, bool may_be_none) {
  std::vector<DType> dtypes;
  std::ranges::transform(selection.dtypes, std::back_inserter(dtypes), parse_dtype);
  std::vector<Kernel> kernels;
  std::vector<std::string> names;
  bool any_matched = false;
  for (const detail::KernelDefinition* definition : dsl::registered_kernels()) {
    if (names.emplace_back(definition->name).find(selection.filter) == std::string::npos) continue;
    any_matched = true;
    for (const Kernel& kernel : dsl::instances_of(*definition)) {
      if (dtypes.empty() || std::ranges::find(dtypes, kernel.dtype()) != dtypes.end())
        kernels.push_back(kernel);
    }
  }
  if (may_be_none) return kernels;
  if (names.empty() && selection.filter.empty()) throw usage_error("this project has no kernel");
  if (!any_matched)
    throw usage_error("no kernel has '{}' in its name{}", selection.filter,
                      suggestion(selection.filter, names));
  if (kernels.empty())
    throw usage_error("no selected kernel supports {}", join(selection.dtypes, " or "));
  return kernels;
}

void write(const events::Subject& subject, std::string_view kind, const Path& path,
           std::string_view text) {
  check_replaceable(path, FileKind::artifact);
  update_file(path, text);
  send(events::Artifact{subject.name, subject.dtype, std::string(kind), path});
}

Artifact write_artifact(const Kernel& kernel, const ArtifactKind& kind,
                        const ArtifactOptions& options, const Path& folder,
                        const events::Subject& subject) {
  Artifact artifact = make_artifact(kernel, kind, options);
  if (!artifact.conflict.empty()) throw usage_error("{}", artifact.conflict);
  for (const std::string& warning : artifact.warnings) send(events::Warning{subject, warning});
  const Path path = folder / (kernel.entry_name() + std::string(kind.extension));
  write(subject, kind.name, path, artifact.text);
  if (artifact.plan) write(subject, "plan", path.string() + ".json", abi::to_json(*artifact.plan));
  return artifact;
}

// `a_f32` at f16 and `a` at f32 and f16 would have the same files and the same functions.
void check_distinct(const std::vector<Kernel>& kernels) {
  std::map<std::string, std::string_view> owners;
  for (const Kernel& kernel : kernels) {
    const auto [owner, is_new] =
        owners.emplace(launcher::name_for("", kernel.entry_name()), kernel.name());
    if (is_new || owner->second == kernel.name()) continue;
    throw usage_error("the kernels {} and {} would both be built as {}: rename one", owner->second,
                      kernel.name(), owner->first);
  }
}

void check_files(const std::vector<Kernel>& kernels, const std::vector<const ArtifactKind*>& kinds,
                 const requests::Build& request) {
  for (const Kernel& kernel : kernels) {
    for (const ArtifactKind* kind : kinds) {
      const std::string code = kernel.entry_name() + std::string(kind->extension);
      const std::string launcher = launcher::name_for(request.prefix, kernel.entry_name());
      std::vector<std::string> names{code};
      if (kind->target) names.push_back(code + ".json");
      if (kind->target == device::Target::cuda)
        names.insert(names.end(), {launcher + ".h", launcher + ".c"});
      for (const std::string& name : names)
        check_replaceable(request.output / name, FileKind::artifact);
    }
  }
}

using Launchers = std::vector<std::pair<events::Subject, launcher::Subject>>;

// Returns whether all went well. CUDA source is of use without NVRTC, so its lack is no failure.
bool write_launchers(const Launchers& launchers, const Path& folder) {
  namespace cuda = device::cuda;
  if (launchers.empty()) return true;
  // One that cannot be written again must not stay beside newer code.
  const auto remove_earlier = [&](const launcher::Subject& one) {
    for (const char* suffix : {".h", ".c"}) std::filesystem::remove(folder / (one.name + suffix));
  };
  std::string compiler;
  try {
    compiler = cuda::nvrtc_version();
  } catch (const Error& error) {
    send(events::Warning{{}, formatted("no C launcher was written, since {}", error.what())});
    for (const auto& [subject, one] : launchers) remove_earlier(one);
    return true;
  }
  std::vector<std::string> sources(launchers.size());
  std::vector<std::string> failures(launchers.size());
#pragma omp parallel for schedule(dynamic)
  for (std::size_t k = 0; k < launchers.size(); ++k) {
    const launcher::Subject& one = launchers[k].second;
    const cuda::CompileOptions options{
        one.capability, one.is_portable ? cuda::Output::ptx : cuda::Output::cubin,
        one.generated.source.fast_math, one.generated.source.contracts};
    try {
      const std::string code =
          cuda::compile(one.generated.source.text(), options, device::KernelCache::standard());
      sources[k] = launcher::source_for(one, code, compiler);
    } catch (...) {
      failures[k] = current_exception_message();
    }
  }
  for (std::size_t k = 0; k < launchers.size(); ++k) {
    const auto& [subject, one] = launchers[k];
    if (sources[k].empty()) {
      send(events::Failure{subject, failures[k]});
      remove_earlier(one);
      continue;
    }
    write(subject, "header", folder / (one.name + ".h"), launcher::header_for(one));
    write(subject, "launcher", folder / (one.name + ".c"), sources[k]);
  }
  return std::ranges::none_of(sources, &std::string::empty);
}

}  // namespace

int build(const requests::Build& request) {
  std::vector<const ArtifactKind*> kinds;
  for (const std::string& name : request.code.emit.empty()
                                     ? std::vector<std::string>{"msl", "cuda", "cpu"}
                                     : request.code.emit) {
    kinds.push_back(&artifact_kind(name));
  }
  const std::vector<events::File> files = select_files(request);
  const std::vector<Kernel> kernels = select_kernels(request.selection, !files.empty());
  const ArtifactOptions options{
      request.code,
      std::make_shared<WinnerLookup>(kernels, request.project, request.code.constants),
      request.prefix};
  check_code_options(options, kernels);
  check_distinct(kernels);
  check_files(kernels, kinds, request);

  send(events::Start{std::string(events::protocol_version)});
  int status = events::exit_success;
  for (const events::File& file : files) {
    send(file);
    if (!file.ok) status = events::exit_usage;
  }
  Launchers launchers;
  for (const Kernel& kernel : kernels) {
    const events::Subject subject{std::string(kernel.name()), device::dtype_label(kernel), "", ""};
    std::string last_failure;
    std::optional<launcher::Subject> launcher;
    for (const ArtifactKind* kind : kinds) {
      try {
        Artifact artifact = write_artifact(kernel, *kind, options, request.output, subject);
        if (artifact.launcher) launcher = std::move(artifact.launcher);
      } catch (...) {
        const std::string failure = current_exception_message();
        if (failure != last_failure) send(events::Failure{subject, failure});
        last_failure = failure;
        status = events::exit_usage;
      }
    }
    if (launcher) launchers.emplace_back(subject, std::move(*launcher));
  }
  if (!write_launchers(launchers, request.output)) status = events::exit_usage;
  send(events::Done{});
  return status;
}

}  // namespace iron::runner
