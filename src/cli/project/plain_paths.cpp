#include "cli/project/plain_paths.h"

#include <sys/stat.h>
#include <unistd.h>

#include "support/errors.h"
#include "support/hash.h"

namespace iron::cli {
namespace {

namespace fs = std::filesystem;

Path folder_of_links() {
  if (const Path cache = user_cache_folder(); !cache.empty() && is_plain(cache)) {
    make_directories(cache / "links");
    return cache / "links";
  }
  Path folder = formatted("/tmp/iron-links-{}", ::geteuid());
  ::mkdir(folder.c_str(), 0700);
  struct stat status{};
  if (::lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
      status.st_uid != ::geteuid())
    throw system_error("{} is not your own folder: set XDG_CACHE_HOME to a plain path",
                       folder.string());
  return folder;
}

}  // namespace

bool is_plain(const Path& path) {
  return path.native().find_first_of("!\"#$%&'()*,:;<=>?[\\]^`{|}\t\r\n") == std::string::npos;
}

Path PlainPaths::to(const Path& path) {
  if (is_plain(path)) return path;
  Path link = folder_of_links() / digest({path.native()});
  if (!fs::is_directory(path) && is_plain(path.extension())) link += path.extension();
  std::error_code error;
  if (fs::exists(fs::symlink_status(link)) && fs::read_symlink(link, error) != path)
    fs::remove(link);
  fs::create_symlink(path, link, error);
  if (error && error != std::errc::file_exists)
    throw system_error("cannot make {}: {}", link.string(), error.message());
  real_paths_[link] = restore(path);
  return link;
}

std::string PlainPaths::restore(std::string text) const {
  for (const auto& [link, real] : real_paths_) text = replace_all(std::move(text), link, real);
  return text;
}

}  // namespace iron::cli
