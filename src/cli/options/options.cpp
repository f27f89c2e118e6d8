#include "cli/options/options.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>

#include "cli/options/common_flags.h"
#include "cli/options/completion.h"
#include "cli/options/examples.h"
#include "cli/options/flags.h"
#include "support/errors.h"

namespace iron::cli {
namespace {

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

void add_commands(CLI::App& app, Options& chosen, std::string& shell) {
  CLI::App& init = *app.add_subcommand("init", "Make a project");
  init.add_option("DIR", values_for<InitOptions>(init, chosen).folder, "Its folder")->required();
  add_job_commands(app, chosen);
  add_kernel_commands(app, chosen);
  add_saved_run_commands(app, chosen);
  CLI::App& device = *app.add_subcommand("device", "List the devices, and why one is unavailable");
  add_json(device, values_for<RunnerOptions<requests::ListDevices>>(device, chosen).output);
  CLI::App& clean = *app.add_subcommand("clean", "Remove what Iron has built in the project");
  clean.add_flag("--cache", values_for<CleanOptions>(clean, chosen).cleans_cache,
                 "Empty the user's cache of kernels instead");
  app.add_subcommand("completion", "Print a script that completes commands in a shell")
      ->add_option("SHELL", shell, "bash, zsh or fish")
      ->required();
  app.footer(examples_of(""));
  for (CLI::App* command : app.get_subcommands({}))
    command->footer(examples_of(command->get_name()));
}

void check_bundle_can_run(const CLI::App& command) {
  constexpr std::array<std::string_view, 6> commands{"init",    "tune",  "build",
                                                     "inspect", "check", "clean"};
  std::string refused;
  if (std::ranges::count(commands, command.get_name()) > 0) refused = "iron " + command.get_name();
  for (const char* flag : {"--bundle", "--against", "--slurm"}) {
    const CLI::Option* option = command.get_option_no_throw(flag);
    if (option != nullptr && option->count() > 0) refused = flag;
  }
  if (!refused.empty())
    throw usage_error("this iron is a bundle's, and `{}` needs an installed one", refused);
}

// Apple's compiler has these two with one, which CLI11 would take for short flags.
std::vector<std::string> with_two_hyphens(std::vector<std::string> words) {
  if (words.size() < 2 || (words[1] != "check" && words[1] != "run")) return words;
  for (std::string& word : words) {
    if (word == "--") break;
    if (word == "-include" || word.starts_with("-std=")) word.insert(0, "-");
  }
  return words;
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

const OutputOptions* output_options(const Options& options) {
  return std::visit(
      [](const auto& command) -> const OutputOptions* {
        if constexpr (requires { command.output.json; }) {
          return &command.output;
        } else {
          return nullptr;
        }
      },
      options);
}

std::optional<Options> parse_options(int argc, char** argv, bool is_bundled, Terminal& terminal) {
  Options options;
  std::string shell;
  CLI::App app("Iron builds, checks, times and tunes GPU kernels.", "iron");
  app.set_version_flag("--version", "iron " IRON_VERSION);
  app.require_subcommand(1);
  add_commands(app, options, shell);
  const std::vector<std::string> spelt = with_two_hyphens({argv, argv + argc});
  std::vector<const char*> words;
  for (const std::string& word : spelt) words.push_back(word.c_str());
  bool runs_everything = false;
  if (is_bundled) {
    app.footer("This is a bundle. With no command, it runs its tests and then its benches.");
    const std::string_view first = argc > 1 ? argv[1] : "-";
    runs_everything =
        first.starts_with('-') && first != "-h" && first != "--help" && first != "--version";
    if (runs_everything) words.insert(words.begin() + 1, "test");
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
  if (app.got_subcommand("completion")) {
    terminal.print(completion_script(shell, help_of(app)));
    return std::nullopt;
  }
  if (is_bundled) check_bundle_can_run(*app.get_subcommands().front());
  if (runs_everything) return EverythingOptions{std::get<JobsOptions<requests::Test>>(options)};
  return options;
}

}  // namespace iron::cli
