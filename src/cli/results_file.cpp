#include "cli/results_file.h"

#include <unistd.h>

#include "events/records.h"
#include "support/errors.h"

namespace iron::cli {

void check_writable(const Path& path, bool in_place) {
  const Path folder = std::filesystem::absolute(path).parent_path();
  make_directories(folder);
  if (std::filesystem::is_directory(path))
    throw usage_error("cannot write {}: it is a folder", path.string());
  if (::access(in_place && std::filesystem::exists(path) ? path.c_str() : folder.c_str(), W_OK) !=
      0)
    throw system_error("cannot write {}: {}", path.string(), last_system_error());
}

ResultsFile::ResultsFile(Path path)
    : path_(std::move(path)), is_stream_(path_.extension() == ".jsonl") {
  check_writable(path_, is_stream_);
}

void ResultsFile::add(const std::string& line) {
  if (!is_stream_) return lines_.push_back(line);
  if (!stream_.is_open()) stream_ = create_file(path_);
  if (!write_all(stream_.number(), line + '\n'))
    throw system_error("cannot write {}: {}", path_.string(), last_system_error());
}

void ResultsFile::finish() const {
  if (!lines_.empty()) write_file(path_, events::to_document(lines_));
}

}  // namespace iron::cli
