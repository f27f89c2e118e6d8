#include <algorithm>

#include "cli/options/saved_commands.h"
#include "cli/output/ci_files.h"
#include "cli/output/saved_runs.h"
#include "measure/records/exit_status.h"
#include "measure/report/document.h"
#include "measure/report/render/svg.h"
#include "support/errors.h"

namespace iron::cli {
namespace {

void check_output(const ReportOptions& options) {
  if (options.output.empty())
    throw usage_error("OUT is empty: give a file, or - for standard output");
  if (options.output.ends_with(".jsonl")) {
    throw usage_error("{} is for records, and the report would replace them: give EVENTS, then OUT",
                      options.output);
  }
  if (options.output.ends_with(".svg") && options.svg.empty())
    throw usage_error("an SVG file holds one plot: say which with --svg KIND");
}

std::string svg_of(const report::Document& document, const std::string& kind) {
  std::vector<std::string> kinds;
  for (const report::Plot* plot : document.all_plots()) {
    const std::string own(to_string(plot->kind));
    if (own == kind) return report::to_svg(*plot);
    if (std::ranges::find(kinds, own) == kinds.end()) kinds.push_back(own);
  }
  throw usage_error("this run has no '{}' plot: it has {}{}", kind,
                    kinds.empty() ? "none" : join(kinds), suggestion(kind, kinds));
}

}  // namespace

int run_report(const ReportOptions& options, Terminal& terminal) {
  const std::string& filter = options.filter;
  check_output(options);
  const report::Run run = read_run(options.events, filter, terminal);
  if (!filter.empty() && run.cases.empty() && run.tests.empty())
    throw usage_error("nothing in {} has '{}' in its name", input_name(options.events), filter);
  const report::Document document = report::make_document(run);
  const FileKind kind = kind_of_report(options);
  if (kind == FileKind::plot) {
    write_output(options.output, kind, svg_of(document, options.svg), terminal);
  } else {
    write_output(options.output, kind,
                 kind == FileKind::page ? to_html(document) : to_json(document), terminal);
  }
  CiFiles(options.ci, run).finish(std::filesystem::current_path(), terminal);
  return events::exit_success;
}

}  // namespace iron::cli
