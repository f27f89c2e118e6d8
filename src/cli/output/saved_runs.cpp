#include "cli/output/saved_runs.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "support/errors.h"
#include "support/process.h"

namespace iron::cli {
namespace {

// A plain read would sit through Ctrl-C while a pipe or a terminal stays silent.
bool read_interruptibly(int descriptor, std::string& text) {
  for (pollfd request{descriptor, POLLIN, 0}; ::poll(&request, 1, 100) <= 0;)
    throw_if_interrupted();
  throw_if_interrupted();
  return read_some(descriptor, text);
}

}  // namespace

std::string input_name(const std::string& path) { return path == "-" ? "standard input" : path; }

bool read_records(const std::string& path, const report::Reader::Receiver& receiver,
                  Terminal& terminal) {
  const Descriptor file(path == "-" ? ::dup(STDIN_FILENO)
                                    : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open())
    throw system_error("cannot read {}: {}", input_name(path), last_system_error());
  if (path != "-" && std::filesystem::is_directory(path)) throw usage_error("{} is a folder", path);

  report::Reader reader(input_name(path), receiver);
  for (std::string text; read_interruptibly(file.number(), text); text.clear()) reader.feed(text);
  const auto warning = reader.finish();
  if (warning) terminal.warning(*warning);
  return !warning;
}

report::Run read_run(const std::string& path, const std::string& filter, Terminal& terminal) {
  report::Run run;
  const auto receive = [&](const events::Record& record, std::string_view /*line*/) {
    if (report::is_selected(record, filter)) run.add(record);
  };
  run.is_torn = !read_records(path, receive, terminal);
  for (const std::string& problem : run.shards.problems())
    terminal.warning(formatted("{}: {}", input_name(path), problem));
  return run;
}

FileKind kind_of_report(const ReportOptions& options) {
  if (!options.svg.empty()) return FileKind::plot;
  return options.json || options.output.ends_with(".json") ? FileKind::plot_data : FileKind::page;
}

void write_output(const std::string& path, FileKind kind, std::string_view text,
                  Terminal& terminal) {
  throw_if_interrupted();
  if (path == "-") return terminal.print(text.substr(0, text.find_last_not_of('\n') + 1));
  save_output(path, kind, text);
}

}  // namespace iron::cli
