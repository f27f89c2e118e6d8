#include "cli/slurm/growing_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "support/errors.h"

namespace iron::cli {

GrowingFile::GrowingFile(Path path) : path_(std::move(path)) { create_file(path_); }

// NFS promises to show another machine's writes only to a file that is opened after them.
std::vector<std::string> GrowingFile::new_lines() {
  const Descriptor file(::open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open() || ::lseek(file.number(), static_cast<off_t>(offset_), SEEK_SET) < 0)
    throw system_error("cannot read {}: {}", path_.string(), last_system_error());
  std::string text;
  while (read_some(file.number(), text)) {
  }
  // It may also show later pages before earlier ones, with zeros in between.
  const std::size_t end = text.rfind('\n', text.find('\0'));
  if (end == std::string::npos) return {};
  offset_ += end + 1;
  return split(std::string_view(text).substr(0, end), '\n');
}

}  // namespace iron::cli
