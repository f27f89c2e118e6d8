#include "runtime/sim/worker.h"

#include <cstring>

#include "abi/launch_plan.h"
#include "support/errors.h"
#include "support/hash.h"

namespace iron::device::sim {
namespace {

using Clock = std::chrono::steady_clock;
using host::AccessKind;
using Kind = abi::MetalParameter::Kind;

constexpr std::size_t max_log_bytes_per_group = 1 << 20;

// A thread is one worker at a time.
thread_local ReusedPages threadgroup_pages;
thread_local ReusedPages frame_pages;
thread_local ReusedPages stack_pages;

host::Triple triple_of(const Dim3& size) {
  return {static_cast<std::uint32_t>(size.x), static_cast<std::uint32_t>(size.y),
          static_cast<std::uint32_t>(size.z)};
}

std::size_t frames_bytes(const Launch& launch) {
  const std::uint64_t threads = launch.grid().group_size().volume();
  return launch.image().frame_bytes *
         (launch.image().runs_in_loops ? (threads + simd_size - 1) / simd_size : 2 * threads);
}

std::vector<host::SimdGroup> simd_groups_of(const host::Triple& size) {
  const std::uint32_t threads = size[0] * size[1] * size[2];
  std::vector<host::SimdGroup> groups((threads + simd_size - 1) / simd_size);
  for (std::uint32_t index = 0; index < threads; ++index) {
    host::SimdGroup& group = groups[index / simd_size];
    const host::Triple position = unflatten(index, {size[0], size[1], size[2]});
    for (std::size_t axis = 0; axis < position.size(); ++axis)
      group.positions[axis][index % simd_size] = position[axis];
    group.exists |= 1U << (index % simd_size);
  }
  return groups;
}

template <class Method>
struct OwnerOf;
template <class Result, class Owner>
struct OwnerOf<Result Owner::*> {
  using Type = Owner;
};

}  // namespace

template <auto Method, class... Arguments>
auto Worker::hook(host::Thread* thread, Arguments... arguments) noexcept {
  auto& lane = static_cast<Lane&>(*thread);
  Worker& worker = *lane.worker;
  try {
    if constexpr (std::is_same_v<typename OwnerOf<decltype(Method)>::Type, Checker>) {
      return ((*worker.checker_).*Method)(lane, arguments...);
    } else {
      return (worker.*Method)(lane, arguments...);
    }
  } catch (...) {
    worker.result_.failure = std::current_exception();
  }
  worker.fibers_.go(&lane, nullptr);
  std::terminate();  // Nothing comes back to an abandoned group.
}

host::Hooks Worker::hooks() {
  using host::Access;
  using host::Origins;
  using u32 = std::uint32_t;
  using u64 = std::uint64_t;
  return {{hook<&Checker::access<AccessKind::load>, u64, Access, Origins, Origins>,
           hook<&Checker::access<AccessKind::store>, u64, Access, Origins, Origins>,
           hook<&Checker::access<AccessKind::atomic_load>, u64, Access, Origins, Origins>,
           hook<&Checker::access<AccessKind::atomic_store>, u64, Access, Origins, Origins>,
           hook<&Checker::access<AccessKind::atomic_update>, u64, Access, Origins, Origins>},
          hook<&Checker::copy, u64, u64, u64, Access, Access, Origins>,
          hook<&Checker::fill, u64, u32, u64, Access, Origins, Origins>,
          hook<&Worker::declare, u32>,
          hook<&Worker::unspecified, u32, u32>,
          hook<&Worker::branch_on_undefined, Origins, u32>,
          hook<&Worker::index_outside, std::int64_t, u64, u32>,
          hook<&Checker::misaligned_vector, u64, u32, u32>,
          hook<&Checker::comparable, u64>,
          hook<&Checker::lasting, u64>,
          hook<&Worker::wait, u32>,
          hook<&Worker::rest, u32>,
          hook<&Worker::fence, u32, u32, u32>,
          hook<&Worker::texel_outside, u64, u32, u32, u32, u32>,
          hook<&Worker::log_argument, u64, u32, u32>,
          hook<&Worker::log, u64, u32, u32>,
          hook<&Worker::assertion_failed, u64, u32>,
          hook<&Worker::outside, u32, u32, u32>};
}

Worker::Worker(Launch& launch, unsigned number)
    : launch_(&launch),
      number_(number),
      threadgroup_memory_(threadgroup_pages.take(launch.threadgroup_bytes())),
      frames_(frame_pages.take(frames_bytes(launch))),
      checker_(launch.image().is_checked
                   ? std::make_unique<Checker>(launch, number, threadgroup_memory_.get())
                   : nullptr),
      scheduler_(launch.image(), checker_.get()),
      lanes_(launch.image().runs_in_loops ? 1 : launch.grid().group_size().volume()),
      fibers_(
          lanes_.size(), launch.image().stack_bytes, stack_pages,
          launch.image().runs_in_loops
              ? +[](Lane& lane) { hook<&Worker::run_groups_in_loops>(&lane); }
              : +[](Lane& lane) { hook<&Worker::run_threads>(&lane); }),
      arguments_(launch.image().reflection.parameters.size() * host::argument_words),
      group_{.hooks = hooks(),
             .arguments = arguments_.data(),
             .threadgroup_memory = threadgroup_memory_.get(),
             .position = {},
             .size = {},
             .dispatch_size = triple_of(launch.grid().group_size()),
             .grid_groups = triple_of(launch.grid().group_count()),
             .grid_threads = triple_of(launch.grid().thread_count())} {
  bind_arguments();
  for (std::uint32_t index = 0; index < lanes_.size(); ++index) {
    Lane& lane = lanes_[index];
    lane.group = &group_;
    lane.frame = frames_.get() + (2 * launch.image().frame_bytes * index);
    lane.index = index;
    lane.worker = this;
  }
}

void Worker::bind_arguments() {
  const auto& parameters = launch_->image().reflection.parameters;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    std::uint64_t* words = &arguments_[i * host::argument_words];
    std::ranges::copy(launch_->argument(i).words(), words);
    const bool is_null =
        launch_->argument(i).data == nullptr && parameters[i].kind == Kind::texture;
    if (checker_ && parameters[i].kind != Kind::sampler && !is_null) {
      words[0] = checker_->pointer_to(i);
    } else if (parameters[i].kind == Kind::threadgroup) {
      words[0] =
          std::bit_cast<std::uintptr_t>(threadgroup_memory_.get() + launch_->threadgroup_offset(i));
    }
  }
}

