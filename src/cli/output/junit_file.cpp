#include "cli/output/junit_file.h"

#include "cli/output/saved_runs.h"
#include "measure/report/render/junit.h"
#include "support/user_files.h"

namespace iron::cli {

JunitFile::JunitFile(std::string path) : path_(std::move(path)) {
  if (!path_.empty()) check_writable(path_);
}

void JunitFile::add(const events::Record& record) {
  if (!path_.empty()) run_.add(record);
}

void JunitFile::finish(Terminal& terminal) const {
  if (run_.starts > 0) write_output(path_, FileKind::junit, report::to_junit(run_), terminal);
}

}  // namespace iron::cli
