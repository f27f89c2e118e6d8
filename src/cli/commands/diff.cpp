#include "cli/options/saved_commands.h"
#include "cli/output/saved_runs.h"
#include "measure/records/exit_status.h"
#include "support/errors.h"

namespace iron::cli {
namespace {

void check_percentage(std::string_view option, double value) {
  if (!(value >= 0) || value > 1e6)
    throw usage_error("{} takes a percentage from 0 to a million, and was given {}", option, value);
}

report::Run read_side(const std::string& path, const std::string& filter, Terminal& terminal) {
  report::Run run = read_run(path, filter, terminal);
  if (run.is_unfinished())
    terminal.warning(formatted("the run in {} did not finish", input_name(path)));
  return run;
}

}  // namespace

int run_diff(const DiffOptions& options, Terminal& terminal) {
  const std::string& filter = options.filter;
  check_percentage("--threshold", options.limits.threshold_percent);
  check_percentage("--noise", options.limits.noise_percent);
  if (options.base == "-" && options.changed == "-")
    throw usage_error("only one of BASE and NEW can be standard input");
  const report::Run base = read_side(options.base, filter, terminal);
  const report::Run changed = read_side(options.changed, filter, terminal);
  // A gate with nothing behind it would always pass.
  if (!base.has_benches()) {
    throw usage_error("{} has no bench results{}", input_name(options.base),
                      filter.empty() ? "" : formatted(" with '{}' in their name", filter));
  }
  report::Diff diff = report::diff(base, changed, options.limits);
  for (const std::string& name : options.accepted) report::accept(diff, name);
  if (!diff.incompatibilities.empty()) {
    const std::string problem =
        "the runs are from incompatible environments:\n  " + join(diff.incompatibilities, "\n  ");
    if (!options.ignore_environment)
      throw usage_error("{}\nGive --ignore-environment to compare them anyway.", problem);
    terminal.warning(problem);
  }
  terminal.print(options.markdown ? to_markdown(diff) : to_text(diff));
  return diff.fails() ? events::exit_failure : events::exit_success;
}

}  // namespace iron::cli
