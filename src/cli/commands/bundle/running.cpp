#include "cli/commands/bundle/running.h"

#include <algorithm>

#include "cli/output/runner_client.h"
#include "cli/project/runner_build.h"
#include "cli/project/settings.h"
#include "measure/records/exit_status.h"
#include "requests/encoding.h"
#include "runtime/bundle/manifest.h"
#include "support/errors.h"

namespace iron::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* default_results = "results.jsonl";

Command runner_of(const Path& folder) {
#ifdef __APPLE__
  const std::string libraries = "DYLD_LIBRARY_PATH=" + (folder / bundle::libraries_path).string();
#else
  // The loader puts the program's own folder for $ORIGIN, even if that has a colon in its name.
  const std::string inherited = environment("LD_LIBRARY_PATH");
  const std::string libraries =
      "LD_LIBRARY_PATH=$ORIGIN" + (inherited.empty() ? "" : ":" + inherited);
#endif
  // The rest would ask for code other than the bundle's.
  return {.arguments = {folder / bundle::runner_path},
          .environment = {libraries, "IRON_CUDA_ARCH=", "IRON_CUDA_DEPENDENT_LAUNCH=", "IRON_CXX=",
                          "IRON_CPU_FLAGS="}};
}

bundle::Manifest verified_manifest(const Path& folder) {
  bundle::Manifest manifest = bundle::read_manifest(folder);
  bundle::verify(folder, manifest);
  return manifest;
}

// The project that a bundle holds.
class BundledProject {
 public:
  explicit BundledProject(const Path& folder) : folder_(folder), runner_(runner_of(folder)) {
    if (verified_manifest(folder).project.empty())
      throw usage_error("this bundle has no tests or benches, but only kernels for `iron run`");
    runner_.directory = folder / bundle::project_path;
    manifest_ = read_manifest(folder / bundle::project_path / manifest_name);
  }

  template <class Request>
  bool selects_any(Request request) const {
    request.jobs.list = true;
    return run_process(with_request(runner_, completed(std::move(request)))).status.succeeded();
  }

  template <class Request>
  int run(const Request& request, const Outputs& outputs, Terminal& terminal) const {
    return send_request(runner_, completed(request), outputs, terminal);
  }

 private:
  template <class Request>
  Request completed(Request request) const {
    take_settings(request, manifest_);
    request.jobs.bundle = folder_;
    return request;
  }

  Path folder_;
  Command runner_;
  Manifest manifest_;
};

// Replay files go under the current folder, since the bundle may be read-only.
Outputs outputs_here(const OutputOptions& options) {
  target_folder(fs::current_path());  // To refuse a bad one now, and not at the first failure.
  return Outputs(options, fs::current_path());
}

}  // namespace

std::optional<Path> own_bundle() {
  const Path folder = installation_prefix();
  return this_program() == folder / bundle::cli_path ? std::optional(folder) : std::nullopt;
}

int run_in_bundle(const Path& folder, const JobsOptions<requests::Test>& options,
                  Terminal& terminal) {
  const BundledProject project(folder);
  return project.run(options.request, outputs_here(options.output), terminal);
}

int run_in_bundle(const Path& folder, const JobsOptions<requests::Bench>& options,
                  Terminal& terminal) {
  const BundledProject project(folder);
  return project.run(options.request, outputs_here(options.output), terminal);
}

// A selection may have only tests or only benches. If it has neither, the tests say why.
int run_in_bundle(const Path& folder, EverythingOptions options, Terminal& terminal) {
  const BundledProject project(folder);
  const requests::Test& tests = options.request;
  requests::Bench benches;
  benches.jobs = tests.jobs;
  benches.only_rival = tests.only_case;
  benches.roofline = options.output.verbose;
  std::string& results_file = options.output.results_file;
  if (results_file.empty() && !options.output.json && !tests.jobs.list)
    results_file = default_results;
  Outputs outputs = outputs_here(options.output);

  const bool has_benches = project.selects_any(benches);
  int status = events::exit_success;
  if (!has_benches || project.selects_any(tests)) status = project.run(tests, outputs, terminal);
  outputs.options.ci.junit = outputs.options.ci.sarif = "";
  if (has_benches) status = std::max(status, project.run(benches, outputs, terminal));
  if (outputs.results && status != events::exit_usage)
    terminal.note(formatted("The results are in {}.", printable(results_file)));
  return status;
}

int run_in_bundle(const Path& folder, RunnerOptions<requests::Run> options, Terminal& terminal) {
  const bundle::Manifest manifest = verified_manifest(folder);
  requests::Run& request = options.request;
  request.bundle = folder;
  if (request.devices.empty() && manifest.find("sim") == nullptr)
    request.devices = {manifest.targets.front().device};
  return send_request(runner_of(folder), request, Outputs(options.output), terminal);
}

int run_in_bundle(const Path& folder, RunnerOptions<requests::ListDevices> options,
                  Terminal& terminal) {
  verified_manifest(folder);
  options.request.bundle = folder;
  return send_request(runner_of(folder), options.request, Outputs(options.output), terminal);
}

}  // namespace iron::cli
