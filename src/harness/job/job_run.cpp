#include "harness/job/job_run.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "harness/job/output.h"
#include "harness/job/verdict.h"
#include "measure/records/exit_status.h"
#include "runtime/store/open_store.h"
#include "support/errors.h"

namespace iron::runner {
namespace {

// An endless loop is to be stopped, and its line named, before the supervisor kills the worker.
constexpr double group_share_of_time_limit = 0.75;

}  // namespace

std::string reason_it_cannot_run(const detail::SetupData& setup, const device::Backend& backend) {
  const std::string_view kind = device::kind_of_device(backend.info().name);
  if (setup.skipped_on.contains(kind)) return formatted("it opts out of {}", kind);
  for (const detail::LaunchData& launch : setup.launches) {
    if (detail::Access::cuda_source(launch.kernel) != nullptr && !backend.runs_cuda_files())
      return formatted("{} cannot run .cu files", kind);
    if (detail::Access::metal_source(launch.kernel) != nullptr && !backend.runs_metal_files())
      return formatted("{} cannot run .metal files", backend.info().name);
  }
  return "";
}

std::string with_advice(const Error& error) {
  if (error.kind() != Error::Kind::fault) return error.what();
  const auto store = device::open_code_store();
  return formatted(
      "{}\nRun it with `--device sim`{}, which checks each access of a DSL or Metal kernel and names the line.",
      error.what(),
      store->is_precompiled() && store->target_for("sim") == nullptr ? " where it was built" : "");
}

void JobRun::enter(std::string_view phase, std::optional<double> limit_seconds) const {
  send(events::Progress{subject, index, std::string(phase), selection, limit_seconds});
}

Workload::Warn JobRun::warner() const {
  return [subject = subject,
          sent = std::make_shared<std::set<std::string>>()](const std::string& warning) {
    if (sent->insert(warning).second) send(events::Warning{subject, warning});
  };
}

std::string JobRun::reason_to_skip(const detail::SetupData& setup) const {
  const std::string_view kind = device::kind_of_device(subject.device);
  // An architecture is asked for the sake of the DSL's kernels, in a project that may have others.
  if (kind == "sim" && !backend->info().architecture.empty())
    return reason_it_cannot_run(setup, *backend);
  const bool was_named = std::ranges::any_of(options->devices, [&](const std::string& name) {
    return name != "all" && device::kind_of_device(name) == kind;
  });
  return was_named && !setup.skipped_on.contains(kind) ? "" : reason_it_cannot_run(setup, *backend);
}

void JobRun::set_checks(const detail::SetupData& setup) const {
  Checks checks = checks_of(options->seed, options->allowed, options->baseline)
                      .timeout(group_share_of_time_limit * options->timeout_seconds);
  for (const FindingKind kind : setup.allowed) checks = checks.allow(kind);
  for (const detail::Rival& rival : setup.rivals) {
    for (const FindingKind kind : rival.setup->allowed) checks = checks.allow(kind);
  }
  backend->set_checks(checks);
}

void JobRun::attempt(const std::function<void()>& work) const {
  try {
    work();
  } catch (const Error& error) {
    Verdict(subject).report_findings(*backend);  // Those from before it stopped.
    enter(phase::running);                       // It may have thrown before it named its case.
    send(events::Failure{subject, with_advice(error), error.kind() == Error::Kind::compile});
    if (error.kind() == Error::Kind::fault) {
      enter(phase::finished);
      // Nothing can be freed, and a new worker gets a new context.
      std::_Exit(events::exit_failure);
    }
  } catch (...) {
    const std::string message = current_exception_message();
    enter(phase::running);
    send(events::Failure{subject, message});
  }
  backend->take_findings();  // A bench's timed launches repeat those of its first.
}

JobRun run_of(const Job& job, std::size_t index, const requests::JobOptions& options,
              const std::shared_ptr<device::Backend>& backend) {
  return {&options,
          backend,
          &job,
          index,
          {job.name, std::string(to_string(job.dtype)), backend->info().name, ""}};
}

}  // namespace iron::runner
