#include "cli/commands/bundle/build.h"

#include <sys/utsname.h>

#include <algorithm>
#include <set>

#include "cli/commands/bundle/folder.h"
#include "cli/embedded.h"
#include "cli/output/runner_client.h"
#include "support/errors.h"

namespace iron::cli {
namespace {

namespace fs = std::filesystem;

class BundleBuild {
 public:
  BundleBuild(const Options& options, Terminal& terminal)
      : options_(&options), terminal_(&terminal) {}

  // Returns whether every kernel compiled.
  bool compile(Command runner) {
    carry(runner.arguments.front(), bundle::runner_path);
    runner.environment.push_back(
        formatted("{}={}", bundle::draft_variable, draft_.path().string()));
    Process process(with_request(std::move(runner), options_->request));
    while (const auto line = process.read_line()) {
      if (const auto record = events::parse_line(*line))
        std::visit([this](const auto& known) { receive(known); }, *record);
    }
    const ExitStatus status = process.wait();
    if (failed_) return false;
    if (status.succeeded() && fs::exists(draft_.path() / bundle::manifest_path)) return true;
    throw system_error("the runner {} before it had compiled the bundle's kernels",
                       status.describe());
  }

  void finish(const Manifest* project) const {
    bundle::Manifest manifest = bundle::read_manifest(draft_.path());
    add_launcher();
    const Path folder = fs::absolute(options_->bundle).lexically_normal();
    const std::string devices = join(manifest.devices(), " and ");
    if (project == nullptr) {
      extend_bundle(folder, draft_.path(), std::move(manifest));
      return announce(options_->request.kernel, devices, folder);
    }
    manifest.project = project->name;
    manifest.filter = options_->request.filter;
    manifest.dtypes = options_->request.dtypes;
    add_project(*project);
    replace_bundle(folder, draft_.path(), std::move(manifest));
    announce(project->name, devices, folder);
  }

 private:
  void carry(const Path& file, const Path& place) const {
    make_directories((draft_.path() / place).parent_path());
    if (!fs::exists(draft_.path() / place)) fs::create_symlink(file, draft_.path() / place);
  }

  void add_launcher() const {
    carry(this_program(), bundle::cli_path);
    utsname system{};
    ::uname(&system);
    std::vector<std::string> checks;
    for (const fs::directory_entry& file :
         fs::directory_iterator(draft_.path() / bundle::libraries_path)) {
      const std::string path = file.path().lexically_relative(draft_.path());
      checks.push_back(
          formatted("whole '{}' {}", replace_all(path, "'", "'\\''"), fs::file_size(file)));
    }
    std::ranges::sort(checks);
    const std::string text = replace_all(std::string(embedded_file("launcher")), "@SYSTEM@",
                                         formatted("{} {}", system.sysname, system.machine));
    const Path script = draft_.path() / bundle::launcher_path;
    write_file(script, replace_all(text, "@CHECKS@", join(checks, "\n")));
    fs::permissions(script, fs::perms::owner_exec, fs::perm_options::add);
  }

  void add_project(const Manifest& project) const {
    const auto add = [&](const Path& file) {
      carry(file, bundle::project_path / file.lexically_relative(project.root));
    };
    add(project.root / manifest_name);
    if (fs::exists(options_->request.tuning_file)) add(options_->request.tuning_file);
    for (const Path& file : data_files(project)) add(file);
  }

  void announce(const std::string& name, const std::string& devices, const Path& folder) const {
    if (options_->json) {
      forward(events::Artifact{name, "", "bundle", folder});
      return forward(events::Done{});
    }
    terminal_->print(
        printable(formatted("Bundled {} for {} in {}.", name, devices, options_->bundle)));
  }

  void forward(const events::Record& record) const {
    if (options_->json) terminal_->print(events::to_line(record));
  }

  template <class Other>
  void receive(const Other& /*record*/) const {}

  void receive(const events::Start& start) const { forward(start); }

  void receive(const events::Artifact& library) const {
    carry(library.path, bundle::libraries_path / Path(library.path).filename());
  }

  void receive(const events::Progress& progress) const {
    const events::Subject& subject = progress.subject;
    terminal_->status(
        formatted("Compiling {} {} for {}", subject.name, subject.dtype, subject.device));
  }

  void receive(const events::Warning& warning) {
    const std::string& name = warning.subject.name;
    const std::string text =
        name.empty() ? warning.message : formatted("{}: {}", printable_name(name), warning.message);
    if (!said_.insert(text).second) return;
    forward(warning);
    terminal_->warning(text);
  }

  // A test that cannot be set up is the bundle's to report, and is no reason to lose the rest.
  void receive(const events::Failure& failure) {
    const events::Subject& subject = failure.subject;
    if (!subject.name.empty() && !failure.is_compile_error) {
      return receive(events::Warning{subject, formatted("on {}, its kernels may be missing: {}",
                                                        subject.device, failure.message)});
    }
    failed_ = true;
    const std::string text = subject.name.empty()
                                 ? failure.message
                                 : formatted("{} on {}: {}", printable_name(subject.name),
                                             subject.device, failure.message);
    if (!said_.insert(text).second) return;
    forward(failure);
    terminal_->error(text);
  }

  const Options* options_;
  Terminal* terminal_;
  TemporaryDirectory draft_{fs::absolute(fs::temp_directory_path())};
  std::set<std::string> said_;  // Each dtype and case would repeat it.
  bool failed_ = false;
};

}  // namespace

int build_bundle(Command runner, const Manifest* project, const Options& options,
                 Terminal& terminal) {
  BundleBuild build(options, terminal);
  if (!build.compile(std::move(runner))) return events::exit_usage;
  build.finish(project);
  return events::exit_success;
}

}  // namespace iron::cli
