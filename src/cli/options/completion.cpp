#include "cli/options/completion.h"

#include <iron/dtype.h>
#include <iron/finding.h>

#include "measure/records/names.h"
#include "support/errors.h"

namespace iron::cli {
namespace {

using Commands = std::vector<CommandHelp>;

template <class Enum>
std::string names_up_to(Enum last, std::string_view (*name)(Enum)) {
  std::vector<std::string> names;
  for (int i = 0; i <= static_cast<int>(last); ++i) names.emplace_back(name(static_cast<Enum>(i)));
  return join(names, " ");
}

template <events::Named Enum>
std::string all_names() {
  constexpr auto names = events::names_of(Enum{});
  return join({names.begin(), names.end()}, " ");
}

// Returns "" for a flag that takes any text.
std::string choices_of(const FlagHelp& flag) {
  const std::string& name = flag.names.back();
  if (name == "--device") return "cpu sim cuda metal all";
  if (name == "--emit") return "msl metallib cuda ptx cpu ir";
  if (name == "--dtypes" || name == "--dtype") return names_up_to(boolean, to_string);
  if (name == "--allow") return names_up_to(FindingKind::freed_in_use, to_string);
  if (name == "--search") return all_names<tune::Strategy>();
  if (name == "--holdout") return all_names<tune::Holdout>();
  return "";
}

bool takes_path(const FlagHelp& flag) { return flag.value == "FILE" || flag.value == "DIR"; }

// All three shells read this alike, as long as it holds no backslash.
std::string in_quotes(const std::string& text) {
  return '\'' + replace_all(text, "'", R"('\'')") + '\'';
}

std::string for_bash(const Commands& commands) {
  std::vector<std::string> names{"--help", "--version"};
  std::string values;
  std::string flags;
  for (const CommandHelp& command : commands) {
    names.push_back(command.name);
    std::vector<std::string> own;
    for (const FlagHelp& flag : command.flags) {
      own.push_back(join(flag.names, " "));
      if (const std::string choices = choices_of(flag); !choices.empty())
        values += formatted("    {}:{}) words={} ;;\n", command.name, flag.names.back(),
                            in_quotes(choices));
    }
    flags += formatted("    {}:-*) words={} ;;\n", command.name, in_quotes(join(own, " ")));
  }
  return formatted(R"sh(_iron() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD-1]}} words= given=
  case ${{COMP_WORDS[1]}}:$word in
{}  esac
  case ${{COMP_WORDS[1]}}:$before in
{}  esac
  ((COMP_CWORD == 1)) && words={}
  [[ $word == *,* ]] && given=${{word%,*}},
  COMPREPLY=($(compgen -P "$given" -W "$words" -- "${{word##*,}}"))
}}
complete -o default -F _iron iron)sh",
                   flags, values, in_quotes(join(names, " ")));
}

std::string zsh_value(const FlagHelp& flag) {
  if (flag.value.empty()) return "";
  const std::string choices = choices_of(flag);
  if (!choices.empty()) return formatted(":value:_values -s , value {}", choices);
  return formatted(":{}:{}", flag.value, takes_path(flag) ? "_files" : " ");
}

std::string for_zsh(const Commands& commands) {
  std::string names;
  std::string cases;
  for (const CommandHelp& command : commands) {
    names += formatted("    {}\n", in_quotes(command.name + ':' + command.help));
    cases += formatted("  {}) _arguments", command.name);
    for (const FlagHelp& flag : command.flags) {
      for (const std::string& name : flag.names)
        cases += " \\\n    " + in_quotes(formatted("*{}[{}]{}", name, flag.help, zsh_value(flag)));
    }
    cases += " \\\n    '*:file:_files' ;;\n";
  }
  return formatted(R"sh(#compdef iron
if ((CURRENT == 2)); then
  local -a names=(
{}  )
  _describe command names
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac)sh",
                   names, cases);
}

std::string fish_value(const FlagHelp& flag) {
  if (flag.value.empty()) return "";
  if (takes_path(flag)) return " -r";
  const std::string choices = choices_of(flag);
  return choices.empty() ? " -x" : " -x -a " + in_quotes(choices);
}

std::string for_fish(const Commands& commands) {
  std::vector<std::string> lines;
  for (const CommandHelp& command : commands) {
    lines.push_back(formatted("complete -c iron -n __fish_use_subcommand -f -a {} -d {}",
                              command.name, in_quotes(command.help)));
    for (const FlagHelp& flag : command.flags) {
      std::string line =
          formatted("complete -c iron -n '__fish_seen_subcommand_from {}'", command.name);
      for (const std::string& name : flag.names)
        line += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      lines.push_back(formatted("{}{} -d {}", line, fish_value(flag), in_quotes(flag.help)));
    }
  }
  return join(lines, "\n");
}

}  // namespace

std::string completion_script(std::string_view shell, const Commands& commands) {
  if (shell == "bash") return for_bash(commands);
  if (shell == "zsh") return for_zsh(commands);
  if (shell == "fish") return for_fish(commands);
  throw usage_error("there is completion for bash, zsh and fish, and not for '{}'", shell);
}

}  // namespace iron::cli
