#include "runtime/cuda/metal/log.h"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <utility>

#include "abi/launch_plan.h"
#include "abi/ptx_code.h"
#include "runtime/msl/log_format.h"
#include "support/errors.h"

namespace iron::device::cuda {
namespace {

using abi::ptx::Log;
using abi::ptx::log_capacity;
using abi::ptx::LogEntry;

// Each thread's lines stay in order, and threads are in the order of the grid.
std::string text_of(std::vector<LogEntry> entries, const std::vector<abi::MetalMessage>& messages) {
  std::ranges::stable_sort(entries, {}, [](const LogEntry& entry) {
    return std::array{entry.thread[2], entry.thread[1], entry.thread[0]};
  });
  std::string text;
  std::vector<LogArgument> arguments;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const LogEntry& entry = entries[i];
    // The last message of a thread may not have fitted after its arguments.
    if (i > 0 && entry.thread != entries[i - 1].thread) arguments.clear();
    if (entry.kind != LogEntry::message) {
      arguments.push_back({entry.bits, static_cast<LogArgument::Type>(entry.kind)});
    } else if (entry.bits < messages.size()) {
      const std::string line = format_log(messages[entry.bits].text, std::exchange(arguments, {}));
      text += line.ends_with('\n') ? line : line + '\n';
    }
  }
  return text;
}

}  // namespace

MetalLog::MetalLog(const abi::MetalKernel& kernel, std::shared_ptr<const Context> context)
    : kernel_(kernel.name),
      messages_(kernel.messages),
      context_(std::move(context)),
      memory_(context_->allocate(sizeof(Log) + (log_capacity * sizeof(LogEntry)))) {
  clear();
}

void MetalLog::clear() const {
  const Context::Scope scope(*context_);
  Driver::get().fill(std::bit_cast<DevicePointer>(address()), 0, sizeof(Log), nullptr);
  Driver::get().synchronize(nullptr);
}

std::string MetalLog::drain() const {
  const Context::Scope scope(*context_);
  const auto start = std::bit_cast<DevicePointer>(address());
  Log log{};
  Driver::get().copy_to_host(&log, start, sizeof log);
  if (log.entries == 0 && log.failures == 0) return "";
  std::vector<LogEntry> entries(std::min(log.entries, log_capacity));
  if (!entries.empty())
    Driver::get().copy_to_host(entries.data(), start + sizeof log,
                               entries.size() * sizeof(LogEntry));
  clear();

  std::string text = text_of(std::move(entries), messages_);
  if (log.entries > log_capacity) text += "(the rest of the log is left out)\n";
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
  if (log.failures == 0) return "";
  if (log.first_failure.bits >= messages_.size())
    return formatted("{} wrote outside its buffers", kernel_);
  const abi::MetalMessage& condition = messages_[log.first_failure.bits];
  return abi::describe_assertion(
      formatted("{}:{}: `{}` is false", condition.file, condition.line, condition.text), kernel_,
      log.first_failure.thread);
}

}  // namespace iron::device::cuda
