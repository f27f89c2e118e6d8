#include "cli/output/results_file.h"

#include "measure/records/records.h"
#include "support/output_file.h"
#include "support/user_files.h"

namespace iron::cli {

ResultsFile::ResultsFile(Path path)
    : path_(std::move(path)), is_stream_(path_.extension() == ".jsonl") {
  check_replaceable(path_, FileKind::run);
  check_writable(path_);
}

void ResultsFile::add(const std::string& line) {
  if (!is_stream_) return lines_.push_back(line);
  if (stream_.is_open()) return append_to(stream_, path_, line + '\n');
  stream_ = save_output(path_, FileKind::run, line, "\n");
}

void ResultsFile::finish() const {
  if (!lines_.empty()) save_output(path_, FileKind::run, events::to_document(lines_));
}

}  // namespace iron::cli
