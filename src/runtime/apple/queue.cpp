#include "runtime/apple/queue.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "support/errors.h"

namespace iron::device::apple {
namespace {

using Labels = std::vector<std::shared_ptr<const KernelLabel>>;

// Returns "" if the message is a kernel's own, and no assertion's.
std::string as_assertion(const LogMessage& message, const Labels& labels) {
  for (const auto& label : labels) {
    if (message.is_error && std::ranges::count(label->assertions, message.text) > 0)
      return formatted("{} (in {}; `sim` names the thread)", message.text, label->name);
  }
  return "";
}

// Prints all but the failed assertions, and returns the first of those.
std::string print_log(const std::vector<LogMessage>& log, const Labels& labels) {
  std::string first_assertion;
  std::string printed;
  for (const LogMessage& message : log) {
    const std::string assertion = as_assertion(message, labels);
    if (first_assertion.empty()) first_assertion = assertion;
    if (assertion.empty()) printed += message.text + (message.text.ends_with('\n') ? "" : "\n");
  }
  if (!printed.empty()) {
    std::fwrite(printed.data(), 1, printed.size(), stdout);
    std::fflush(stdout);
  }
  return first_assertion;
}

}  // namespace

void Queue::add(Dispatch dispatch, std::shared_ptr<const KernelLabel> label) {
  const std::scoped_lock lock(mutex_);
  if (dispatches_.size() == capacity) run_waiting();
  dispatches_.push_back(std::move(dispatch));
  if (std::ranges::count(labels_, label) == 0) labels_.push_back(std::move(label));
}

void Queue::finish() {
  const std::scoped_lock lock(mutex_);
  if (!dispatches_.empty()) run_waiting();
}

std::optional<Microseconds> Queue::take_time() {
  const std::scoped_lock lock(mutex_);
  const Microseconds time = std::exchange(time_, {0});
  return std::exchange(lacks_timestamps_, false) ? std::nullopt : std::optional(time);
}

void Queue::run_waiting() {
  const Labels labels = std::exchange(labels_, {});
  const Completion completion = gpu_->run(std::exchange(dispatches_, {}));
  time_.value += 1e6 * (completion.end_seconds - completion.start_seconds);
  if (completion.start_seconds <= 0 || completion.end_seconds < completion.start_seconds)
    lacks_timestamps_ = true;
  const std::string assertion = print_log(completion.log, labels);
  if (completion.failure) {
    std::vector<std::string> names;
    for (const auto& label : labels) names.push_back(label->name);
    throw Error(Error::Kind::fault,
                formatted("the GPU failed while running {}: {}", join(names), *completion.failure));
  }
  if (!assertion.empty()) throw Error(Error::Kind::assertion, assertion);
}

}  // namespace iron::device::apple
