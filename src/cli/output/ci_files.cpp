#include "cli/output/ci_files.h"

#include "cli/output/saved_runs.h"
#include "measure/report/render/junit.h"
#include "measure/report/render/sarif.h"
#include "support/baseline.h"
#include "support/text.h"
#include "support/user_files.h"

namespace iron::cli {

CiFiles::CiFiles(CiPaths paths, report::Run so_far)
    : paths_(std::move(paths)), run_(std::move(so_far)) {
  for (const std::string& path : {paths_.junit, paths_.sarif}) {
    if (!path.empty()) check_writable(path);
  }
}

void CiFiles::add(const events::Record& record) {
  if (!paths_.junit.empty() || !paths_.sarif.empty() || !paths_.updated_baseline.empty())
    run_.add(record);
}

void CiFiles::finish(const Path& root, Terminal& terminal) const {
  if (run_.starts == 0) return;
  if (!paths_.junit.empty())
    write_output(paths_.junit, FileKind::junit, report::to_junit(run_), terminal);
  if (!paths_.sarif.empty())
    write_output(paths_.sarif, FileKind::sarif, report::to_sarif(run_, root), terminal);
  if (paths_.updated_baseline.empty()) return;
  std::vector<Finding> findings;
  for (const report::Case& one : run_.cases) {
    for (const events::Finding& record : one.findings) findings.push_back(record.finding);
  }
  const std::size_t added = add_to_baseline(paths_.updated_baseline, findings);
  terminal.note(
      formatted("Added {} to {}.", counted(added, "finding"), printable(paths_.updated_baseline)));
}

}  // namespace iron::cli
