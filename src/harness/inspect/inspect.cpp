#include <algorithm>

#include "compiler/trace/trace.h"
#include "harness/commands.h"
#include "harness/job/output.h"
#include "harness/setup/metal_files.h"
#include "harness/setup/registry.h"
#include "harness/ship/artifacts.h"
#include "harness/workload/remarks.h"
#include "measure/records/exit_status.h"
#include "runtime/compile.h"
#include "support/errors.h"

namespace iron::runner {
namespace {

std::vector<events::Record> kernel_list(const requests::MetalOptions& metal) {
  std::vector<events::Record> records;
  for (const detail::KernelDefinition* definition : dsl::registered_kernels()) {
    std::vector<std::string> dtypes;
    std::ranges::transform(dsl::instances_of(*definition), std::back_inserter(dtypes),
                           device::dtype_label);
    records.emplace_back(events::Kernel{definition->name, dtypes, definition->signature,
                                        definition->line.file, definition->line.line});
  }
  for (const events::File& file : check_project_files(metal)) {
    if (!file.ok)
      records.emplace_back(events::Warning{
          {}, formatted("cannot list the kernels of {}:\n{}", file.path, file.message)});
    for (const std::string& name : file.kernels)
      records.emplace_back(events::Kernel{name, {}, "", file.path});
  }
  return records;
}

// Returns the DSL kernel that was asked for, or else adds the names of them all.
std::optional<Kernel> select_kernel(const requests::Inspect& request,
                                    std::vector<std::string>& names) {
  for (const detail::KernelDefinition* definition : dsl::registered_kernels()) {
    if (names.emplace_back(definition->name) != request.kernel) continue;
    if (request.dtypes.size() == 2)
      return detail::Access::make<Kernel>(*definition, parse_dtype(request.dtypes[0]),
                                          parse_dtype(request.dtypes[1]));
    const DType t =
        request.dtypes.empty() ? definition->instances.front().t : parse_dtype(request.dtypes[0]);
    return detail::Access::make<Kernel>(
        *definition, t,
        definition->has_u ? std::optional(definition->instances.front().u) : std::nullopt);
  }
  return std::nullopt;
}

std::vector<events::Record> metal_inspections(const requests::Inspect& request,
                                              std::vector<std::string> names) {
  std::vector<events::Record> records;
  std::string refusals;
  for (const events::File& file : check_project_files(request.project.metal)) {
    if (!file.ok) refusals += '\n' + file.message;
    names.insert(names.end(), file.kernels.begin(), file.kernels.end());
    if (std::ranges::find(file.kernels, request.kernel) == file.kernels.end()) continue;
    if (request.ir || !request.pass.empty() || !request.code.emit.empty() ||
        !request.dtypes.empty() || !request.code.arch.empty()) {
      throw usage_error(
          "{} is a kernel in {}: --ir, --pass, --emit, --arch and --dtype are for the DSL",
          request.kernel, file.path);
    }
    records.emplace_back(
        events::Inspection{request.kernel, "", "parameters",
                           describe_metal_kernel({file.path, request.kernel, request.code.constants,
                                                  request.project.metal})});
  }
  if (!records.empty()) return records;
  throw usage_error("there is no kernel named '{}'{}{}", request.kernel,
                    suggestion(request.kernel, names), refusals);
}

// Returns the target that was asked for, or else the first whose pipeline has the pass.
const ArtifactKind& pipeline_for(const requests::Inspect& request) {
  std::vector<std::string> names{"all"};
  for (const std::string& choice :
       request.code.emit.empty() ? std::vector<std::string>{"cuda", "cpu"} : request.code.emit) {
    const ArtifactKind& kind = artifact_kind(choice);
    if (!kind.target) throw usage_error("--emit ir is the IR before any pass: leave out --pass");
    for (const std::string& name : passes::pass_names(*kind.target)) {
      if (std::ranges::find(names, name) == names.end()) names.push_back(name);
    }
    if (std::ranges::find(names, request.pass) != names.end()) return kind;
  }
  throw usage_error("--pass takes {}, and not '{}'{}", join(names), request.pass,
                    suggestion(request.pass, names));
}

bool wants_resources(const requests::Inspect& request) {
  if (!request.pass.empty()) return false;
  if (request.code.emit.empty()) return !request.ir;
  return std::ranges::any_of(request.code.emit, [](const std::string& kind) {
    return artifact_kind(kind).target == device::Target::cuda;
  });
}

void add_remarks_on(const Kernel& kernel, const Artifact& artifact, std::string_view kind,
                    std::vector<events::Record>& records) {
  const std::string target =
      artifact.launcher ? formatted("sm_{}", artifact.launcher->capability) : std::string(kind);
  events::Inspection inspection{std::string(kernel.name()), device::dtype_label(kernel), "remarks",
                                formatted("Its tiles on {}:", target)};
  add_remarks(artifact.remarks, inspection.remarks);
  if (!inspection.remarks.empty()) records.emplace_back(std::move(inspection));
}

// The code is still worth showing where these cannot be found.
void add_what_cuda_makes_of(const Kernel& kernel, const ArtifactOptions& options,
                            std::optional<Artifact> for_cuda,
                            std::vector<events::Record>& records) {
  events::Inspection inspection{std::string(kernel.name()), device::dtype_label(kernel),
                                "resources", ""};
  try {
    if (!for_cuda) for_cuda = make_artifact(kernel, artifact_kind("cuda"), options);
    add_remarks_on(kernel, *for_cuda, "cuda", records);
    inspection.text = to_string(inspection.resources.emplace_back(cuda_resources(*for_cuda)));
  } catch (const Error& error) {
    inspection.text =
        formatted("Its registers and occupancy on CUDA are unknown: {}", error.what());
  }
  records.emplace_back(std::move(inspection));
}

// Tiles that were sized for an NVIDIA GPU may be too large for Metal. If CUDA cannot have the
// kernel either, that is the error to see.
void show_default(const std::function<void(std::string_view)>& show,
                  std::vector<events::Record>& records) {
  try {
    show("msl");
  } catch (const Error& error) {
    show("cuda");
    records.emplace_back(
        events::Warning{{}, formatted("this is its CUDA, since it has no MSL: {}", error.what())});
  }
}

std::vector<events::Record> inspections(const requests::Inspect& request) {
  if (std::ranges::count(request.code.emit, "metallib") > 0)
    throw usage_error("a metallib is not text: `iron build --emit metallib` writes it to a file");
  std::vector<std::string> names;
  const std::optional<Kernel> selected = select_kernel(request, names);
  if (!selected) return metal_inspections(request, names);
  const Kernel& kernel = *selected;
  const ArtifactOptions options{.code = request.code,
                                .winners = std::make_shared<WinnerLookup>(
                                    std::vector{kernel}, request.project, request.code.constants),
                                .is_for_this_gpu = true,
                                .is_for_usual_launch = request.code.emit.empty()};
  check_code_options(options, {kernel});
  std::vector<events::Record> records;
  const auto add = [&](std::string_view stage, const std::string& text) {
    records.emplace_back(
        events::Inspection{request.kernel, device::dtype_label(kernel), std::string(stage), text});
  };
  std::optional<Artifact> for_cuda;
  const auto show = [&](std::string_view kind) {
    Artifact artifact = make_artifact(kernel, artifact_kind(kind), options);
    add(kind, artifact.text);
    if (!artifact.launcher && !request.code.emit.empty())
      add_remarks_on(kernel, artifact, kind, records);
    if (artifact.launcher) for_cuda = std::move(artifact);
  };

  if (request.ir || request.pass == "all") show("ir");
  if (!request.pass.empty()) {
    const auto observer = [&](std::string_view pass, const std::function<std::string()>& text) {
      if (request.pass == "all" || request.pass == pass) add(pass, text());
    };
    make_artifact(kernel, pipeline_for(request), options, {.observer = observer});
    if (records.size() == (request.ir ? 1U : 0U))
      throw usage_error("the pass '{}' is for tiles, and {} has none", request.pass,
                        request.kernel);
  } else {
    std::ranges::for_each(request.code.emit, show);
  }
  if (records.empty()) show_default(show, records);
  if (wants_resources(request))
    add_what_cuda_makes_of(kernel, options, std::move(for_cuda), records);
  return records;
}

}  // namespace

int inspect(const requests::Inspect& request) {
  const std::vector<events::Record> records =
      request.kernel.empty() ? kernel_list(request.project.metal) : inspections(request);
  send(events::Start{std::string(events::protocol_version)});
  std::ranges::for_each(records, send);
  send(events::Done{});
  return events::exit_success;
}

}  // namespace iron::runner
