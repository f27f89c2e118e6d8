// The commands that need no project, only saved runs. Each returns the exit status.
#pragma once

#include <string>
#include <vector>

#include "cli/options/ci_paths.h"
#include "cli/terminal.h"
#include "measure/report/diff.h"

namespace iron::cli {

struct ReportOptions {
  std::string events;
  std::string output;
  std::string filter;
  std::string svg;  ///< A kind of plot
  bool json = false;
  CiPaths ci;
};

struct DiffOptions {
  std::string base;
  std::string changed;
  std::string filter;
  report::DiffLimits limits;
  std::vector<std::string> accepted;
  bool ignore_environment = false;
  bool markdown = false;
};

struct MergeOptions {
  std::vector<std::string> shards;
  std::string output;  ///< Or "" for standard output
  CiPaths ci;
};

struct ReplayOptions {
  std::string file;
  std::string filter;
  bool dry_run = false;
  bool yes = false;
};

int run_report(const ReportOptions& options, Terminal& terminal);
int run_diff(const DiffOptions& options, Terminal& terminal);
int run_merge(const MergeOptions& options, Terminal& terminal);
int run_replay(const ReplayOptions& options, Terminal& terminal);

}  // namespace iron::cli
