#include "cli/commands/bundle/build.h"

#include <sys/utsname.h>

#include <algorithm>
#include <set>

#include "cli/commands/bundle/folder.h"
#include "cli/embedded.h"
#include "measure/records/exit_status.h"
#include "measure/records/records.h"
#include "requests/encoding.h"
#include "support/errors.h"

namespace iron::cli {
namespace {

namespace fs = std::filesystem;

class BundleBuild {
 public:
  BundleBuild(std::string folder, bool json, Terminal& terminal)
      : folder_(std::move(folder)), json_(json), terminal_(&terminal) {}

  const Path& draft() const { return draft_.path(); }

  // Returns whether every kernel compiled.
  bool compile(Command runner, const requests::Request& request) {
    carry(runner.arguments.front(), bundle::runner_path);
    Process process(with_request(std::move(runner), request));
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

  void finish_kernel(const std::string& name) const {
    const bundle::Manifest manifest = bundle::read_manifest(draft());
    add_launcher();
    extend_bundle(full_path(), draft(), manifest);
    announce(name, manifest);
  }

  void finish_project(const Manifest& project, const requests::JobOptions& jobs) const {
    bundle::Manifest manifest = bundle::read_manifest(draft());
    add_launcher();
    manifest.project = project.name;
    manifest.filter = jobs.selection.filter;
    manifest.dtypes = jobs.selection.dtypes;
    add_project(project, jobs.project.tuning_file);
    replace_bundle(full_path(), draft(), manifest);
    announce(project.name, manifest);
  }

 private:
  Path full_path() const { return fs::absolute(folder_).lexically_normal(); }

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
      checks.push_back(formatted("whole {} {}", shell_word(path), fs::file_size(file)));
    }
    std::ranges::sort(checks);
    const std::string text = replace_all(std::string(embedded_file("launcher")), "@SYSTEM@",
                                         formatted("{} {}", system.sysname, system.machine));
    const Path script = draft_.path() / bundle::launcher_path;
    write_file(script, replace_all(text, "@CHECKS@", join(checks, "\n")));
    fs::permissions(script, fs::perms::owner_exec, fs::perm_options::add);
  }

  void add_project(const Manifest& project, const Path& tuning_file) const {
    const auto add = [&](const Path& file) {
      carry(file, bundle::project_path / file.lexically_relative(project.root));
    };
    add(project.root / manifest_name);
    if (fs::exists(tuning_file)) add(tuning_file);
    for (const Path& file : data_files(project)) add(file);
  }

  void announce(const std::string& name, const bundle::Manifest& manifest) const {
    if (json_) {
      forward(events::Artifact{name, "", "bundle", full_path()});
      return forward(events::Done{});
    }
    terminal_->print(printable(
        formatted("Bundled {} for {} in {}.", name, join(manifest.devices(), " and "), folder_)));
  }

  void forward(const events::Record& record) const {
    if (json_) terminal_->print(events::to_line(record));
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

  std::string folder_;  // As it was typed.
  bool json_;
  Terminal* terminal_;
  TemporaryDirectory draft_{fs::absolute(fs::temp_directory_path())};
  std::set<std::string> said_;  // Each dtype and case would repeat it.
  bool failed_ = false;
};

}  // namespace

int build_bundle(Command runner, BundleOptions<requests::BundleProject> options,
                 const Manifest& project, Terminal& terminal) {
  BundleBuild build(options.folder, options.output.json, terminal);
  options.request.draft = build.draft();
  if (!build.compile(std::move(runner), options.request)) return events::exit_usage;
  build.finish_project(project, options.request.jobs);
  return events::exit_success;
}

int build_bundle(Command runner, BundleOptions<requests::BundleKernel> options,
                 Terminal& terminal) {
  BundleBuild build(options.folder, options.output.json, terminal);
  options.request.draft = build.draft();
  if (!build.compile(std::move(runner), options.request)) return events::exit_usage;
  build.finish_kernel(options.request.kernel.name);
  return events::exit_success;
}

}  // namespace iron::cli
