#include "support/file_stamp.h"

#include <sys/stat.h>

#include "support/text.h"

namespace iron {
namespace {

FileStamp::Time time_of(const timespec& time) {
  return FileStamp::Time(std::chrono::seconds(time.tv_sec) +
                         std::chrono::nanoseconds(time.tv_nsec));
}

}  // namespace

std::string FileStamp::text() const {
  return formatted("{} {} {} {}", bytes, inode, modified.time_since_epoch().count(),
                   changed.time_since_epoch().count());
}

std::optional<FileStamp> stamp_of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
#ifdef __APPLE__
  const timespec modified = status.st_mtimespec;
  const timespec changed = status.st_ctimespec;
#else
  const timespec modified = status.st_mtim;
  const timespec changed = status.st_ctim;
#endif
  return FileStamp{S_ISREG(status.st_mode), static_cast<std::uint64_t>(status.st_size),
                   status.st_ino, time_of(modified), time_of(changed)};
}

std::string stamp_text(const std::string& path) {
  const std::optional<FileStamp> stamp = stamp_of(path);
  return stamp ? stamp->text() : "";
}

}  // namespace iron
