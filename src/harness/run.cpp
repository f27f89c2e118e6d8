#include <iron/detail/runner.h>
#include <iron/device.h>

#include <csignal>

#include "harness/commands.h"
#include "harness/job/output.h"
#include "harness/process/supervisor.h"
#include "harness/process/worker.h"
#include "harness/setup/tuning_context.h"
#include "harness/ship/bundle/compile_worker.h"
#include "harness/ship/bundle/draft.h"
#include "harness/ship/winner_lookup.h"
#include "harness/tune/tune_worker.h"
#include "measure/records/exit_status.h"
#include "requests/encoding.h"
#include "support/errors.h"
#include "support/process.h"

namespace iron::runner {
namespace {

int list_devices() {
  send(events::Start{std::string(events::protocol_version)});
  for (const DeviceInfo& device : Device::list())
    send(events::Device{device.name, device.description, device.available});
  send(events::Done{});
  return events::exit_success;
}

requests::Request own_request(int argc, char** argv) {
  return requests::decode({{argv + 1, argv + argc}, environment(request_variable)});
}

// Setups find it without being handed it.
void set_tuning_file(const requests::Request& request) {
  if (const requests::JobOptions* jobs = job_options(request))
    tuning_file() = jobs->project.tuning_file;
}

// Each returns the exit status.
int carry_out(const requests::Test& request) { return supervise(request); }
int carry_out(const requests::Bench& request) { return supervise(request); }
int carry_out(const requests::Tune& request) { return supervise(request); }
int carry_out(const requests::Build& request) { return build(request); }
int carry_out(const requests::Inspect& request) { return inspect(request); }
int carry_out(const requests::Check& request) { return check(request); }
int carry_out(const requests::Run& request) { return launch_once(request); }
int carry_out(const requests::BundleProject& request) { return draft_bundle(request); }
int carry_out(const requests::BundleKernel& request) { return draft_bundle(request); }
int carry_out(const requests::ListDevices& /*request*/) { return list_devices(); }

template <class Worker>
int carry_out(const Worker& request) {
  work(request);
  return events::exit_success;
}

int dispatch(const requests::Request& request) {
  set_tuning_file(request);
  return std::visit([](const auto& known) { return carry_out(known); }, request);
}

}  // namespace

int run(int argc, char** argv) noexcept {
  claim_stdout();
  end_with_parent();
  // A runner is in a background process group, and must not be stopped for writing to the terminal.
  std::signal(SIGTTOU, SIG_IGN);
  try {
    try {
      return dispatch(own_request(argc, argv));
    } catch (const Error& error) {
      send(events::Failure{{}, error.what(), error.kind() == Error::Kind::compile});
    } catch (...) {
      send(events::Failure{{}, current_exception_message()});
    }
  } catch (const Interrupted& interrupted) {
    interrupted.exit();
  } catch (...) {  // NOLINT(bugprone-empty-catch): even the report failed, which leaves the status.
  }
  return events::exit_usage;
}

}  // namespace iron::runner
