#include "cli/options.h"

#include <CLI/CLI.hpp>

#include "support/errors.h"

namespace iron::cli {
namespace {

constexpr double max_timeout_seconds = 1e6;

// Adds an option that takes one comma-separated word each time that it is given.
template <class Item>
CLI::Option* add_list(CLI::App& command, const std::string& name, std::vector<Item>& items,
                      const std::string& help) {
  return command.add_option(name, items, help)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("LIST");
}

void add_filter(CLI::App& command, Options& options) {
  command.add_option("-f,--filter", options.request.filter, "Only those whose name contains this")
      ->type_name("SUBSTRING");
}

void add_json(CLI::App& command, Options& options) {
  command.add_flag("--json", options.json, "Write JSON Lines records to standard output");
}

void add_run_options(CLI::App& command, Options& options, const std::string& verbose_help) {
  add_filter(command, options);
  command.add_flag("-v,--verbose", options.verbose, verbose_help);
  command
      .add_option("-o,--output", options.results_file,
                  "Save the records to a .jsonl file, or the results to a .json file")
      ->type_name("FILE");
  add_list(command, "--device", options.request.devices,
           "cpu, cuda or all (default: the best one present)");
  command
      .add_option("--timeout", options.request.timeout_seconds,
                  "The limit for each, not counting compilation")
      ->type_name("SECONDS")
      ->capture_default_str();
  command.add_flag("--list", options.request.list, "List them, and run nothing");
  add_json(command, options);
}

void add_code_options(CLI::App& command, Options& options, const std::string& default_kinds) {
  add_list(command, "--emit", options.request.emit,
           "msl, cuda, ptx, cpu or ir (default: " + default_kinds + ")");
  command.add_option("--constant", options.request.constants, "Set a Constant parameter")
      ->allow_extra_args(false)
      ->type_name("NAME=VALUE");
  add_list(command, "--group-size", options.request.group_size,
           "The group size for CUDA and CPU code (default: 256)")
      ->type_name("X[,Y,Z]");
  add_json(command, options);
}

void add_commands(CLI::App& app, Options& options) {
  events::Request& request = options.request;
  app.add_subcommand("init", "Make a project")
      ->add_option("DIR", options.new_project, "Its folder")
      ->required();
  add_run_options(*app.add_subcommand("test", "Build the project and run its tests"), options,
                  "Show each test's largest error");
  add_run_options(*app.add_subcommand("bench", "Build the project and time its benches"), options,
                  "Measure the device's roofline, and show each bench's share of it");

  CLI::App& build = *app.add_subcommand("build", "Write each kernel's code and launch plan");
  add_filter(build, options);
  add_list(build, "--dtypes", request.dtypes, "Only these dtypes");
  build.add_option("-o,--output", request.output, "Where to write (default: target/kernels)")
      ->type_name("DIR");
  add_code_options(build, options, "msl,cuda,cpu");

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

  add_json(*app.add_subcommand("device", "List the devices, and why one is unavailable"), options);
}

void check(const Options& options) {
  const events::Request& request = options.request;
  if (!(request.timeout_seconds > 0) || request.timeout_seconds > max_timeout_seconds) {
    throw usage_error("--timeout takes more than 0 and at most {} seconds", max_timeout_seconds);
  }
  if (request.group_size.size() > 3) throw usage_error("--group-size takes at most three sizes");
  if (request.command == "inspect" && request.dtypes.size() > 2)
    throw usage_error("--dtype takes one dtype, or T,U");
  const std::string& file = options.results_file;
  if (!file.empty() && !file.ends_with(".json") && !file.ends_with(".jsonl")) {
    throw usage_error(
        "-o takes a file that ends in .jsonl, for the records, or .json, for one document");
  }
}

// CLI11 says only that a command is required, or that a word was not expected.
std::string explain(const CLI::ParseError& error, const CLI::App& app,
                    std::string_view first_word) {
  if (!app.get_subcommands().empty()) {
    return formatted("{}\nSee `iron {} --help`.", error.what(),
                     app.get_subcommands().front()->get_name());
  }
  std::vector<std::string> commands;
  for (const CLI::App* command : app.get_subcommands({})) commands.push_back(command->get_name());
  const std::string problem =
      first_word.empty() ? "no command was given" : formatted("unknown command '{}'", first_word);
  return formatted("{}: the commands are {}{}", problem, join(commands),
                   suggestion(first_word, commands));
}

}  // namespace

std::optional<Options> parse_options(int argc, char** argv, Terminal& terminal) {
  Options options;
  CLI::App app("Iron builds, tests and times GPU kernels.", "iron");
  app.set_version_flag("--version", "iron " IRON_VERSION);
  app.require_subcommand(1);
  add_commands(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForVersion& version) {
    terminal.print(version.what());
    return std::nullopt;
  } catch (const CLI::CallForHelp&) {
    terminal.print(trim(app.help()));
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw usage_error("{}", explain(error, app, argc > 1 ? argv[1] : ""));
  }
  options.request.command = app.get_subcommands().front()->get_name();
  options.request.roofline = options.verbose && options.request.command == "bench";
  check(options);
  return options;
}

}  // namespace iron::cli
