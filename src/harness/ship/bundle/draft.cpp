#include "harness/ship/bundle/draft.h"

#include <algorithm>

#include "harness/job/output.h"
#include "harness/process/supervisor.h"
#include "harness/setup/flags.h"
#include "harness/setup/metal_defaults.h"
#include "harness/setup/registry.h"
#include "harness/ship/bundle/libraries.h"
#include "harness/ship/bundle/targets.h"
#include "measure/records/exit_status.h"
#include "support/errors.h"
#include "support/process.h"

namespace iron::runner {
namespace {

// Returns the targets, having written them to the draft and named the libraries.
template <class Request>
std::vector<bundle::Target> start_draft(const Request& request) {
  const std::vector<Path> libraries = libraries_to_carry();  // Before a compiler is among them.
  const bundle::Manifest plan{.targets = plan_targets(request)};
  bundle::write_manifest(request.draft, plan);
  send(events::Start{std::string(events::protocol_version)});
  for (const Path& library : libraries) send(events::Artifact{"", "", "library", library});
  return plan.targets;
}

// Returns whether a kernel failed to compile.
bool compile_jobs(const requests::BundleProject& request,
                  const std::vector<bundle::Target>& targets) {
  catch_interruptions();
  const requests::Selection& selection = request.jobs.selection;
  std::vector<std::string> reasons;
  bool failed = false;
  for (const std::string_view command : {requests::Test::role, requests::Bench::role}) {
    SelectedJobs selected{command, &request.jobs, {}};
    try {
      selected.jobs = selected.are_tests() ? select_tests(selection) : select_benches(selection);
    } catch (const NothingSelected& reason) {
      reasons.emplace_back(reason.what());
    }
    const WorkerRequest worker = [&](const requests::Assignment& assignment) {
      return requests::BundleWorker{request, assignment, selected.are_tests()};
    };
    for (const bundle::Target& target : targets)
      failed = supervise_jobs(selected, target.device, worker) || failed;
  }
  if (reasons.size() == 2)
    throw usage_error("there is nothing to bundle: {}", join(reasons, ", and "));
  return failed;
}

}  // namespace

int draft_bundle(const requests::BundleProject& request) {
  const bool failed = compile_jobs(request, start_draft(request));
  send(events::Done{});
  return failed ? events::exit_usage : events::exit_success;
}

int draft_bundle(const requests::BundleKernel& request) {
  const requests::MetalKernel& kernel = request.kernel;
  for (const bundle::Target& target : start_draft(request)) {
    open_compiler(target)->load_metal(with_defaults({kernel.file, kernel.name}, kernel.options),
                                      constants_of(kernel.constants));
  }
  send(events::Done{});
  return events::exit_success;
}

}  // namespace iron::runner
