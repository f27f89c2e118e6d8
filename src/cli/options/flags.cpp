#include "cli/options/flags.h"

#include <iron/checks.h>
#include <iron/measure/protocol.h>

#include <CLI/CLI.hpp>

#include "cli/options/examples.h"
#include "measure/records/names.h"
#include "support/errors.h"
#include "support/parse.h"

namespace iron::cli {
namespace {

constexpr std::uint64_t max_slurm_shards = 10'000;

// Adds an option that takes one comma-separated word each time that it is given.
template <class Item>
CLI::Option* add_list(CLI::App& command, const std::string& name, std::vector<Item>& items,
                      const std::string& help) {
  return command.add_option(name, items, help)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("LIST");
}

// Adds an option that takes one word each time that it is given.
void add_repeated(CLI::App& command, const std::string& name, std::vector<std::string>& items,
                  const std::string& form, const std::string& help) {
  // As a vector's, a word in square brackets would be taken apart.
  command.add_option(name, help)
      ->each([&items](const std::string& item) { items.push_back(item); })
      ->take_all()
      ->type_name(form);
}

// CLI11 would read "-1" as a huge number, and "010" as 8.
CLI::Option* add_naturals(CLI::App& command, const std::string& name, const std::string& form,
                          const std::function<void(std::vector<std::uint64_t>)>& set,
                          const std::string& help) {
  const auto read = [=](const std::string& text) {
    std::vector<std::uint64_t> numbers;
    for (const std::string& part : split(text, ',')) {
      const auto number = parse_natural(part);
      if (!number)
        throw usage_error("{} takes {} in whole numbers, and was given '{}'", name, form, text);
      numbers.push_back(*number);
    }
    set(numbers);
  };
  return command.add_option_function<std::string>(name, read, help)->type_name(form);
}

CLI::Option* add_sizes(CLI::App& command, const std::string& name,
                       std::vector<std::uint64_t>& sizes, const std::string& help) {
  const auto set = [name, &sizes](std::vector<std::uint64_t> numbers) {
    if (numbers.size() > 3) throw usage_error("{} takes at most three sizes", name);
    sizes = std::move(numbers);
  };
  return add_naturals(command, name, "X[,Y,Z]", set, help);
}

void add_filter(CLI::App& command, Options& options) {
  command.add_option("-f,--filter", options.request.filter, "Only those whose name contains this")
      ->type_name("SUBSTRING");
}

void add_accept(CLI::App& command, std::vector<std::string>& names) {
  add_repeated(command, "--accept", names, "NAME",
               "Let the bench of this name differ, as intended");
}

void add_json(CLI::App& command, Options& options) {
  command.add_flag("--json", options.json, "Write JSON Lines records to standard output");
}

void add_checker_options(CLI::App& command, events::Request& request) {
  const auto set_seed = [&request](const std::vector<std::uint64_t>& numbers) {
    if (numbers.size() != 1) throw usage_error("--seed takes one number");
    request.seed = numbers.front();
  };
  add_naturals(
      command, "--seed", "N", set_seed,
      "Seeds random buffers, drawn cases, statistics and the schedule on sim (default: 0)");
  add_list(command, "--allow", request.allowed,
           "Kinds of finding not to report, such as data-race");
}

void add_metal_options(CLI::App& command, Options& options) {
  add_repeated(command, "-I", options.request.include, "DIR", "Search this folder for headers");
  add_repeated(command, "-D", options.request.defines, "NAME[=VALUE]", "Define a macro");
  command.add_flag("--fast-math", options.request.fast_math, "Compile with fast maths");
  add_json(command, options);
}

CLI::Option* add_bundle(CLI::App& command, Options& options, const std::string& help) {
  const auto set = [&options](const std::string& folder) {
    if (folder.empty()) throw usage_error("--bundle takes a folder");
    options.bundle = folder;
  };
  return command.add_option_function<std::string>("--bundle", set, help)->type_name("DIR");
}

void add_launch_options(CLI::App& command, Options& options) {
  events::Request& request = options.request;
  const auto set_file = [&request](const std::string& file) { request.files = {file}; };
  command.add_option_function<std::string>("FILE", set_file, "A .metal file")->required();
  command.add_option("KERNEL", request.kernel, "A kernel in it")->required();
  add_sizes(command, "--groups", request.groups, "Launch this many whole groups")
      ->excludes(
          add_sizes(command, "--threads", request.threads, "Launch exactly this many threads"));
  add_sizes(command, "--group-size", request.group_size, "The threads in a group");
  add_repeated(
      command, "--buffer", request.buffers, "KEY=ARRAY",
      "FILE.npy, bf16:FILE.npy, raw:FILE, zeros:f32:1024, random:f16:64, u32:7 or @KEY+BYTES");
  add_repeated(command, "--texture", request.textures, "KEY=ARRAY", "An array of HxW or HxWxC");
  add_repeated(command, "--sampler", request.samplers, "KEY=WORDS", "Such as linear,repeat");
  add_repeated(command, "--threadgroup-memory", request.threadgroup_memory, "KEY=BYTES",
               "The length of a threadgroup parameter");
  add_repeated(command, "--constant", request.constants, "KEY=VALUE",
               "A function constant, a scalar parameter, or a field such as args.n");
  add_repeated(command, "--save", request.saves, "KEY=FILE.npy", "Write a buffer after the launch");
  add_repeated(command, "--expect", request.expects, "KEY=FILE.npy",
               "Compare a buffer after the launch");
  command.add_option("--tol", request.default_tol, "The tolerance of --expect")
      ->type_name("X")
      ->capture_default_str();
  command.add_flag("--allow-weak-check", request.allows_weak_check,
                   "Let an --expect pass though it could hardly fail");
  add_list(command, "--device", request.devices, "sim, cpu, cuda or metal (default: sim)")
      ->type_name("NAME");
  command
      .add_option("--timeout", request.timeout_seconds, "The limit for each group (default: 20)")
      ->type_name("SECONDS");
  CLI::Option* bundle =
      add_bundle(command, options, "Launch nothing, and add the compiled kernel to this bundle");
  command
      .add_option("--arch", request.arch, "The NVIDIA architecture to compile for, such as sm_90")
      ->type_name("NAME")
      ->needs(bundle);
  add_checker_options(command, request);
  add_metal_options(command, options);
  command.preparse_callback(
      [&request](std::size_t /*words*/) { request.timeout_seconds = Checks().timeout(); });
}

tune::Shard parse_shard(const std::string& text) {
  const std::vector<std::string> parts = split(text, '/');
  const auto index = parts.size() == 2 ? parse_natural(parts[0]) : std::nullopt;
  const auto count = parts.size() == 2 ? parse_natural(parts[1]) : std::nullopt;
  if (!index || !count || *index == 0 || *index > *count)
    throw usage_error("--shard takes I/N, with I from 1 to N, and was given '{}'", text);
  return {*index, *count};
}

void add_cluster_options(CLI::App& command, Options& options) {
  const auto set_shard = [&options](const std::string& text) {
    options.request.shard = parse_shard(text);
  };
  command.add_option_function<std::string>("--shard", set_shard, "Do only the I-th of N parts")
      ->type_name("I/N");
  const auto set_shards = [&options](const std::vector<std::uint64_t>& numbers) {
    if (numbers.size() != 1 || numbers.front() == 0 || numbers.front() > max_slurm_shards)
      throw usage_error("--slurm takes a number of shards, from 1 to {}", max_slurm_shards);
    options.slurm_shards = numbers.front();
  };
  CLI::Option* slurm =
      add_naturals(command, "--slurm", "N", set_shards, "Run as N shards, in a Slurm job array")
          ->excludes("--shard");
  if (CLI::Option* list = command.get_option_no_throw("--list")) slurm->excludes(list);
  add_repeated(command, "--sbatch", options.sbatch_options, "OPTION",
               "Pass an option to sbatch, such as --sbatch=--gres=gpu:1");
  command.get_option("--sbatch")->needs(slurm);
}

void add_run_options(CLI::App& command, Options& options, const std::string& verbose_help) {
  add_filter(command, options);
  command.add_flag("--exact", options.request.exact, "Match the whole name with -f");
  add_list(command, "--dtypes", options.request.dtypes, "Only these dtypes");
  if (command.get_name() != "tune") {
    command
        .add_option("--case", options.request.only_case, "Only this drawn case, or only this rival")
        ->type_name("TEXT");
  }
  command.add_flag("-v,--verbose", options.verbose, verbose_help);
  command
      .add_option("-o,--output", options.results_file,
                  "Save the records to a .jsonl file, or the results to a .json file")
      ->type_name("FILE");
  add_list(command, "--device", options.request.devices,
           "cpu, sim, cuda, metal or all (default: the best one present, and for tests sim too)");
  command
      .add_option("--timeout", options.request.timeout_seconds,
                  "The limit for each, not counting compilation")
      ->type_name("SECONDS")
      ->capture_default_str();
  add_checker_options(command, options.request);
  command.add_flag("--list", options.request.list, "List them, and run nothing");
  add_cluster_options(command, options);
  add_json(command, options);
}

void add_timing_options(CLI::App& command, Options& options) {
  events::Request& request = options.request;
  const auto set_policy = [&request](const std::string& key, const std::string& value) {
    measure::Protocol().set(key, value);
    request.overrides.emplace_back(key, value);
  };
  command.add_option("--policy", "Set a policy over the manifest's and each bench's own")
      ->each([set_policy](const std::string& text) {
        const std::size_t equals = text.find('=');
        if (equals == std::string::npos)
          throw usage_error("--policy takes KEY=VALUE, and was given '{}'", text);
        set_policy(text.substr(0, equals), text.substr(equals + 1));
      })
      ->take_all()
      ->type_name("KEY=VALUE");
  command
      .add_option_function<std::string>(
          "--threshold", [set_policy](const std::string& text) { set_policy("threshold", text); },
          "The least difference that matters (default: 1)")
      ->type_name("PERCENT");
  add_repeated(command, "--axis", request.axes, "NAME=N[,N...]", "Sweep an axis over these values");
}

void add_tuning_options(CLI::App& command, events::Request& request) {
  const auto add_text = [&](const std::string& name, const std::string& form,
                            const std::string& help,
                            const std::function<void(const std::string&)>& set) {
    command.add_option_function<std::string>(name, set, help)->type_name(form);
  };
  const auto count_of = [](std::string_view name, const std::string& text, std::uint64_t least) {
    const auto number = parse_natural(text);
    if (!number || *number < least)
      throw usage_error("{} takes a whole number of at least {}, and was given '{}'", name, least,
                        text);
    return *number;
  };
  add_text("--budget", "SECONDS", "About how long to spend on each bench (default: 60)",
           [&request](const std::string& text) {
             const double seconds = parse_number(text).value_or(0).to_double();
             if (!(seconds > 0) || seconds > max_timeout_seconds)
               throw usage_error(
                   "--budget takes more than 0 and at most {} seconds, and was given '{}'",
                   max_timeout_seconds, text);
             request.budget_seconds = seconds;
           });
  add_text("--candidates", "N", "Stop at this many for each shape, stored ones included",
           [=, &request](const std::string& text) {
             request.candidates = count_of("--candidates", text, 0);
           });
  add_text("--finalists", "N", "How many to confirm from each shape (default: 3)",
           [=, &request](const std::string& text) {
             request.finalists = count_of("--finalists", text, 1);
           });
  add_text("--search", "KIND", "neighbors, random or exhaustive (default: neighbors)",
           [&request](const std::string& text) {
             request.search = events::parse_name<tune::Strategy>("--search", text);
           });
  add_text("--holdout", "KIND",
           "measurement, dataset, shape, workload or combined (default: dataset)",
           [&request](const std::string& text) {
             request.holdout = events::parse_name<tune::Holdout>("--holdout", text);
           });
}

void add_code_options(CLI::App& command, Options& options, const std::string& default_kinds) {
  add_list(command, "--emit", options.request.emit,
           "msl, metallib, cuda, ptx, cpu or ir (default: " + default_kinds + ")");
  add_repeated(command, "--constant", options.request.constants, "NAME=VALUE",
               "Set a Constant parameter");
  add_sizes(command, "--group-size", options.request.group_size,
            "The group size for CUDA and CPU code (default: 256)");
  command.add_flag("--partial-groups", options.request.partial_groups,
                   "Make that code for grids that may end in smaller groups");
  command
      .add_option("--arch", options.request.arch,
                  "The NVIDIA architecture for CUDA code, such as sm_80 or sm_90")
      ->type_name("NAME");
  add_json(command, options);
}

void add_saved_run_commands(CLI::App& app, Options& options) {
  CLI::App& report = *app.add_subcommand("report", "Turn a saved run into a page");
  report.add_option("EVENTS", options.report.events, "A .jsonl or .json file, or -")->required();
  report.add_option("OUT", options.report.output, "The file to write, or -")->required();
  report.add_option("--svg", options.report.svg, "Write only the first plot of this kind")
      ->type_name("KIND")
      ->excludes(report.add_flag("--json", options.report.json, "Write the plots as JSON"));
  add_filter(report, options);

  CLI::App& diff = *app.add_subcommand("diff", "Compare two saved runs, and fail on a regression");
  diff.add_option("BASE", options.diff.base, "The earlier run")->required();
  diff.add_option("NEW", options.diff.changed, "The later run")->required();
  diff.add_option("--threshold", options.diff.limits.threshold_percent, "The slowdown that matters")
      ->type_name("PERCENT")
      ->capture_default_str();
  diff.add_option("--noise", options.diff.limits.noise_percent, "The least noise between runs")
      ->type_name("PERCENT")
      ->capture_default_str();
  diff.add_flag("--ignore-environment", options.diff.ignore_environment,
                "Compare runs from incompatible environments");
  add_accept(diff, options.diff.accepted);
  diff.add_flag("--markdown", options.diff.markdown, "Print Markdown");
  add_filter(diff, options);

  CLI::App& merge = *app.add_subcommand("merge", "Join the shards of a run into one stream");
  merge.add_option("SHARD", options.merge.shards, "What each shard saved, or -")->required();
  merge.add_option("-o,--output", options.merge.output, "Write to a .jsonl or .json file")
      ->type_name("FILE");
  merge.add_option("--junit", options.merge.junit_file, "Save the results as JUnit XML")
      ->type_name("FILE");

  CLI::App& replay =
      *app.add_subcommand("replay", "Reproduce a failure from the file that it left");
  replay.add_option("FILE", options.replay.file, "A file with a counterexample")->required();
  replay.add_flag("--dry-run", options.replay.dry_run, "Show the command, and run nothing")
      ->excludes(replay.add_flag("--yes", options.replay.yes, "Run the command"));
  add_filter(replay, options);
}

}  // namespace

void add_commands(CLI::App& app, Options& options) {
  events::Request& request = options.request;
  app.add_subcommand("init", "Make a project")
      ->add_option("DIR", options.new_project, "Its folder")
      ->required();
  add_run_options(*app.add_subcommand("test", "Build the project and run its tests"), options,
                  "Show each test's largest error");
  CLI::App& bench = *app.add_subcommand("bench", "Build the project and time its benches");
  add_run_options(bench, options,
                  "Measure the device's roofline, and show each bench's share of it");
  add_timing_options(bench, options);
  bench
      .add_option("--against", options.against, "Compare with another checkout, and fail if slower")
      ->check(CLI::ExistingDirectory.description(""))
      ->type_name("DIR");
  add_accept(bench, request.accepted);
  bench.get_option("--accept")->needs("--against");
  CLI::App& tune =
      *app.add_subcommand("tune", "Find each bench's fastest constants, and save them");
  add_run_options(tune, options, "Show every candidate");
  add_timing_options(tune, options);
  add_tuning_options(tune, request);

  CLI::App& build = *app.add_subcommand("build", "Write each kernel's code and launch plan");
  add_filter(build, options);
  add_list(build, "--dtypes", request.dtypes, "Only these dtypes");
  build.add_option("-o,--output", request.output, "Where to write (default: target/kernels)")
      ->type_name("DIR");
  build.add_option("--prefix", request.prefix, "Start the names of C launchers with this")
      ->type_name("TEXT");
  add_code_options(build, options, "msl,cuda,cpu");
  CLI::Option* bundle = add_bundle(
      build, options, "Pack the tests and benches, with their compiled kernels, in a folder");
  for (const char* other :
       {"--output", "--emit", "--constant", "--group-size", "--partial-groups", "--prefix"})
    bundle->excludes(other);
  add_list(build, "--device", request.devices,
           "The devices that the bundle is for (default: the best one present)")
      ->needs(bundle);

  CLI::App& inspect = *app.add_subcommand("inspect", "List the kernels, or show one's IR or code");
  CLI::Option* kernel = inspect.add_option("KERNEL", request.kernel, "The kernel to show");
  inspect.add_flag("--ir", request.ir, "Show the IR as traced")->needs(kernel);
  inspect.add_option("--pass", request.pass, "Show the IR after this pass, or after all")
      ->type_name("NAME")
      ->needs(kernel);
  add_list(inspect, "--dtype", request.dtypes, "The dtype, or T,U (default: the first listed)")
      ->type_name("D")
      ->needs(kernel);
  add_code_options(inspect, options, "msl");

  CLI::App& check = *app.add_subcommand("check", "Compile .metal files, and list their kernels");
  check.add_option("FILE", request.files, "The files")->required();
  add_metal_options(check, options);
  add_launch_options(*app.add_subcommand("run", "Launch a kernel in a .metal file, and check it"),
                     options);

  app.get_subcommand("test")
      ->add_option("--junit", options.junit_file, "Save the results as JUnit XML")
      ->type_name("FILE")
      ->excludes("--list");
  add_saved_run_commands(app, options);
  add_json(*app.add_subcommand("device", "List the devices, and why one is unavailable"), options);
  app.add_subcommand("clean", "Remove what Iron has built in the project")
      ->add_flag("--cache", options.cleans_cache, "Empty the user's cache of kernels instead");
  app.add_subcommand("completion", "Print a script that completes commands in a shell")
      ->add_option("SHELL", options.shell, "bash, zsh or fish")
      ->required();
  app.footer(examples_of(""));
  for (CLI::App* command : app.get_subcommands({}))
    command->footer(examples_of(command->get_name()));
}

}  // namespace iron::cli
