// `iron check`.
#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "device/msl/compile.h"
#include "device/msl/iron_metal.h"
#include "runner/commands.h"
#include "runner/metal_defaults.h"
#include "runner/output.h"
#include "support/errors.h"

namespace iron::runner {
namespace {

events::File check_file(const std::string& path, const events::Request& request) {
  try {
    abi::MetalReply reply = device::check_metal(
        device::metal_request(abi::MetalTask::check, with_defaults({path}, request)),
        device::KernelCache::standard());
    return {path, reply.status == abi::MetalReply::Status::compiled, std::move(reply.kernels),
            std::string(trim(reply.diagnostics))};
  } catch (const std::exception& error) {
    return {path, false, {}, error.what()};
  }
}

}  // namespace

int check(const events::Request& request) {
  device::find_iron_metal();
  const std::vector<std::string>& files = request.files;
  std::vector<std::promise<events::File>> promises(files.size());
  std::vector<std::future<events::File>> results;
  for (auto& promise : promises) results.push_back(promise.get_future());

  std::atomic<std::size_t> next = 0;
  const auto take_files = [&](const std::stop_token& stop) {
    for (std::size_t i = next++; i < files.size() && !stop.stop_requested(); i = next++)
      promises[i].set_value(check_file(files[i], request));
  };
  std::vector<std::jthread> threads;
  while (threads.size() <
         std::min<std::size_t>(files.size(), std::max(1U, std::thread::hardware_concurrency())))
    threads.emplace_back(take_files);

  send(events::Start{std::string(events::protocol_version)});
  bool all_ok = true;
  for (auto& result : results) {
    const events::File file = result.get();
    all_ok = all_ok && file.ok;
    send(file);
  }
  send(events::Done{});
  return all_ok ? events::exit_success : events::exit_usage;
}

}  // namespace iron::runner
