#include "cli/options/common_flags.h"
#include "cli/options/flags.h"

namespace iron::cli {
namespace {

void add_report(CLI::App& app, Options& chosen) {
  CLI::App& report = *app.add_subcommand("report", "Turn a saved run into a page");
  auto& options = values_for<ReportOptions>(report, chosen);
  report.add_option("EVENTS", options.events, "A .jsonl or .json file, or -")->required();
  report.add_option("OUT", options.output, "The file to write, or -")->required();
  report.add_option("--svg", options.svg, "Write only the first plot of this kind")
      ->type_name("KIND")
      ->excludes(report.add_flag("--json", options.json, "Write the plots as JSON"));
  add_filter(report, options.filter);
  add_ci_reports(report, options.ci);
}

void add_diff(CLI::App& app, Options& chosen) {
  CLI::App& diff = *app.add_subcommand("diff", "Compare two saved runs, and fail on a regression");
  auto& options = values_for<DiffOptions>(diff, chosen);
  diff.add_option("BASE", options.base, "The earlier run")->required();
  diff.add_option("NEW", options.changed, "The later run")->required();
  diff.add_option("--threshold", options.limits.threshold_percent, "The slowdown that matters")
      ->type_name("PERCENT")
      ->capture_default_str();
  diff.add_option("--noise", options.limits.noise_percent, "The least noise between runs")
      ->type_name("PERCENT")
      ->capture_default_str();
  diff.add_flag("--ignore-environment", options.ignore_environment,
                "Compare runs from incompatible environments");
  add_accept(diff, options.accepted);
  diff.add_flag("--markdown", options.markdown, "Print Markdown");
  add_filter(diff, options.filter);
}

void add_merge(CLI::App& app, Options& chosen) {
  CLI::App& merge = *app.add_subcommand("merge", "Join the shards of a run into one stream");
  auto& options = values_for<MergeOptions>(merge, [&chosen](const MergeOptions& given) {
    check_results_file(given.output);
    chosen = given;
  });
  merge.add_option("SHARD", options.shards, "What each shard saved, or -")->required();
  merge.add_option("-o,--output", options.output, "Write to a .jsonl or .json file")
      ->type_name("FILE");
  add_ci_reports(merge, options.ci);
}

void add_replay(CLI::App& app, Options& chosen) {
  CLI::App& replay =
      *app.add_subcommand("replay", "Reproduce a failure from the file that it left");
  auto& options = values_for<ReplayOptions>(replay, chosen);
  replay.add_option("FILE", options.file, "A file with a counterexample")->required();
  replay.add_flag("--dry-run", options.dry_run, "Show the command, and run nothing")
      ->excludes(replay.add_flag("--yes", options.yes, "Run the command"));
  add_filter(replay, options.filter);
}

}  // namespace

void add_saved_run_commands(CLI::App& app, Options& chosen) {
  add_report(app, chosen);
  add_diff(app, chosen);
  add_merge(app, chosen);
  add_replay(app, chosen);
}

}  // namespace iron::cli
