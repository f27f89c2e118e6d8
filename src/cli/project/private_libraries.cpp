#include "cli/project/private_libraries.h"

#include <algorithm>

#include "cli/project/runner_build.h"
#include "cli/project/runner_project.h"
#include "cli/project/unique_symbols.h"
#include "support/checkouts.h"
#include "support/errors.h"
#include "support/hash.h"
#include "support/process.h"

namespace iron::cli {
namespace {

namespace fs = std::filesystem;

std::string output_of(std::vector<std::string> arguments, const Path& folder) {
  const Completed done =
      run_process({.arguments = arguments, .directory = folder, .merge_stderr = true});
  if (done.status.succeeded()) return done.output;
  throw system_error("{} {}:\n{}", arguments.front(), done.status.describe(), trim(done.output));
}

#ifdef __APPLE__
std::vector<Path> libraries_of(const Built& built) {
  std::vector<Path> found;
  for (const std::string& line : split(output_of({"otool", "-L", built.file}, built.root), '\n')) {
    if (line.starts_with('\t')) found.emplace_back(line.substr(1, line.rfind(" (") - 1));
  }
  return found;
}
#else
// Each is before those that it needs. A line is "NAME => PATH (ADDRESS)", or has only one of the
// two.
std::vector<Path> libraries_of(const Built& built) {
  std::vector<Path> found;
  for (const std::string& line : split(output_of({"ldd", built.file}, built.root), '\n')) {
    const std::size_t arrow = line.find(" => ");
    if (line.ends_with(" => not found")) {
      throw usage_error("the checkout {} needs {}, which is not on its own library path",
                        built.root.string(), trim(line.substr(0, arrow)));
    }
    const std::string_view rest = trim(std::string_view(line).substr(
        arrow == std::string::npos ? 0 : arrow + std::string_view(" => ").size()));
    const Path path = built.root / rest.substr(0, rest.rfind(" (0x"));
    if (fs::is_regular_file(path)) found.push_back(fs::canonical(path));
  }
  return found;
}
#endif

// One Iron serves both checkouts, wherever it is installed.
bool is_irons(const Path& library) {
  const std::string name = library.filename();
  return name.starts_with("libiron") && fs::exists(installation_prefix() / "lib" / name);
}

// The linker records a dependency by its soname, so each path is given as that of an empty library.
Path link_loader(const std::vector<std::string>& needed, const Path& folder) {
  Path loader = folder / formatted("loader-{}.so", digest({join(needed, "\n")}));
  if (fs::exists(loader)) return loader;
  const TemporaryDirectory scratch(folder);
  const std::string chosen = environment("CXX");
  std::vector<std::string> linker = split(chosen.empty() ? "c++" : trim(chosen), ' ');
  linker.insert(linker.end(), {"-shared", "-nostdlib"});
  std::vector<std::string> link = linker;
  link.insert(link.end(), {"-o", "loader.so", "-Wl,--no-as-needed"});
  for (const std::string& soname : needed) {
    const std::string& stub = link.emplace_back(formatted("{}.so", link.size()));
    std::vector<std::string> make_stub = linker;
    make_stub.insert(make_stub.end(),
                     {"-xc++", "/dev/null", "-o", stub, "-Xlinker", "-soname=" + soname});
    output_of(make_stub, scratch.path());
  }
  output_of(link, scratch.path());
  fs::rename(scratch.path() / "loader.so", loader);
  return loader;
}

Path without_unique_symbols(const Path& library, const Path& folder) {
  std::string image = read_file(library);
  if (!weaken_unique_symbols(image)) return library;
  Path copy = folder / digest({library.string()}) / library.filename();
  update_file(copy, image);
  return copy;
}

}  // namespace

std::optional<Path> with_private_libraries(const Built& other, const Built& runner) {
  std::vector<Path> ours = libraries_of(runner);
  std::vector<Path> theirs = libraries_of(other);
  std::erase_if(ours, is_irons);
  std::erase_if(theirs, is_irons);
#ifdef __APPLE__
  for (const Path& library : theirs) {
    if (!library.native().starts_with('@') || std::ranges::count(ours, library) == 0) continue;
    throw usage_error("both checkouts link {}, and one copy would serve both: link it statically",
                      library.string());
  }
  return std::nullopt;
#endif
  // An absolute LD_LIBRARY_PATH leads both checkouts to this one's libraries.
  for (Path& library : theirs)
    library = counterpart(library, fs::canonical(runner.root), other.root).value_or(library);
  const auto is_shared = [&](const Path& library) {
    return std::ranges::count(ours, library) > 0 && std::ranges::count(theirs, library) > 0;
  };
  if (std::ranges::all_of(ours, is_shared)) return std::nullopt;

  const Path folder = other.file.parent_path();
  std::vector<std::string> needed{other.file};
  for (const Path& library : theirs) {
    if (!is_shared(library)) needed.push_back(without_unique_symbols(library, folder));
  }
  // The runner comes before the system's libraries, since it holds the live copy of such objects of
  // theirs as std::cout.
  needed.emplace_back(runner_name);
  return link_loader(needed, folder);
}

}  // namespace iron::cli
