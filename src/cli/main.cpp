// iron: finds the project, builds its runner, and shows what that reports.
#include <memory>

#include "cli/commands/bundle/build.h"
#include "cli/commands/bundle/folder.h"
#include "cli/commands/bundle/running.h"
#include "cli/commands/clean.h"
#include "cli/commands/init.h"
#include "cli/output/output_paths.h"
#include "cli/output/runner_client.h"
#include "cli/project/manifest.h"
#include "cli/project/private_libraries.h"
#include "cli/project/runner_build.h"
#include "cli/slurm/slurm.h"
#include "cli/slurm/slurm_run.h"
#include "measure/records/records.h"
#include "support/cache_folder.h"
#include "support/errors.h"
#include "support/user_files.h"

namespace iron::cli {
namespace {

// Its own manifest must be in the folder itself: one further up could be this project's.
void add_other_checkout(Options& options, const Manifest& manifest, Terminal& terminal) {
  const Path root = std::filesystem::canonical(options.against);
  if (!std::filesystem::is_regular_file(root / manifest_name))
    throw usage_error("--against takes a project, and there is no {} in {}", manifest_name,
                      root.string());
  const Manifest other = read_manifest(root / manifest_name);
  events::Request settings;
  take_settings(settings, other);
  options.request.against_root = root;
  options.request.against_request = events::to_json(settings);
  options.request.against_library = build_library(other, manifest, terminal);
}

void keep_libraries_apart(events::Request& request, const Built& runner) {
  const auto loader =
      with_private_libraries({request.against_library, request.against_root}, runner);
  if (loader) request.against_library = *loader;
  request.against_has_own_libraries = loader.has_value();
}

int run_in_project(Options options, Terminal& terminal) {
  const Manifest manifest = read_manifest(find_manifest(std::filesystem::current_path()));
  const Descriptor in_use = use_project(manifest.root);
  events::Request& request = options.request;
  options.project_root = manifest.root;
  take_settings(request, manifest);
  request.output = request.output.empty()
                       ? manifest.target() / "kernels"
                       : std::filesystem::absolute(request.output).lexically_normal();
  const auto results =
      options.results_file.empty() ? nullptr : std::make_unique<ResultsFile>(options.results_file);

  if (options.slurm_shards > 0) require_slurm();
  if (request.command == "tune" && !request.list) check_writable(request.tuning_file);
  if (!options.against.empty()) add_other_checkout(options, manifest, terminal);
  const std::string prebuilt = environment("IRON_RUNNER");
  const std::string cache = environment("IRON_CACHE_DIR");
  const Path runner =
      prebuilt.empty() ? build_runner(manifest, terminal) : std::filesystem::absolute(prebuilt);
  if (!options.against.empty()) keep_libraries_apart(request, {runner, manifest.root});
  const Path cache_folder =
      cache.empty() ? manifest.target() / "cache" : std::filesystem::absolute(cache);
  const Command launch{.arguments = {runner},
                       .environment = {"IRON_CACHE_DIR=" + cache_folder.string()},
                       .directory = manifest.root};
  if (!options.bundle.empty()) return build_bundle(launch, &manifest, options, terminal);
  if (options.slurm_shards > 0)
    return converse_on_slurm(launch, manifest.target() / "slurm", options, terminal, results.get());
  return converse(launch, options, terminal, results.get());
}

int run_without_project(const Options& options, Terminal& terminal) {
  Command runner{.arguments = {installation_prefix() / "libexec/iron/iron-runner"}};
  std::optional<TemporaryDirectory> scratch;  // For what an interrupted compiler leaves behind.
  if (!options.request.files.empty())
    runner.environment = {"TMPDIR=" + scratch.emplace().path().string()};
  if (!options.bundle.empty()) return build_bundle(runner, nullptr, options, terminal);
  return converse(runner, options, terminal, nullptr);
}

int clean(const Options& options, Terminal& terminal) {
  if (options.cleans_cache) {
    clean_cache(terminal);
  } else {
    clean_project(find_manifest(std::filesystem::current_path()).parent_path(), terminal);
  }
  return events::exit_success;
}

int run_command(const Options& options, Terminal& terminal) {
  check_outputs(options);
  if (options.request.command == "init" && !own_bundle()) {
    init_project(options.new_project);
    terminal.print(formatted("Made {}. In it, run `iron test` and `iron bench`.",
                             printable(options.new_project)));
    return events::exit_success;
  }
  const std::string& filter = options.request.filter;
  if (options.request.command == "report") return run_report(options.report, filter, terminal);
  if (options.request.command == "diff") return run_diff(options.diff, filter, terminal);
  if (options.request.command == "merge") return run_merge(options.merge, terminal);
  if (options.request.command == "replay") return run_replay(options.replay, filter, terminal);
  if (const auto bundle = own_bundle()) return run_in_bundle(*bundle, options, terminal);
  if (options.request.command == "clean") return clean(options, terminal);
  cache_limit();  // A wrong one is a wrong call, and not a failure of each test.
  if (!options.bundle.empty()) check_bundle_folder(options.bundle);
  if (options.request.command == "device" || !options.request.files.empty())
    return run_without_project(options, terminal);
  return run_in_project(options, terminal);
}

int run(int argc, char** argv) {
  Terminal terminal;
  std::optional<Options> options;
  try {
    options = parse_options(argc, argv, own_bundle().has_value(), terminal);
    return options ? run_command(*options, terminal) : events::exit_success;
  } catch (const std::bad_alloc&) {
    terminal.error("ran out of memory");
    return events::exit_usage;
  } catch (const std::exception& error) {
    terminal.error(error.what());
    const auto* build = dynamic_cast<const BuildFailure*>(&error);
    const std::string message =
        build != nullptr ? formatted("{}:\n{}", error.what(), build->diagnostics()) : error.what();
    if (options && options->json)
      terminal.print(events::to_line(events::Failure{{}, message, build != nullptr}));
    return events::exit_usage;
  }
}

}  // namespace
}  // namespace iron::cli

int main(int argc, char** argv) {
  iron::catch_interruptions();
  try {
    return iron::cli::run(argc, argv);
  } catch (const iron::Interrupted& interrupted) {
    interrupted.exit();
  } catch (...) {  // Not even the error could be written.
    return iron::events::exit_usage;
  }
}