WorkerResult Worker::run() {
  if (launch_->image().runs_in_loops) {
    fibers_.go(nullptr, lanes_.data());
    return std::move(result_);
  }
  while (!result_.failure) {
    const std::optional<std::uint64_t> rank = launch_->next_rank(number_);
    if (!rank) break;
    run_group(*rank);
  }
  if (checker_) {
    result_.faults = checker_->reporter().faults().all();
    result_.footprint = std::move(checker_->footprint());
  }
  return std::move(result_);
}

void Worker::run_group(std::uint64_t rank) {
  const std::uint64_t group = launch_->group_at(rank);
  rank_ = rank;
  group_start_ = Clock::now();
  group_.position = launch_->position_of(group);
  group_.size = launch_->size_at(group_.position);
  logging_.clear();
  std::uint32_t threads = 0;
  for (std::uint32_t z = 0; z < group_.size[2]; ++z) {
    for (std::uint32_t y = 0; y < group_.size[1]; ++y) {
      for (std::uint32_t x = 0; x < group_.size[0]; ++x) {
        Lane& lane = lanes_[threads++];
        lane.position = {x, y, z};
        lane.fuel = host::full_fuel;
        lane.context = nullptr;
      }
    }
  }
  if (checker_) {
    // Nothing of one group may show in the next, since which comes next on a core varies.
    std::fill_n(threadgroup_memory_.get(), launch_->threadgroup_bytes(),
                std::byte{host::undefined_byte});
    std::fill_n(frames_.get(), 2 * launch_->image().frame_bytes * threads, std::byte{0});
    checker_->begin_group(rank, group, threads);
  }
  const std::uint64_t seed = launch_->options().seed;
  scheduler_.begin_group(std::span(lanes_).first(threads),
                         seed == 0 ? 0 : random_at(seed, group + 2));
  fibers_.go(nullptr, scheduler_.next());
  if (checker_) checker_->races().settle_store();
}

// A thread that has yet to start takes over the stack, so a kernel with no steps never switches.
void Worker::run_threads(Lane& first) {
  const host::Entry entry = launch_->image().entry;
  Lane* running = &first;
  while (true) {
    entry(running);
    Lane* next = scheduler_.next();
    if (next == nullptr || next->context != nullptr) return fibers_.go(running, next);
    running = next;
  }
}

void Worker::locate_group() {
  group_.position = launch_->position_of(rank_);
  group_.size = launch_->size_at(group_.position);
  const auto [known, is_new] = simd_groups_.try_emplace(group_.size);
  if (is_new) known->second = simd_groups_of(group_.size);
  group_.simd_groups = known->second.data();
  group_.simd_group_count = static_cast<std::uint32_t>(known->second.size());
}

// This has a fiber only so that a hook can abandon it, and its stack can be large.
void Worker::run_groups_in_loops(Lane& lane) {
  for (auto run = launch_->next_run(); run.first < run.second; run = launch_->next_run()) {
    for (rank_ = run.first; rank_ < run.second; ++rank_) {
      launch_->throw_if_stopped();
      // Along a row, only the last group can have another size.
      if (rank_ == run.first || ++group_.position[0] + 1 >= group_.grid_groups[0]) locate_group();
      group_start_.reset();  // A short group takes little longer than reading the clock.
      lane.fuel = host::full_fuel;
      launch_->image().entry(&lane);
    }
  }
  fibers_.go(&lane, nullptr);
}

host::Origins Worker::declare(Lane& /*lane*/, std::uint32_t variable) {
  return checker_->undefined().from_variable(variable);
}

host::Origins Worker::unspecified(Lane& lane, std::uint32_t reason, std::uint32_t site) {
  return checker_->undefined().from_operation(checker_->event(lane.index, site),
                                              static_cast<host::Unspecified>(reason));
}

