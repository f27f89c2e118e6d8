#include "cli/options/common_flags.h"

#include <iron/finding.h>

#include "support/baseline.h"
#include "support/errors.h"
#include "support/parse.h"

namespace iron::cli {

CLI::Option* add_list(CLI::App& command, const std::string& name, std::vector<std::string>& items,
                      const std::string& help) {
  return command.add_option(name, items, help)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("LIST");
}

void add_repeated(CLI::App& command, const std::string& name, std::vector<std::string>& items,
                  const std::string& form, const std::string& help) {
  // As a vector's, a word in square brackets would be taken apart.
  command.add_option(name, help)
      ->each([&items](const std::string& item) { items.push_back(item); })
      ->take_all()
      ->type_name(form);
}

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

void add_filter(CLI::App& command, std::string& filter) {
  command.add_option("-f,--filter", filter, "Only those whose name contains this")
      ->type_name("SUBSTRING");
}

void add_accept(CLI::App& command, std::vector<std::string>& names) {
  add_repeated(command, "--accept", names, "NAME",
               "Let the bench of this name differ, as intended");
}

void add_json(CLI::App& command, OutputOptions& output) {
  command.add_flag("--json", output.json, "Write JSON Lines records to standard output");
}

void add_checker_options(CLI::App& command, std::uint64_t& seed,
                         std::vector<std::string>& allowed) {
  const auto set_seed = [&seed](const std::vector<std::uint64_t>& numbers) {
    if (numbers.size() != 1) throw usage_error("--seed takes one number");
    seed = numbers.front();
  };
  add_naturals(
      command, "--seed", "N", set_seed,
      "Seeds random buffers, drawn cases, statistics and the schedule on sim (default: 0)");
  add_list(command, "--allow", allowed, "Kinds of finding not to report, such as data-race");
}

void add_baseline(CLI::App& command, Path& baseline, CiPaths& ci) {
  // The runner has another working folder.
  const auto use = [&baseline](const std::string& file) {
    read_baseline(file);
    baseline = std::filesystem::absolute(file);
  };
  const auto update = [use, &ci](const std::string& file) {
    add_to_baseline(file, {});
    use(ci.updated_baseline = file);
  };
  CLI::Option* given =
      command
          .add_option_function<std::string>("--baseline", use,
                                            "Report only the findings that this file does not list")
          ->type_name("FILE");
  command
      .add_option_function<std::string>("--update-baseline", update,
                                        "Do the same, and then add those to the file")
      ->type_name("FILE")
      ->excludes(given);
}

void add_ci_reports(CLI::App& command, CiPaths& ci) {
  command.add_option("--junit", ci.junit, "Save the results as JUnit XML")->type_name("FILE");
  command.add_option("--sarif", ci.sarif, "Save the findings as SARIF")->type_name("FILE");
}

void check_timeout(double seconds) {
  if (!(seconds > 0) || seconds > max_timeout_seconds)
    throw usage_error("--timeout takes more than 0 and at most {} seconds", max_timeout_seconds);
}

void check_allowed(const std::vector<std::string>& kinds) {
  for (const std::string& kind : kinds) parse_finding_kind(kind);
}

void check_results_file(const std::string& file) {
  if (file.empty() || file.ends_with(".json") || file.ends_with(".jsonl")) return;
  throw usage_error(
      "-o takes a file that ends in .jsonl, for the records, or .json, for one document");
}

}  // namespace iron::cli
