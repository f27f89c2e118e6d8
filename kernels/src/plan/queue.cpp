// What a queue keeps: plans, compiled kernels, and working memory.
#include <iron/detail/compiled_plan.h>
#include <iron/kernels/queue.h>

#include <map>
#include <mutex>

#include "plan/given_tensors.h"
#include "plan/staging.h"

namespace iron::kernels {
namespace {

using detail::CompiledPlan;

// A decoder brings a new shape at every step. Making a plan again is cheap, and compiles nothing.
constexpr std::size_t max_plans = 4096;

constexpr std::size_t max_tensors = 16;  // Of one call

CompiledPlan::Operand declare(const Plan::Operand& operand, CompiledPlan& compiled) {
  using Contents = CompiledPlan::Contents;
  if (operand.is_callers()) return compiled.add_parameter();
  return compiled.add_scratch(
      operand.shape.volume(), operand.dtype,
      operand.role == Plan::Role::counters ? Contents::zeros : Contents::garbage);
}

// A decoder's calls follow one another as a plan's launches do, so even a first launch may start
// early, and wait. That keeps its loads behind its stores, which would slow a call that writes
// much.
bool starts_early(const Plan& plan) {
  std::size_t written = 0;
  for (const Plan::Operand& operand : plan.operands())
    written += operand.role == Plan::Role::output ? operand.shape.volume() : 0;
  return written <= std::size_t{1} << 18;
}

std::string specialisation_of(const Plan::Launch& launch) {
  std::string text = to_string(launch.grid.group_size()) + (launch.grid.is_exact() ? "!" : "");
  for (const auto& [name, value] : launch.constants.entries())
    text.append(" ").append(name).append("=").append(value.to_string());
  return text;
}

}  // namespace

class Dispatcher {
 public:
  explicit Dispatcher(Device device) : device_(std::move(device)), scratch_(device_) {}

  static Dispatcher& of(const Queue& queue) { return *queue.dispatcher_; }

  const Device& device() const { return device_; }

  void run(std::span<const Given> tensors, std::string_view arguments_key,
           const MakePlan& make_plan, Stream stream) {
    std::array<Argument, max_tensors> room;
    if (tensors.size() > room.size()) refuse("a call has too many tensors");
    thread_local std::string key;  // It keeps its memory, so a later call allocates none.
    key = arguments_key;
    append_layouts(key, tensors);
    if (const auto kept = find(key))
      return kept->compiled.run(checked_tensors(kept->plan, tensors, room), stream);
    const Plan plan = make_plan(layouts_of(tensors));
    const std::span<const Argument> arguments = checked_tensors(plan, tensors, room);
    keep(key, with_staging(plan, device_.info()))->compiled.run(arguments, stream);
  }

 private:
  struct Kept {
    CompiledPlan compiled;
    Plan plan;
  };

  std::shared_ptr<const Kept> find(std::string_view key) {
    const std::scoped_lock lock(mutex_);
    const auto found = plans_.find(key);
    return found == plans_.end() ? nullptr : found->second;
  }

  std::shared_ptr<const Kept> keep(std::string_view key, Plan plan) {
    auto kept = std::make_shared<const Kept>(Kept{compile(plan), std::move(plan)});
    const std::scoped_lock lock(mutex_);
    if (plans_.size() >= max_plans) plans_.clear();
    plans_.emplace(key, kept);
    return kept;
  }

  CompiledPlan compile(const Plan& plan) {
    CompiledPlan compiled(scratch_);
    std::vector<CompiledPlan::Operand> operands;
    for (const Plan::Operand& operand : plan.operands())
      operands.push_back(declare(operand, compiled));
    const bool is_early = starts_early(plan);
    for (std::size_t index = 0; const Plan::Launch& launch : plan.launches()) {
      std::vector<CompiledPlan::Binding> bindings;
      for (const auto& [name, first, number] : launch.arguments) {
        if (name.empty()) {
          bindings.emplace_back(number ? Argument(*number) : Argument());
        } else {
          bindings.emplace_back(CompiledPlan::Operand{operands[plan.place_of(name)].number, first});
        }
      }
      const detail::PlanRole role = detail::role_in_plan(index++, plan.launches().size());
      compiled.add_launch(kernel_for(launch, is_early ? detail::PlanRole::later : role),
                          launch.grid, bindings);
    }
    return compiled;
  }

  // Compiles outside the lock, so that other threads' calls go on.
  CompiledKernel kernel_for(const Plan::Launch& launch, detail::PlanRole role) {
    const KernelKey key(launch.kernel.entry_name(), specialisation_of(launch), role);
    std::unique_lock lock(mutex_);
    if (const auto found = kernels_.find(key); found != kernels_.end()) return found->second;
    lock.unlock();
    const CompiledKernel kernel =
        detail::compile_for_plan(device_, launch.kernel, launch.grid, launch.constants, role);
    lock.lock();
    return kernels_.emplace(key, kernel).first->second;
  }

  using KernelKey = std::tuple<std::string, std::string, detail::PlanRole>;

  Device device_;
  detail::ScratchPool scratch_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Kept>, std::less<>> plans_;
  std::map<KernelKey, CompiledKernel> kernels_;
};

Queue::Queue(const Device& device, Stream stream)
    : dispatcher_(std::make_shared<Dispatcher>(device)), stream_(stream) {}

Queue Queue::on(Stream stream) const {
  Queue other = *this;
  other.stream_ = stream;
  return other;
}

const Device& Queue::device() const { return dispatcher_->device(); }

void run_cached(const Queue& queue, std::string_view operation, std::span<const Given> tensors,
                std::string_view key, const MakePlan& make_plan) {
  try {
    Dispatcher::of(queue).run(tensors, key, make_plan, queue.stream());
  } catch (const Error& error) {
    throw Error(error.kind(), std::string(operation) + ": " + error.what());
  }
}

}  // namespace iron::kernels
