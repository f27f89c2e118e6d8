#include "cli/slurm/job_folder.h"

#include "cli/project/runner_project.h"
#include "requests/encoding.h"
#include "support/text.h"

namespace iron::cli {
namespace {

constexpr const char* script_name = "job.sh";

// It holds nothing of the user's: paths and filters reach it as arguments, and so stay text.
// Each has a + in front, since sbatch takes a lone : for its own wherever that stands.
constexpr std::string_view script = R"(#!/bin/sh
# Usage: job.sh PREFIX FOLDER [NAME=VALUE]... -- COMMAND...
for word; do
  shift
  set -- "$@" "${word#+}"
done
task=$1$SLURM_ARRAY_TASK_ID
exec >>"$task.jsonl" 2>>"$task.log"
cd "$2" || exit
shift 2
while [ "$1" != -- ]; do
  export "$1"
  shift
done
shift
IRON_REQUEST=$(cat "$task.request") || exit
export IRON_REQUEST
exec "$@"
)";

std::string prefix_of(const Path& folder, std::size_t submission) {
  return folder / formatted("{}-", submission);
}

}  // namespace

JobFolder::JobFolder(const Path& parent, Command runner, const requests::Request& whole)
    : folder_(parent), runner_(std::move(runner)) {
  const Path copy = path() / runner_name;
  std::filesystem::copy_file(runner_.arguments.at(0), copy);
  runner_.arguments = encode(whole).arguments;  // Every shard has the same.
  runner_.arguments.insert(runner_.arguments.begin(), copy);
  write_file(path() / script_name, script);
}

JobOutput JobFolder::prepare(std::size_t submission, std::uint64_t index,
                             const requests::Request& request) const {
  const std::string task = prefix_of(path(), submission) + std::to_string(index);
  write_file(task + ".request", encode(request).json);
  return {GrowingFile(task + ".jsonl"), GrowingFile(task + ".log")};
}

std::vector<std::string> JobFolder::command(std::size_t submission) const {
  std::vector<std::string> words{prefix_of(path(), submission), runner_.directory};
  words.insert(words.end(), runner_.environment.begin(), runner_.environment.end());
  words.emplace_back("--");
  words.insert(words.end(), runner_.arguments.begin(), runner_.arguments.end());
  for (std::string& word : words) word.insert(0, "+");
  words.insert(words.begin(), path() / script_name);
  return words;
}

}  // namespace iron::cli
