#include <iron/detail/runner.h>
#include <iron/device.h>

#include <csignal>
#include <span>

#include "harness/commands.h"
#include "harness/job/output.h"
#include "harness/process/supervisor.h"
#include "harness/process/worker.h"
#include "harness/setup/tuning_context.h"
#include "harness/ship/bundle/compile_worker.h"
#include "harness/ship/bundle/draft.h"
#include "harness/tune/tune_worker.h"
#include "runtime/bundled.h"
#include "support/errors.h"
#include "support/process.h"

namespace iron::harness {
namespace {

int list_devices() {
  send(events::Start{std::string(events::protocol_version)});
  for (const DeviceInfo& device : Device::list())
    send(events::Device{device.name, device.description, device.available});
  send(events::Done{});
  return events::exit_success;
}

int dispatch(std::span<char* const> arguments) {
  const auto usage = [] {
    return usage_error(
        "usage: __iron_runner test|bench|tune|build|inspect|device|check|run [--filter TEXT] [--file PATH]...");
  };
  if (arguments.size() % 2 != 1) throw usage();
  const std::string json = environment(events::request_variable);
  events::Request request = json.empty() ? events::Request() : events::parse_request(json);
  request.command = arguments[0];
  std::string assignment;
  for (std::size_t i = 1; i < arguments.size(); i += 2) {
    const std::string_view flag = arguments[i];
    if (flag == "--file") {
      request.files.emplace_back(arguments[i + 1]);
      continue;
    }
    if (flag != "--filter" && flag != "--worker") throw usage();
    (flag == "--filter" ? request.filter : assignment) = arguments[i + 1];
  }

  tuning_file() = request.tuning_file;
  if (!runtime::bundle_draft().empty()) {
    if (assignment.empty()) return draft_bundle(request);
    compile_for_bundle(request, Assignment::from_argument(assignment));
    return events::exit_success;
  }
  if (!assignment.empty() && request.command == "tune") {
    work_on_tuning(request, TuningAssignment::from_argument(assignment));
    return events::exit_success;
  }
  if (!assignment.empty()) {
    work(request, Assignment::from_argument(assignment));
    return events::exit_success;
  }
  if (request.command == "test" || request.command == "bench" || request.command == "tune")
    return supervise(request);
  if (request.command == "build") return build(request);
  if (request.command == "inspect") return inspect(request);
  if (request.command == "device") return list_devices();
  if (request.command == "check") return check(request);
  if (request.command == "run" && request.files.size() == 1) return launch_once(request);
  throw usage();
}

}  // namespace

int run(int argc, char** argv) noexcept {
  claim_stdout();
  end_with_parent();
  // A runner is in a background process group, and must not be stopped for writing to the terminal.
  std::signal(SIGTTOU, SIG_IGN);
  try {
    try {
      return dispatch(std::span(argv, static_cast<std::size_t>(argc)).subspan(1));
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

}  // namespace iron::harness
