#include "cli/harness.h"

#include <utility>

#include "cli/runner_project.h"
#include "support/errors.h"
#include "support/hash.h"
#include "support/process.h"
#include "support/sources.h"

namespace iron::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view step_marker = "[iron-step ";

// CMake cannot build under some characters, and under others Ninja misreads the compiler's list of
// headers and rebuilds every time. A project with such a path is built through a link to it.
Path plain_path_to(const Path& root) {
  if (root.string().find_first_of("!\"#$%&'()*:;<=>?[\\]^`{|}\t\n") == std::string::npos)
    return root;
  if (user_cache_folder().empty())
    throw usage_error("building under {} needs HOME to be set", root.string());
  Path link = user_cache_folder() / "projects" / digest({root.string()});
  make_directories(link.parent_path());
  std::error_code error;
  fs::create_directory_symlink(root, link, error);
  if (error && error != std::errc::file_exists)
    throw system_error("cannot make {}: {}", link.string(), error.message());
  return link;
}

std::vector<Path> sources_to_build(const Path& root) {
  std::vector<Path> sources = find_sources(root / "src", {".cpp", ".c"});
  for (const Path& source : sources) {
    const std::string name = source.lexically_relative(root);
    if (name.find_first_of(";\\\"|\n") != std::string::npos) {
      throw usage_error("CMake cannot build a file with ; \\ \" | or a newline in its name: {}",
                        name);
    }
  }
  return sources;
}

std::string without_colour(std::string text) {
  for (auto start = text.find("\033["); start != std::string::npos;
       start = text.find("\033[", start)) {
    const auto last = text.find_first_of("mK", start);
    text.erase(start, last == std::string::npos ? last : last - start + 1);
  }
  return text;
}

// Turns Ninja's "Building CXX object CMakeFiles/x.dir/root/src/a.cpp.o" into "Compiled a.cpp".
std::string describe_step(std::string_view step) {
  if (step.starts_with("Linking")) return "Linked the runner";
  if (step.find("cmake_pch") != std::string_view::npos) return "Precompiled <iron/iron.h>";
  const std::size_t object_suffix = step.rfind(".o");  // A quote may follow it.
  if (!step.starts_with("Building") || object_suffix == std::string_view::npos)
    return "Updated the build";
  step = step.substr(0, object_suffix);
  return formatted("Compiled {}", step.substr(step.rfind('/') + 1));
}

class RunnerBuild {
 public:
  // Only a library is built under another project's root.
  RunnerBuild(const Manifest& manifest, Product product, const Path& host_root, Terminal& terminal)
      : manifest_(manifest), product_(product), real_root_(manifest.root), terminal_(&terminal) {
    if (!fs::is_directory(real_root_ / "src"))
      throw usage_error("the project at {} has no src folder", real_root_.string());
    manifest_.root = plain_path_to(real_root_);
    target_ = plain_path_to(host_root) / "target";
    folder_ = product == Product::runner ? target_ / "runner"
                                         : target_ / "against" / digest({real_root_.string()});
    build_ = folder_ / "build";
  }

  Path run() const {
    const std::vector<Path> sources = sources_to_build(manifest_.root);
    const Descriptor lock = lock_file(
        target_ / "lock", [&] { terminal_->note("Waiting for another build of this project"); });
    for (const auto& [name, text] : runner_project(manifest_, sources, product_))
      update_file(folder_ / name, text);
    configure();
    compile();
    return build_ / runner_name;
  }

 private:
  void show_progress(const std::string& text) const {
    if (!terminal_->status(text)) terminal_->note(printable(text));
  }

  static Command tool(std::vector<std::string> arguments) {
    if (find_program(arguments.front()).empty()) {
      throw system_error("building a project needs {}, which is not on the PATH",
                         arguments.front());
    }
    return {.arguments = std::move(arguments), .merge_stderr = true, .own_group = true};
  }

  // CMake's cache cannot follow a moved project or another compiler, so those start afresh.
  void configure() const {
    std::vector<std::string> arguments{
        "cmake", "-S",
        folder_, "-B",
        build_,  "-G",
        "Ninja", "-Diron_DIR:PATH=" + (installation_prefix() / "lib/cmake/iron").string()};
    arguments.insert(arguments.end(), manifest_.cmake_args.begin(), manifest_.cmake_args.end());
    const std::string settings =
        join(arguments, "\n") +
        formatted("\nCXX={}\nCC={}\n", environment("CXX"), environment("CC"));
    const Path stamp = build_ / "iron-settings";
    if (fs::exists(stamp) && fs::exists(build_ / "build.ninja") && read_file(stamp) == settings)
      return;

    show_progress("Configuring " + manifest_.name);
    fs::remove_all(build_);
    const Completed cmake = run_process(tool(arguments));
    if (!cmake.status.succeeded()) {
      throw Error(Error::Kind::compile,
                  formatted("cmake {}:\n{}", cmake.status.describe(), trim(cmake.output)));
    }
    write_file(stamp, settings);
  }

  void compile() const {
    terminal_->status("Building " + manifest_.name);
    Command command = tool({"ninja"});
    command.directory = build_;
    command.environment = {formatted("NINJA_STATUS={}%f/%t] ", step_marker), "CLICOLOR_FORCE=1"};
    Process ninja(command);
    std::string diagnostics;
    bool command_follows = false;
    while (const auto output = ninja.read_line()) {
      const std::string line = replace_all(*output, manifest_.root.string(), real_root_.string());
      const std::string plain = without_colour(line);
      if (std::exchange(command_follows, plain.starts_with("FAILED: ")) || command_follows)
        continue;
      if (plain.starts_with(step_marker)) {
        const std::size_t count_end = plain.find("] ") + 2;
        show_progress(formatted("[{}{}",
                                plain.substr(step_marker.size(), count_end - step_marker.size()),
                                describe_step(plain.substr(count_end))));
      } else if (!is_chatter(plain)) {
        terminal_->note(terminal_->colours_notes() ? line : plain);
        diagnostics += plain + '\n';
      }
    }
    if (!ninja.wait().succeeded()) throw BuildFailure(manifest_.name, diagnostics);
  }

  static bool is_chatter(std::string_view line) {
    return line.starts_with("ninja: no work") || line.starts_with("ninja: build stopped") ||
           line.starts_with("-- ");
  }

  Manifest manifest_;
  Product product_;
  Path real_root_;
  Terminal* terminal_;
  Path target_;
  Path folder_;
  Path build_;
};

}  // namespace

Path installation_prefix() { return this_program().parent_path().parent_path(); }

Path build_runner(const Manifest& manifest, Terminal& terminal) {
  return RunnerBuild(manifest, Product::runner, manifest.root, terminal).run();
}

Path build_library(const Manifest& other, const Manifest& host, Terminal& terminal) {
  Manifest named = other;
  named.name = other.root;  // Both checkouts have the same name.
  return RunnerBuild(named, Product::library, host.root, terminal).run();
}

}  // namespace iron::cli
