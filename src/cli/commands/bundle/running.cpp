#include "cli/commands/bundle/running.h"

#include <algorithm>
#include <memory>

#include "cli/output/runner_client.h"
#include "cli/project/runner_build.h"
#include "runtime/bundle/manifest.h"
#include "support/errors.h"

namespace iron::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* default_results = "results.jsonl";

void check_command(const Options& options) {
  const std::string& command = options.request.command;
  std::string refused;
  if (command != "test" && command != "bench" && command != "run" && command != "device")
    refused = "iron " + command;
  if (!options.bundle.empty()) refused = "--bundle";
  if (!options.against.empty()) refused = "--against";
  if (options.slurm_shards > 0) refused = "--slurm";
  if (!refused.empty())
    throw usage_error("this iron is a bundle's, and `{}` needs an installed one", refused);
}

Command runner_of(const Path& folder) {
#ifdef __APPLE__
  const std::string libraries = "DYLD_LIBRARY_PATH=" + (folder / bundle::libraries_path).string();
#else
  // The loader puts the program's own folder for $ORIGIN, even if that has a colon in its name.
  const std::string inherited = environment("LD_LIBRARY_PATH");
  const std::string libraries =
      "LD_LIBRARY_PATH=$ORIGIN" + (inherited.empty() ? "" : ":" + inherited);
#endif
  // The last three would ask for code other than the bundle's.
  return {.arguments = {folder / bundle::runner_path},
          .environment = {libraries, formatted("{}={}", bundle::running_variable, folder.string()),
                          "IRON_CUDA_ARCH=", "IRON_CXX=", "IRON_CPU_FLAGS="}};
}

bool selects_any(const Command& runner, events::Request request) {
  request.list = true;
  return run_process(with_request(runner, request)).status.succeeded();
}

// A selection may have only tests or only benches. If it has neither, the tests say why.
int test_and_bench(const Command& runner, const Options& options, Terminal& terminal,
                   ResultsFile* results) {
  Options benching = options;
  benching.request.command = "bench";
  benching.request.roofline = options.verbose;
  benching.junit_file.clear();
  const bool has_benches = selects_any(runner, benching.request);
  int status = events::exit_success;
  if (!has_benches || selects_any(runner, options.request))
    status = converse(runner, options, terminal, results);
  if (has_benches) status = std::max(status, converse(runner, benching, terminal, results));
  if (results != nullptr && status != events::exit_usage)
    terminal.note(formatted("The results are in {}.", printable(options.results_file)));
  return status;
}

}  // namespace

std::optional<Path> own_bundle() {
  const Path folder = installation_prefix();
  return this_program() == folder / bundle::cli_path ? std::optional(folder) : std::nullopt;
}

int run_in_bundle(const Path& folder, Options options, Terminal& terminal) {
  check_command(options);
  const bundle::Manifest manifest = bundle::read_manifest(folder);
  bundle::verify(folder, manifest);
  events::Request& request = options.request;
  Command runner = runner_of(folder);
  if (request.command == "run" && request.devices.empty() && manifest.find("sim") == nullptr)
    request.devices = {manifest.targets.front().device};
  if (request.command == "run" || request.command == "device")
    return converse(runner, options, terminal, nullptr);

  if (manifest.project.empty())
    throw usage_error("this bundle has no tests or benches, but only kernels for `iron run`");
  runner.directory = folder / bundle::project_path;
  take_settings(request, read_manifest(folder / bundle::project_path / manifest_name));
  options.project_root = fs::current_path();  // For replay files: the bundle may be read-only.
  if (options.runs_everything && options.results_file.empty() && !options.json && !request.list)
    options.results_file = default_results;
  const auto results =
      options.results_file.empty() ? nullptr : std::make_unique<ResultsFile>(options.results_file);
  return options.runs_everything ? test_and_bench(runner, options, terminal, results.get())
                                 : converse(runner, options, terminal, results.get());
}

}  // namespace iron::cli
