#include "harness/ship/winner_lookup.h"

#include <algorithm>
#include <csignal>

#include "harness/job/worker_command.h"
#include "harness/setup/winner_device.h"
#include "harness/ship/bundle/libraries.h"
#include "harness/ship/setup_survey.h"
#include "runtime/backend.h"
#include "support/candidates/constants_json.h"
#include "support/shared_library.h"

namespace iron::runner {
namespace {

using Answer = nlohmann::ordered_json;

// A setup that takes longer is taken to have hung.
constexpr std::chrono::seconds setup_time_limit{10};

// Setups are not called for a project that has no use for them. A program holds the name of each
// function that it imports, and a library finds those of the libraries that it links.
bool may_ask_for_tunings() {
  constexpr const char* choose = "_ZNK4iron6Tuning6chooseEv";
  const auto links_harness = [&](const Path& library) {
    if (library.filename().string().starts_with("libiron")) return false;
    try {
      return SharedLibrary({library}).address(choose) != nullptr;
    } catch (const Error&) {
      return false;
    }
  };
  return read_file(running_executable()).find(choose) != std::string::npos ||
         std::ranges::any_of(libraries_to_carry(), links_harness);
}

// Code is often built where its GPU is absent.
DeviceInfo device_to_set_up_for(const requests::WinnerWorker& request) {
  DeviceInfo device = device::describe_device(request.device);
  if (request.device == "cuda") {
    if (device.architecture != formatted("sm_{}", request.capability))
      device = absent_gpu({request.capability, request.shared_bytes}, request.project.tuning_file);
    device.shared_bytes = request.shared_bytes;
  } else if (request.device == "metal" && !device.available) {
    device = {"metal", "an Apple GPU", true, true, 8, passes::metal_shared_bytes};
  }
  return device;
}

Answer answer_of(const BuiltWinner& built) {
  Answer answer{{"constants", constants_to_json(built.constants)},
                {"warnings", built.warnings},
                {"setup_values", constants_to_json(built.setup_values)},
                {"tuned_for", built.tuned_for},
                {"conflict", built.conflict}};
  if (const auto& group = built.group) answer["group"] = {group->x, group->y, group->z};
  return answer;
}

BuiltWinner winner_in(const Answer& answer) {
  BuiltWinner built{constants_from_json("constants", answer.at("constants")),
                    {},
                    answer.at("warnings"),
                    constants_from_json("setup_values", answer.at("setup_values")),
                    answer.at("tuned_for"),
                    answer.at("conflict")};
  if (answer.contains("group")) {
    const auto [x, y, z] = answer.at("group").get<std::array<std::uint64_t, 3>>();
    built.group = {x, y, z};
  }
  return built;
}

// Runs a worker. If a setup ends it, this adds the checkpoint that the next one must stop at.
void run_winner_worker(requests::WinnerWorker& request, const Path& scratch) {
  Command command = worker_command(request, scratch);
  command.stderr_file =
      scratch / "stderr";  // What setups print is for `iron test` and `iron bench`.
  Process worker(command);
  std::optional<events::Progress> last;
  auto deadline = Process::Clock::time_point::max();
  while (const auto line = worker.read_line(deadline)) {
    const events::Record record = events::parse_line(*line).value_or(events::Unknown());
    if (const auto* failure = std::get_if<events::Failure>(&record))
      throw usage_error("{}", failure->message);
    if (const auto* progress = std::get_if<events::Progress>(&record)) last = *progress;
    deadline = Process::Clock::now() + setup_time_limit;
  }
  const bool has_hung = !worker.finished();
  if (has_hung) worker.send_signal(SIGKILL);
  const ExitStatus status = worker.wait();
  if (std::filesystem::exists(request.answer)) return;
  const std::string end = has_hung ? formatted("it timed out after {} s", setup_time_limit.count())
                                   : "its process " + status.describe();
  if (!last || !request.fatal_checkpoints.emplace(checkpoint_of(*last, has_hung), end).second)
    throw system_error("the worker that reads the tunings for {} failed: {}", request.device, end);
}

BuiltWinners ask_workers(requests::WinnerWorker request) {
  const TemporaryDirectory scratch;
  request.answer = scratch.path() / "answer";
  while (!std::filesystem::exists(request.answer)) run_winner_worker(request, scratch.path());
  const Answer answers = Answer::from_cbor(read_file(request.answer));
  BuiltWinners found;
  for (const auto& [kernel, answer] : answers.items()) found[kernel] = winner_in(answer);
  return found;
}

}  // namespace

WinnerLookup::WinnerLookup(const std::vector<Kernel>& kernels,
                           const requests::ProjectSettings& project,
                           const std::vector<std::string>& constants)
    : is_needed_(std::filesystem::exists(project.tuning_file) || may_ask_for_tunings()) {
  request_.project = project;
  request_.constants = constants;
  std::ranges::transform(kernels, std::back_inserter(request_.kernels), &Kernel::entry_name);
}

BuiltWinner WinnerLookup::find(const Kernel& kernel, passes::Target target,
                               const passes::CudaGpu& gpu) {
  if (!is_needed_) return {};
  if (!found_.contains(target)) {
    request_.device = target == passes::Target::cpu ? "cpu" : "metal";
    if (target == passes::Target::cuda) request_.device = "cuda";
    request_.capability = gpu.capability;
    request_.shared_bytes = gpu.shared_bytes;
    found_[target] = ask_workers(request_);
  }
  return found_[target][kernel.entry_name()];
}

void work(const requests::WinnerWorker& request) {
  tuning_file() = request.project.tuning_file;
  project_winners();  // A bad file is no setup's failure.
  set_job_context(device_to_set_up_for(request), request.project.default_tol, 0);
  Answer answers = Answer::object();
  for (const auto& [kernel, built] : winners_to_build(request)) answers[kernel] = answer_of(built);
  std::string bytes;
  Answer::to_cbor(answers, bytes);  // JSON has no infinity, and its strings must be Unicode.
  write_file(request.answer, bytes);
}

}  // namespace iron::runner
