#include <cmath>

#include "cli/options/common_flags.h"
#include "cli/options/flags.h"
#include "support/errors.h"

namespace iron::cli {
namespace {

CLI::Option* add_sizes(CLI::App& command, const std::string& name,
                       std::vector<std::uint64_t>& sizes, const std::string& help) {
  const auto set = [name, &sizes](std::vector<std::uint64_t> numbers) {
    if (numbers.size() > 3) throw usage_error("{} takes at most three sizes", name);
    sizes = std::move(numbers);
  };
  return add_naturals(command, name, "X[,Y,Z]", set, help);
}

void add_metal_options(CLI::App& command, requests::MetalOptions& metal) {
  add_repeated(command, "-I", metal.include, "DIR", "Search this folder for headers");
  add_repeated(command, "-D", metal.defines, "NAME[=VALUE]", "Define a macro");
  add_repeated(command, "--include", metal.preincludes, "FILE",
               "Read this header first; also -include");
  add_repeated(command, "--link", metal.links, "FILE", "Another file of the same library");
  command
      .add_option("--std", metal.standard,
                  "The language, such as metal3.2; also -std= (default: metal4.0)")
      ->type_name("NAME");
  CLI::Option* fast = command.add_flag_callback(
      "--fast-math", [&metal] { metal.fast_math = true; }, "Compile with fast maths");
  command
      .add_flag_callback(
          "--no-fast-math", [&metal] { metal.fast_math = false; },
          "The real build has safe maths, so report nothing that fast maths breaks")
      ->excludes(fast);
}

CLI::Option* add_bundle(CLI::App& command, std::string& bundle, const std::string& help) {
  const auto set = [&bundle](const std::string& folder) {
    if (folder.empty()) throw usage_error("--bundle takes a folder");
    bundle = folder;
  };
  return command.add_option_function<std::string>("--bundle", set, help)->type_name("DIR");
}

void add_code_options(CLI::App& command, requests::CodeOptions& code,
                      const std::string& default_kinds) {
  add_list(command, "--emit", code.emit,
           "msl, metallib, cuda, ptx, cpu or ir (default: " + default_kinds + ")");
  add_repeated(command, "--constant", code.constants, "NAME=VALUE", "Set a Constant parameter");
  add_sizes(command, "--group-size", code.group_size,
            "The group size for CUDA and CPU code (default: 256)");
  command.add_flag("--partial-groups", code.partial_groups,
                   "Make that code for grids that may end in smaller groups");
  command
      .add_option("--arch", code.arch,
                  "The NVIDIA architecture for CUDA code, such as sm_80 or sm_90")
      ->type_name("NAME");
}

void add_launch_options(CLI::App& command, requests::Run& request) {
  command.add_option("FILE", request.kernel.file, "A .metal file")->required();
  command.add_option("KERNEL", request.kernel.name, "A kernel in it")->required();
  add_sizes(command, "--groups", request.groups, "Launch this many whole groups")
      ->excludes(
          add_sizes(command, "--threads", request.threads, "Launch exactly this many threads"));
  add_sizes(command, "--group-size", request.group_size, "The threads in a group");
  add_repeated(
      command, "--buffer", request.buffers, "KEY=ARRAY",
      "FILE.npy, bf16:FILE.npy, raw:FILE, zeros:f32:1024, random:f16:64, u32:7 or @KEY+BYTES:LENGTH");
  add_repeated(command, "--texture", request.textures, "KEY=ARRAY",
               "An array of W, HxW or SxHxW, and then perhaps channels");
  add_repeated(command, "--sampler", request.samplers, "KEY=WORDS", "Such as linear,repeat");
  add_repeated(command, "--threadgroup-memory", request.threadgroup_memory, "KEY=BYTES",
               "The length of a threadgroup parameter");
  add_repeated(command, "--constant", request.kernel.constants, "KEY=VALUE",
               "A function constant, a scalar parameter, or a field such as args.n");
  add_repeated(command, "--save", request.saves, "KEY=FILE.npy", "Write a buffer after the launch");
  add_repeated(command, "--expect", request.expects, "KEY=FILE.npy",
               "Compare a buffer after the launch");
  command.add_option("--tol", request.tolerance, "The tolerance of --expect")
      ->type_name("X")
      ->capture_default_str();
  command.add_flag("--allow-weak-check", request.allows_weak_check,
                   "Let an --expect pass though it could hardly fail");
  add_list(command, "--device", request.devices, "sim, cpu, cuda or metal (default: sim)")
      ->type_name("NAME");
  command
      .add_option("--timeout", request.timeout_seconds, "The limit for each group (default: 20)")
      ->type_name("SECONDS");
}

void add_build(CLI::App& app, Options& chosen) {
  struct Given {
    RunnerOptions<requests::Build> options;
    std::string bundle;
    std::vector<std::string> devices;
    bool is_library = false;
  };
  CLI::App& build = *app.add_subcommand("build", "Write each kernel's code and launch plan");
  auto& [options, bundle_folder, devices,
         is_library] = values_for<Given>(build, [&chosen](const Given& given) {
    if (given.is_library) {
      chosen = LibraryOptions{};
      return;
    }
    if (given.bundle.empty()) {
      chosen = given.options;
      return;
    }
    requests::BundleProject request;
    request.jobs.selection = given.options.request.selection;
    request.jobs.devices = given.devices;
    request.arch = given.options.request.code.arch;
    chosen = BundleOptions<requests::BundleProject>{request, given.options.output, given.bundle};
  });
  requests::Build& request = options.request;
  add_filter(build, request.selection.filter);
  add_list(build, "--dtypes", request.selection.dtypes, "Only these dtypes");
  build
      .add_option<Path, std::string>("-o,--output", request.output,
                                     "Where to write (default: target/kernels)")
      ->type_name("DIR");
  build.add_option("--prefix", request.prefix, "Start the names of C launchers with this")
      ->type_name("TEXT");
  add_code_options(build, request.code, "msl,cuda,cpu");
  add_json(build, options.output);
  CLI::Option* bundle = add_bundle(
      build, bundle_folder, "Pack the tests and benches, with their compiled kernels, in a folder");
  for (const char* other :
       {"--output", "--emit", "--constant", "--group-size", "--partial-groups", "--prefix"})
    bundle->excludes(other);
  add_list(build, "--device", devices,
           "The devices that the bundle is for (default: the best one present)")
      ->needs(bundle);
  const std::vector<CLI::Option*> others = build.get_options();
  CLI::Option* library = build.add_flag(
      "--library", is_library, "Only build the library that Python loads, and print its path");
  for (CLI::Option* other : others) {
    if (other != build.get_help_ptr()) library->excludes(other);
  }
}

void add_inspect(CLI::App& app, Options& chosen) {
  CLI::App& inspect = *app.add_subcommand("inspect", "List the kernels, or show one's IR or code");
  auto& [request, output] =
      values_for<RunnerOptions<requests::Inspect>>(inspect, [&chosen](const auto& given) {
        if (given.request.dtypes.size() > 2) throw usage_error("--dtype takes one dtype, or T,U");
        chosen = given;
      });
  CLI::Option* kernel = inspect.add_option("KERNEL", request.kernel, "The kernel to show");
  inspect.add_flag("--ir", request.ir, "Show the IR as traced")->needs(kernel);
  inspect.add_option("--pass", request.pass, "Show the IR after this pass, or after all")
      ->type_name("NAME")
      ->needs(kernel);
  add_list(inspect, "--dtype", request.dtypes, "The dtype, or T,U (default: the first listed)")
      ->type_name("D")
      ->needs(kernel);
  add_code_options(inspect, request.code, "msl");
  add_json(inspect, output);
}

void add_check(CLI::App& app, Options& chosen) {
  CLI::App& check = *app.add_subcommand("check", "Compile .metal files, and list their kernels");
  auto& [request, output] = values_for<RunnerOptions<requests::Check>>(check, chosen);
  check.add_option("FILE", request.files, "The files")->required();
  add_metal_options(check, request.metal);
  add_json(check, output);
}

void check_launch(const requests::Run& request, bool needs_grid) {
  check_timeout(request.timeout_seconds);
  check_allowed(request.allowed);
  if (needs_grid && request.group_size.empty()) throw usage_error("--group-size is required");
  if (needs_grid && request.groups.empty() && request.threads.empty())
    throw usage_error("iron run needs a grid: give --groups X[,Y,Z] or --threads X[,Y,Z]");
  if (!std::isfinite(request.tolerance) || request.tolerance < 0)
    throw usage_error("--tol takes a finite number that is not negative");
}

void add_run(CLI::App& app, Options& chosen) {
  struct Given {
    RunnerOptions<requests::Run> options;
    std::string bundle;
    std::string arch;
  };
  CLI::App& run = *app.add_subcommand("run", "Launch a kernel in a .metal file, and check it");
  auto& [options, bundle_folder, arch] = values_for<Given>(run, [&chosen](const Given& given) {
    const requests::Run& launch = given.options.request;
    check_launch(launch, given.bundle.empty());
    if (given.bundle.empty()) {
      chosen = given.options;
      return;
    }
    chosen = BundleOptions<requests::BundleKernel>{
        {launch.kernel, launch.devices, given.arch, {}}, given.options.output, given.bundle};
  });
  add_launch_options(run, options.request);
  CLI::Option* bundle =
      add_bundle(run, bundle_folder, "Launch nothing, and add the compiled kernel to this bundle");
  run.add_option("--arch", arch, "The NVIDIA architecture to compile for, such as sm_90")
      ->type_name("NAME")
      ->needs(bundle);
  add_checker_options(run, options.request.seed, options.request.allowed);
  add_baseline(run, options.request.baseline, options.output.ci);
  add_ci_reports(run, options.output.ci);
  add_metal_options(run, options.request.kernel.options);
  add_json(run, options.output);
}

}  // namespace

void add_kernel_commands(CLI::App& app, Options& chosen) {
  add_build(app, chosen);
  add_inspect(app, chosen);
  add_check(app, chosen);
  add_run(app, chosen);
}

}  // namespace iron::cli
