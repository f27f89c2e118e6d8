#include "metal_host/core/record_stream.h"

#include <fcntl.h>

#include "measure/records/records.h"
#include "support/draft.h"
#include "support/output_file.h"
#include "support/user_files.h"

namespace iron::metal_host {

RecordStream::RecordStream(Path path, std::string device)
    : path_(std::move(path)), device_(std::move(device)) {
  if (path_.empty()) return;
  check_replaceable(path_, FileKind::run);
  make_directories(path_.parent_path());
  file_ = Descriptor(::open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
  if (!file_.is_open()) throw file_error("write", path_);
  append_to(file_, path_,
            events::to_line(events::Start{std::string(events::protocol_version)}) + '\n');
}

void RecordStream::finish(const Results& results) const {
  if (path_.empty()) return;
  std::string lines;
  const auto add = [&](const events::Record& record) { lines += events::to_line(record) + '\n'; };
  events::Done done;
  for (const auto& [name, result] : results) {
    const events::Subject subject{name, "", device_, this_program().filename()};
    for (const Finding& finding : result.findings) add(events::Finding{subject, finding});
    const bool has_only_findings = result.failure.empty() && result.has_findings;
    add(events::Test{
        subject, result.passed(), {}, has_only_findings ? "it has findings" : result.failure});
    ++(result.passed() ? done.test_passed : done.test_failed);
  }
  add(done);
  append_to(file_, path_, lines);
}

}  // namespace iron::metal_host
