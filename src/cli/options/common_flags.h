// The kinds of flag, and the flags, that several commands have.
#pragma once

#include <CLI/App.hpp>
#include <functional>
#include <memory>

#include "cli/options/options.h"

namespace iron::cli {

inline constexpr double max_timeout_seconds = 1e6;

/// Return a place for a command's values. If the command is given, they go to `take` once parsed.
template <class Values>
Values& values_for(CLI::App& command, std::function<void(Values&)> take) {
  const auto values = std::make_shared<Values>();
  command.callback([values, take = std::move(take)] { take(*values); });
  return *values;
}

/// Do that for values that need no more checking
template <class Values>
Values& values_for(CLI::App& command, Options& chosen) {
  return values_for<Values>(command, [&chosen](Values& values) { chosen = std::move(values); });
}

/// Add an option that takes one comma-separated word each time that it is given
CLI::Option* add_list(CLI::App& command, const std::string& name, std::vector<std::string>& items,
                      const std::string& help);

/// Add an option that takes one word each time that it is given
void add_repeated(CLI::App& command, const std::string& name, std::vector<std::string>& items,
                  const std::string& form, const std::string& help);

/// Add an option that takes whole numbers. CLI11 would read "-1" as a huge one, and "010" as 8.
CLI::Option* add_naturals(CLI::App& command, const std::string& name, const std::string& form,
                          const std::function<void(std::vector<std::uint64_t>)>& set,
                          const std::string& help);

void add_filter(CLI::App& command, std::string& filter);
void add_accept(CLI::App& command, std::vector<std::string>& names);
void add_json(CLI::App& command, OutputOptions& output);

/// Add `--seed` and `--allow`
void add_checker_options(CLI::App& command, std::uint64_t& seed, std::vector<std::string>& allowed);
void add_baseline(CLI::App& command, Path& baseline, CiPaths& ci);
void add_ci_reports(CLI::App& command, CiPaths& ci);

/// Each throws an `Error` for a value that its flag cannot take
void check_timeout(double seconds);
void check_allowed(const std::vector<std::string>& kinds);
void check_results_file(const std::string& file);

}  // namespace iron::cli
