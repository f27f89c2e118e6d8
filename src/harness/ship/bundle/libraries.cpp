#include "harness/ship/bundle/libraries.h"

#ifdef __APPLE__
#include <mach-o/dyld.h>
#else
#include <link.h>
#endif

#include <algorithm>
#include <array>

namespace iron::runner {
namespace {

// The first is the program itself.
std::vector<Path> loaded_images() {
  std::vector<Path> paths;
#ifdef __APPLE__
  for (std::uint32_t i = 0; i < _dyld_image_count(); ++i)
    paths.emplace_back(_dyld_get_image_name(i));
#else
  const auto add = [](dl_phdr_info* image, std::size_t /*size*/, void* list) {
    static_cast<std::vector<Path>*>(list)->emplace_back(image->dlpi_name);
    return 0;
  };
  ::dl_iterate_phdr(add, &paths);
#endif
  return paths;
}

// What the kernel or macOS itself provides has no file.
bool belongs_to_machine(const Path& library) {
  constexpr std::array names{"ld-",        "libc.so",       "libm.so",   "libmvec.so",
                             "libdl.so",   "libpthread.so", "librt.so",  "libresolv.so",
                             "libutil.so", "libcuda.so",    "libnvidia-"};
  const std::string name = library.filename();
  return !library.has_parent_path() || !std::filesystem::is_regular_file(library) ||
         std::ranges::any_of(names, [&](const char* start) { return name.starts_with(start); });
}

}  // namespace

std::vector<Path> libraries_to_carry() {
  std::vector<Path> libraries = loaded_images();
  libraries.erase(libraries.begin());
  std::erase_if(libraries, belongs_to_machine);
  for (Path& library : libraries) library = std::filesystem::absolute(library);
  return libraries;
}

}  // namespace iron::runner
