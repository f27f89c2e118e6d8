#include "cli/output/output_paths.h"

#include <algorithm>

#include "cli/output/saved_runs.h"
#include "support/errors.h"
#include "support/output_file.h"
#include "support/user_files.h"

namespace iron::cli {
namespace {

namespace fs = std::filesystem;

struct Output {
  std::string path;
  FileKind kind;
  std::vector<std::string> inputs = {};
};

std::pair<std::string, std::string> key_and_value(const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos) return {};  // The runner explains that mistake.
  return {assignment.substr(0, equals), assignment.substr(equals + 1)};
}

// A buffer may be saved back to its own file, which is how one is updated in place.
Output saved_array(const std::string& save, const requests::Run& request) {
  const auto [key, path] = key_and_value(save);
  Output output{path, FileKind::array};
  const auto add = [&](const std::string& array) {
    output.inputs.insert(output.inputs.end(), {array, array.substr(array.find(':') + 1)});
  };
  for (const auto& assignments : {request.buffers, request.textures}) {
    for (const std::string& assignment : assignments) {
      if (key_and_value(assignment).first != key) add(key_and_value(assignment).second);
    }
  }
  for (const std::string& assignment : request.expects) add(key_and_value(assignment).second);
  return output;
}

std::vector<Output> outputs_of(const Options& options) {
  std::vector<Output> outputs;
  if (const OutputOptions* records = output_options(options))
    outputs = {{records->results_file, FileKind::run},
               {records->ci.junit, FileKind::junit},
               {records->ci.sarif, FileKind::sarif}};
  if (const auto* report = std::get_if<ReportOptions>(&options))
    outputs = {{report->output, kind_of_report(*report), {report->events}},
               {report->ci.junit, FileKind::junit, {report->events}},
               {report->ci.sarif, FileKind::sarif, {report->events}}};
  if (const auto* merge = std::get_if<MergeOptions>(&options)) {
    outputs = {{merge->output, FileKind::run, merge->shards},
               {merge->ci.junit, FileKind::junit, merge->shards},
               {merge->ci.sarif, FileKind::sarif, merge->shards}};
  }
  if (const auto* run = std::get_if<RunnerOptions<requests::Run>>(&options)) {
    for (const std::string& save : run->request.saves)
      outputs.push_back(saved_array(save, run->request));
  }
  // Whatever is written to a stream follows what was there.
  std::erase_if(outputs, [](const Output& output) {
    std::error_code absent;
    return output.path.empty() || (output.path == "-" && output.kind != FileKind::array) ||
           descriptor_named(output.path) || fs::is_other(output.path, absent);
  });
  return outputs;
}

bool is_same_file(const Path& a, const Path& b) {
  std::error_code absent;
  if (fs::equivalent(a, b, absent)) return true;
  const Path resolved = fs::weakly_canonical(fs::absolute(a), absent);
  return !absent && resolved == fs::weakly_canonical(fs::absolute(b), absent);
}

}  // namespace

void check_outputs(const Options& options) {
  const std::vector<Output> outputs = outputs_of(options);
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    const std::string& path = output->path;
    if (std::ranges::any_of(output->inputs, [&](const std::string& input) {
          std::error_code absent;
          return fs::equivalent(path, input == "-" ? "/dev/stdin" : input, absent);
        }))
      throw usage_error("{} is an input, and the output would replace it: name another file", path);
    if (std::any_of(outputs.begin(), output,
                    [&](const Output& other) { return is_same_file(path, other.path); }))
      throw usage_error("{} is given for two outputs, and one would replace the other", path);
    check_replaceable(path, output->kind);
  }
}

}  // namespace iron::cli
