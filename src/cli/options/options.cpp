#include "cli/options/options.h"

#include <iron/finding.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cmath>

#include "cli/options/completion.h"
#include "cli/options/flags.h"
#include "support/errors.h"

namespace iron::cli {
namespace {

void check_sbatch_option(const std::string& word) {
  if (word.size() < 2 || word == "--" || !word.starts_with('-')) {
    throw usage_error("--sbatch takes one option, such as --partition=gpu, and was given '{}'",
                      word);
  }
  constexpr std::array<std::string_view, 18> taken{
      "-a",     "--array", "-J",        "--job-name", "-o",          "--output",
      "-e",     "--error", "-D",        "--chdir",    "-W",          "--wait",
      "--wrap", "-Q",      "--requeue", "--quiet",    "--test-only", "--help"};
  const std::string name = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
  if (std::ranges::count(taken, name) > 0)
    throw usage_error("--sbatch cannot take {}: iron could not follow the jobs", name);
  if (name == "-M" || name == "--clusters")
    throw usage_error("--sbatch cannot take {}: name the cluster in SLURM_CLUSTERS", name);
}

std::vector<CommandHelp> help_of(const CLI::App& app) {
  std::vector<CommandHelp> commands;
  for (const CLI::App* command : app.get_subcommands({})) {
    CommandHelp& help =
        commands.emplace_back(CommandHelp{command->get_name(), command->get_description()});
    for (const CLI::Option* option : command->get_options()) {
      if (option->get_positional()) continue;
      help.flags.push_back({split(option->get_name(false, true), ','), option->get_description(),
                            option->get_items_expected_max() == 0 ? "" : option->get_type_name()});
    }
  }
  return commands;
}

void check(const Options& options) {
  const events::Request& request = options.request;
  if (!(request.timeout_seconds > 0) || request.timeout_seconds > max_timeout_seconds) {
    throw usage_error("--timeout takes more than 0 and at most {} seconds", max_timeout_seconds);
  }
  for (const std::string& kind : request.allowed) parse_finding_kind(kind);
  const bool launches = request.command == "run" && options.bundle.empty();
  if (launches && request.group_size.empty()) throw usage_error("--group-size is required");
  if (launches && request.groups.empty() && request.threads.empty())
    throw usage_error("iron run needs a grid: give --groups X[,Y,Z] or --threads X[,Y,Z]");
  if (!std::isfinite(request.default_tol) || request.default_tol < 0)
    throw usage_error("--tol takes a finite number that is not negative");
  if (request.command == "inspect" && request.dtypes.size() > 2)
    throw usage_error("--dtype takes one dtype, or T,U");
  std::ranges::for_each(options.sbatch_options, check_sbatch_option);
  const std::string& file =
      request.command == "merge" ? options.merge.output : options.results_file;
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

std::optional<Options> parse_options(int argc, char** argv, bool is_bundled, Terminal& terminal) {
  Options options;
  CLI::App app("Iron builds, checks, times and tunes GPU kernels.", "iron");
  app.set_version_flag("--version", "iron " IRON_VERSION);
  app.require_subcommand(1);
  add_commands(app, options);
  std::vector<const char*> words(argv, argv + argc);
  if (is_bundled) {
    app.footer("This is a bundle. With no command, it runs its tests and then its benches.");
    const std::string_view first = argc > 1 ? argv[1] : "-";
    options.runs_everything =
        first.starts_with('-') && first != "-h" && first != "--help" && first != "--version";
    if (options.runs_everything) words.insert(words.begin() + 1, "test");
  }
  try {
    app.parse(static_cast<int>(words.size()), words.data());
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
  if (options.request.command == "completion") {
    terminal.print(completion_script(options.shell, help_of(app)));
    return std::nullopt;
  }
  options.request.roofline = options.verbose && options.request.command == "bench";
  check(options);
  return options;
}

}  // namespace iron::cli
