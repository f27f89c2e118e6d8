#include "harness/ship/bundle/draft.h"

#include <algorithm>

#include "harness/job/output.h"
#include "harness/process/supervisor.h"
#include "harness/setup/flags.h"
#include "harness/setup/metal_defaults.h"
#include "harness/setup/registry.h"
#include "harness/ship/bundle/libraries.h"
#include "harness/ship/bundle/targets.h"
#include "runtime/bundled.h"
#include "support/errors.h"
#include "support/process.h"

namespace iron::harness {
namespace {

void compile_launch(const events::Request& request, const bundle::Target& target) {
  open_compiler(target)->load_metal(with_defaults({request.files.at(0), request.kernel}, request),
                                    constants_of(request));
}

// Returns whether a kernel failed to compile.
bool compile_jobs(events::Request request, const std::vector<bundle::Target>& targets) {
  catch_interruptions();
  std::vector<std::string> reasons;
  bool failed = false;
  for (const char* command : {"test", "bench"}) {
    request.command = command;
    std::size_t jobs = 0;
    try {
      jobs = select_jobs(request).size();
    } catch (const NothingSelected& reason) {
      reasons.emplace_back(reason.what());
    }
    events::Done unused;
    for (const bundle::Target& target : targets)
      failed = supervise_jobs(request, jobs, target.device, unused) || failed;
  }
  if (reasons.size() == 2)
    throw usage_error("there is nothing to bundle: {}", join(reasons, ", and "));
  return failed;
}

}  // namespace

int draft_bundle(const events::Request& request) {
  const std::vector<Path> libraries = libraries_to_carry();  // Before a compiler is among them.
  const bundle::Manifest plan{.targets = plan_targets(request)};
  bundle::write_manifest(runtime::bundle_draft(), plan);
  send(events::Start{std::string(events::protocol_version)});
  for (const Path& library : libraries) send(events::Artifact{"", "", "library", library});

  bool failed = false;
  if (request.command == "run") {
    for (const bundle::Target& target : plan.targets) compile_launch(request, target);
  } else {
    failed = compile_jobs(request, plan.targets);
  }
  send(events::Done{});
  return failed ? events::exit_usage : events::exit_success;
}

}  // namespace iron::harness
