#include "cli/output/replay_file.h"

#include <algorithm>
#include <cctype>

#include "cli/project/target_folder.h"
#include "support/hash.h"
#include "support/text.h"

namespace iron::cli {
namespace {

constexpr double seconds_to_build = 600;
constexpr std::size_t longest_stem = 80;

}  // namespace

events::Counterexample with_command(events::Counterexample example,
                                    const requests::Request& request, const Path& project_root) {
  const requests::JobOptions& jobs = *job_options(request);
  const events::Subject& subject = example.subject;
  // A name may start with a hyphen, and joined to its flag it cannot be taken for another.
  std::vector<std::string> arguments{std::string(role_of(request)), "--filter=" + subject.name,
                                     "--exact"};
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) arguments.insert(arguments.end(), {flag, value});
  };
  add("--dtypes", subject.dtype);
  add("--device", subject.device);
  add("--seed", formatted("{}", jobs.seed));
  add("--timeout", formatted("{}", jobs.timeout_seconds));
  add("--allow", join(jobs.allowed, ","));
  add("--baseline", jobs.baseline);
  const auto add_policies = [&](const requests::TimingOptions& timing) {
    for (const auto& [key, value] : timing.overrides)
      add("--policy", formatted("{}={}", key, value));
  };
  if (const auto* bench = std::get_if<requests::Bench>(&request)) {
    if (bench->against) add("--against", bench->against->root);
    if (bench->against && std::ranges::count(bench->against->accepted, subject.name) > 0)
      arguments.push_back("--accept=" + subject.name);
    add_policies(bench->timing);
  }
  if (const auto* tune = std::get_if<requests::Tune>(&request)) add_policies(tune->timing);
  arguments.insert(arguments.end(), example.arguments.begin(), example.arguments.end());

  example.seed = jobs.seed;
  example.command = this_program();
  example.arguments = std::move(arguments);
  example.directory = project_root;
  example.timeout_seconds = jobs.timeout_seconds + seconds_to_build;
  return example;
}

Path replay_path(const events::Counterexample& example) {
  const events::Subject& subject = example.subject;
  std::string stem =
      formatted("{}-{}-{}", subject.name, subject.dtype, subject.device).substr(0, longest_stem);
  for (char& c : stem) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0) c = '-';
  }
  const std::string identity = digest({example.arguments.at(0), subject.name, subject.dtype,
                                       subject.device, subject.shape, example.implementation});
  return target_folder(example.directory) / "replay" /
         formatted("{}-{}.jsonl", stem, identity.substr(0, 6));
}

void write_replay_file(const events::Counterexample& example) {
  write_file(
      replay_path(example),
      formatted("{}\n{}\n", events::to_line(events::Start{std::string(events::protocol_version)}),
                events::to_line(example)));
}

}  // namespace iron::cli
