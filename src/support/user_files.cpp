#include "support/user_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "support/draft.h"
#include "support/errors.h"
#include "support/parse.h"
#include "support/utf8.h"

namespace iron {
namespace {

namespace fs = std::filesystem;

// What a link names need not exist yet.
Path behind_links(Path path) {
  constexpr int most_links = 40;
  std::error_code absent;
  for (int i = 0; i < most_links && fs::is_symlink(path, absent); ++i)
    path = path.parent_path() / fs::read_symlink(path);
  return path;
}

bool can_replace(const Path& path) {
  if (descriptor_named(path)) return false;
  struct stat file{};
  if (::stat(path.c_str(), &file) != 0) return true;
  const Path folder = fs::absolute(behind_links(path)).parent_path();
  return S_ISREG(file.st_mode) && ::access(folder.c_str(), W_OK) == 0;
}

Descriptor write_in_place(const Path& path, std::string_view contents, std::string_view rest) {
  const std::optional<int> open = descriptor_named(path);
  Descriptor file = open ? Descriptor(::fcntl(*open, F_DUPFD_CLOEXEC, 0)) : create_file(path);
  append_to(file, path, contents);
  append_to(file, path, rest);
  return file;
}

}  // namespace

std::string read_at_most(const Path& path, std::size_t most_mib) {
  const std::size_t most = most_mib << 20;
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file.is_open() || ::fstat(file.number(), &status) != 0) throw file_error("read", path);
  if (S_ISDIR(status.st_mode)) throw system_error("{} is a folder", path.string());
  std::string contents;
  while (std::cmp_less_equal(status.st_size, most) && contents.size() <= most) {
    if (!read_some(file.number(), contents)) return contents;
  }
  throw usage_error("{} is larger than the limit of {} MiB", path.string(), most_mib);
}

std::string read_text(const Path& path, std::size_t most_mib) {
  const std::string text = read_at_most(path, most_mib);
  require_utf8(text, path.string());
  return std::string(without_bom(text));
}

std::optional<int> descriptor_named(const Path& path) {
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  if (path.parent_path() != "/dev/fd" && path.parent_path() != "/proc/self/fd") return std::nullopt;
  const auto number = parse_natural(path.filename().native());
  return number && std::in_range<int>(*number) ? std::optional(static_cast<int>(*number))
                                               : std::nullopt;
}

void check_writable(const Path& path) {
  const Path folder = fs::absolute(behind_links(path)).parent_path();
  if (fs::is_directory(path)) throw usage_error("cannot write {}: it is a folder", path.string());
  const bool exists = fs::exists(path);
  if (!exists) make_directories(folder);
  if (::access(exists ? path.c_str() : folder.c_str(), W_OK) != 0) throw file_error("write", path);
}

Descriptor save_file(const Path& path, std::string_view contents, std::string_view rest) {
  if (!can_replace(path)) return write_in_place(path, contents, rest);
  Draft draft(behind_links(path), contents, rest);
  draft.make_lasting();
  if (Descriptor file = draft.publish(); file.is_open()) return file;
  if (errno != EBUSY) throw file_error("write", path);
  return write_in_place(path, contents, rest);  // It is mounted there, as in a container.
}

void append_to(const Descriptor& file, const Path& path, std::string_view text) {
  if (!write_all(file.number(), text)) throw file_error("write", path);
}

}  // namespace iron