void Worker::index_outside(Lane& lane, std::int64_t index, std::uint64_t length,
                           std::uint32_t site) {
  checker_->reporter().index_outside(checker_->event(lane.index, site), index, length);
}

void Worker::branch_on_undefined(Lane& lane, host::Origins origins, std::uint32_t site) {
  checker_->undefined().report(origins, checker_->event(lane.index, site), "decides this branch");
}

void Worker::check_time(const Lane& lane, std::uint32_t site) {
  launch_->throw_if_stopped();
  if (!group_start_) group_start_ = Clock::now();
  const auto limit = launch_->options().group_time_limit;
  if (Clock::now() - *group_start_ - (checker_ ? checker_->time_waited() : Clock::duration()) <=
      limit)
    return;
  throw Error(Error::Kind::timeout,
              formatted("{}: timed out: {} was still in this loop after {} s", place_of(site),
                        launch_->name_of(launch_->group_at(rank_), lane.index), limit.count()));
}

void Worker::wait(Lane& lane, std::uint32_t step) {
  // Threads that keep in step would take a thousand times as long to run out of fuel.
  if (++waits_ % host::full_fuel == 0) check_time(lane, launch_->image().steps[step].site);
  scheduler_.wait(lane, step);
  fibers_.go(&lane, scheduler_.next());
}

void Worker::rest(Lane& lane, std::uint32_t site) {
  check_time(lane, site);
  lane.fuel = host::full_fuel;
  if (launch_->image().runs_in_loops) return;
  scheduler_.rest(lane);
  fibers_.go(&lane, scheduler_.next());
}

void Worker::fence(Lane& lane, std::uint32_t flags, std::uint32_t scope, std::uint32_t /*site*/) {
  if (checker_) return checker_->races().fence(lane.index, flags, scope);
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

void Worker::texel_outside(Lane& lane, std::uint64_t texels, std::uint32_t x, std::uint32_t y,
                           std::uint32_t slice, std::uint32_t site) {
  if (checker_) checker_->texel_outside(lane, texels, x, y, slice, site);
}

void Worker::log_argument(Lane& lane, std::uint64_t bits, std::uint32_t type,
                          std::uint32_t /*site*/) {
  logging_[lane.index].arguments.push_back({bits, static_cast<LogArgument::Type>(type)});
}

void Worker::log(Lane& lane, std::uint64_t format, std::uint32_t is_error, std::uint32_t /*site*/) {
  Logging& logging = logging_[lane.index];
  const std::string message = format_log(string_at(format), std::exchange(logging.arguments, {}));
  logging.last_error = is_error != 0 ? message : "";
  std::string& log = result_.logs[rank_];
  if (log.size() > max_log_bytes_per_group) return;
  log += message.ends_with('\n') ? message : message + '\n';
  if (log.size() > max_log_bytes_per_group) log += "(the rest of this group's log is left out)\n";
}

void Worker::assertion_failed(Lane& lane, std::uint64_t condition, std::uint32_t site) {
  if (checker_ && launch_->is_parallel())
    launch_->restart_in_order();  // To find the first that fails.
  std::string text = formatted("{}: `{}` is false", place_of(site), string_at(condition));
  // IRON_ASSERT logs its own message, since that is all that Metal would show of it.
  const std::string& logged = logging_[lane.index].last_error;
  if (logged.starts_with(place_of(site) + ':')) {
    text = logged;
    std::string& log = result_.logs[rank_];
    if (log.ends_with(logged + '\n')) log.resize(log.size() - logged.size() - 1);
  }
  host::Triple position = unflatten(lane.index, {group_.size[0], group_.size[1], group_.size[2]});
  for (std::size_t axis = 0; axis < position.size(); ++axis)
    position[axis] += group_.position[axis] * group_.dispatch_size[axis];
  throw Error(Error::Kind::assertion,
              abi::describe_assertion(text, launch_->image().reflection.name, position));
}

void Worker::outside(Lane& /*lane*/, std::uint32_t region, std::uint32_t other,
                     std::uint32_t site) {
  const Image& image = launch_->image();
  const auto described = [&](std::uint32_t number) {
    const bool is_parameter = number < image.reflection.parameters.size();
    return formatted("'{}', which has {} bytes", image.regions[number].name,
                     is_parameter ? launch_->argument(number).bytes : image.regions[number].bytes);
  };
  const host::Location& line = image.sites[site].back();
  throw usage_error(
      "{}:{}: {} on {} threads was stopped before an access outside {}", line.file, line.line,
      image.reflection.name, to_string(launch_->grid().thread_count()),
      region == other ? described(region) : described(region) + ", and " + described(other));
}

std::string_view Worker::string_at(std::uint64_t pointer) const {
  return checker_ ? checker_->string_at(pointer) : std::bit_cast<const char*>(pointer);
}

std::string Worker::place_of(std::uint32_t site) const {
  const host::Location& location = launch_->image().sites[site].front();
  return formatted("{}:{}", location.file, location.line);
}

}  // namespace iron::device::sim
