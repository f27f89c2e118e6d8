#include "runtime/cuda_sim/launch.h"

#include <omp.h>

#include <cstdio>
#include <cstring>

#include "compiler/ir/shared_arrays.h"
#include "runtime/cuda/occupancy.h"
#include "runtime/cuda_sim/cluster.h"
#include "runtime/host/lazy_pages.h"
#include "runtime/host/thread_pool.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron::device::cuda_sim {
namespace {

// Only ptxas knows the registers, so this is the most that could be resident.
std::uint64_t resident_groups(const abi::LaunchPlan& plan, const Card& card) {
  Resources resources;
  resources.threads = plan.real_group_threads;
  resources.shared_bytes = plan.shared_bytes;
  cuda::find_occupancy(resources, card.gpu.capability);
  return resources.resident_groups.value_or(1) * card.multiprocessors;
}

bool must_run_in_order(const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
    return false;
  } catch (const RunInOrder&) {
    return true;
  } catch (const Error& error) {
    return error.kind() == Error::Kind::assertion;
  }
}

}  // namespace

Launch::Launch(const Code& code, const abi::LaunchPlan& plan, const Card& card, const Grid& grid,
               const Arguments& arguments, const sim::Options& options)
    : code_(&code),
      plan_(&plan),
      grid_(grid),
      arguments_(&arguments),
      options_(&options),
      groups_(plan.real_groups(grid, card.persistent_groups)),
      clusters_(groups_.volume() / plan.cluster),
      resident_clusters_(plan.persistent ? clusters_ : resident_groups(plan, card)),
      order_(clusters_, options.seed),
      shared_bytes_(ir::shared_bytes_of(*code.function)) {
  check_grid(plan.entry, groups_, "groups");
  bind_tensors();
  add_workspace();
  for (const abi::TensorMap& map : plan.tensor_maps) {
    const auto& tensor = arguments.given[map.tensor].buffer();
    maps_.push_back(tensor ? cuda::shape_of(map, *tensor, arguments.values) : std::nullopt);
  }
}

void Launch::bind_tensors() {
  for (std::size_t k = 0; k < arguments_->given.size(); ++k) {
    Memory& memory = tensors_.emplace_back();
    memory.array = static_cast<std::uint16_t>(k);
    memory.element_bytes = static_cast<std::uint32_t>(size_of(code_->arrays[k].dtype));
    const auto& buffer = arguments_->given[k].buffer();
    if (!buffer) continue;
    memory.data = static_cast<std::byte*>(buffer->data());
    memory.bytes = buffer->size_bytes();
    memory.address = std::bit_cast<std::uintptr_t>(memory.data);
    // Triton's computed addresses index a tensor at 0. Its own checker has passed each of them.
    if (memory.data == nullptr && is_triton()) memory.bytes = std::uint64_t{1} << 58;
    if (sim::Unwritten* flags = arguments_->unwritten[k])
      memory.undefined = flags->bytes.data() + (memory.data - flags->start);
  }
}

void Launch::add_workspace() {
  Memory& memory = tensors_.emplace_back();
  memory.array = static_cast<std::uint16_t>(code_->workspace());
  memory.element_bytes = sizeof(std::uint32_t);
  if (std::ranges::count(plan_->hidden, abi::Hidden::workspace) == 0) return;
  const std::size_t sums = groups_.volume() * plan_->workspace_group_bytes;
  memory.bytes = abi::workspace_counter_bytes + sums;
  memory.data = pages_.emplace_back(reserve_pages(memory.bytes)).get();
  memory.address = std::bit_cast<std::uintptr_t>(memory.data);
  memory.undefined =
      reinterpret_cast<std::uint8_t*>(pages_.emplace_back(reserve_pages(memory.bytes)).get());
  std::fill_n(memory.undefined + abi::workspace_counter_bytes, sums, never_written);
}

// Tensors that overlap share one history, and those that nothing writes need none.
void Launch::keep_histories() {
  constexpr std::uint64_t chunk = ChunkHistory::bytes;
  std::vector<Memory*> sorted;
  for (Memory& memory : tensors_) {
    if (memory.data != nullptr && memory.bytes > 0) sorted.push_back(&memory);
  }
  std::ranges::sort(sorted, {}, &Memory::address);
  for (auto first = sorted.begin(), next = first; first != sorted.end(); first = next) {
    std::uint64_t end = (*first)->address + 1;
    bool is_written = false;
    for (; next != sorted.end() && (*next)->address < end; ++next) {
      const std::size_t array = (*next)->array;
      end = std::max(end, (*next)->address + (*next)->bytes);
      is_written = is_written || array == code_->workspace() || plan_->parameters[array].is_written;
    }
    if (!is_written) continue;
    const std::uint64_t base = (*first)->address / chunk;
    auto* history = reinterpret_cast<ChunkHistory*>(
        pages_.emplace_back(reserve_pages(((end / chunk) - base + 1) * sizeof(ChunkHistory)))
            .get());
    for (Memory* memory : std::span(first, next))
      memory->history = history + ((memory->address / chunk) - base);
  }
}

std::uint64_t Launch::bits_of(ir::ValueId value) const {
  const ir::Function& function = *code_->function;
  if (function.is_constant(value)) return function.bits(value);
  return *static_cast<const std::uint64_t*>(arguments_->values[value]) &
         all_ones(function.dtype(value));
}

std::array<std::uint32_t, 3> Launch::group_id(std::uint32_t cluster, unsigned rank) const {
  const std::uint64_t group = (std::uint64_t{cluster} * plan_->cluster) + rank;
  return {static_cast<std::uint32_t>(group % groups_.x),
          static_cast<std::uint32_t>(group / groups_.x % groups_.y),
          static_cast<std::uint32_t>(group / groups_.x / groups_.y)};
}

std::uint64_t Launch::launched_threads(const std::array<std::uint32_t, 3>& group_id) const {
  if (!code_->function->required_schedule().partial_groups) return plan_->real_group_threads;
  std::uint64_t threads = 1;
  for (std::size_t axis = 0; axis < group_id.size(); ++axis) {
    const std::uint64_t whole = grid_.group_size()[axis];
    threads *= std::min(whole, grid_.thread_count()[axis] - (group_id[axis] * whole));
  }
  return threads;
}

std::string Launch::name_of_group(std::uint32_t cluster, unsigned rank) const {
  const auto [x, y, z] = group_id(cluster, rank);
  if (groups_.z > 1) return formatted("group ({}, {}, {})", x, y, z);
  return groups_.y > 1 ? formatted("group ({}, {})", x, y) : formatted("group {}", x);
}

std::string Launch::name_of(std::uint32_t cluster, Actor thread) const {
  const unsigned threads = group_warps() * simd_size;
  return formatted("thread {} of {}", thread % threads, name_of_group(cluster, thread / threads));
}

// A cluster runs to its end, unless it waits for others. As many then start as the card would hold.
void Launch::work(Worker& worker) {
  using Timer = std::chrono::steady_clock;
  const std::uint64_t turns = plan_->persistent ? grid_.group_count().volume() / clusters_ : 1;
  const auto limit =
      options_->group_time_limit * static_cast<double>(std::max<std::uint64_t>(turns, 1));
  std::deque<std::unique_ptr<Cluster>> resident;
  std::unique_ptr<Cluster> spare;
  std::size_t polling = 0;
  Timer::time_point since = Timer::now();
  while (!is_stopped_ && !options_->is_interrupted()) {
    if (polling >= resident.size() && resident.size() < resident_clusters_) {
      if (const std::uint64_t rank = next_rank_++; rank < clusters_) {
        resident.push_front(spare ? std::exchange(spare, {})
                                  : std::make_unique<Cluster>(*this, worker));
        resident.front()->start(rank);
      }
      polling = 0;
    }
    if (resident.empty()) return;
    const Cluster::State state = resident.front()->run_round();
    if (state == Cluster::State::ended) {
      spare = std::move(resident.front());
      resident.pop_front();
      polling = 0;
      since = Timer::now();
    } else if (Timer::now() - since > limit) {
      throw resident.front()->timeout(limit.count());
    } else if (state == Cluster::State::polling) {
      std::ranges::rotate(resident, resident.begin() + 1);
      ++polling;
    }
  }
}

void Launch::check_workspace() const {
  const Memory& workspace = tensors_.back();
  const std::span counters(workspace.data,
                           std::min<std::size_t>(workspace.bytes, abi::workspace_counter_bytes));
  const auto used = std::ranges::find_if(counters, [](std::byte b) { return b != std::byte{0}; });
  if (used != counters.end()) {
    throw internal_error("{} leaves counter {} of its workspace set, for the next launch to find",
                         plan_->entry, (used - counters.begin()) / 4);
  }
}

std::vector<Launch::Worker> Launch::attempt(std::uint64_t cores) {
  std::vector<Worker> workers(std::min(cores, clusters_));
  is_parallel_ = workers.size() > 1;
  next_rank_ = 0;
  is_stopped_ = false;
  keep_histories();
  const auto work_as = [&](unsigned number) {
    try {
      work(workers[number]);
    } catch (...) {
      workers[number].failure = std::current_exception();
      is_stopped_ = true;
    }
  };
  run_on_threads(static_cast<unsigned>(workers.size()), Task(work_as));
  options_->throw_if_interrupted();
  return workers;
}

// Tensors that overlap share the chunk's history, so this is the one chance for each of them.
void Launch::back_up(Worker& worker, const Memory& tensor, std::uint64_t chunk) const {
  const std::uint64_t start =
      ((tensor.address / ChunkHistory::bytes) + chunk) * ChunkHistory::bytes;
  for (const Memory& memory : tensors_) {
    const std::uint64_t first = std::max(start, memory.address);
    const std::uint64_t end = std::min(start + ChunkHistory::bytes, memory.address + memory.bytes);
    if (first >= end || memory.history == nullptr ||
        memory.history + ((start / ChunkHistory::bytes) - (memory.address / ChunkHistory::bytes)) !=
            tensor.history + chunk)
      continue;
    Backup& backup = worker.backups.emplace_back(
        Backup{&memory, first - memory.address, {}, 0, static_cast<std::uint8_t>(end - first)});
    std::memcpy(backup.data.data(), memory.data + backup.offset, backup.bytes);
    for (unsigned k = 0; memory.undefined != nullptr && k < backup.bytes; ++k)
      backup.undefined |= static_cast<std::uint16_t>(memory.undefined[backup.offset + k] << k);
  }
}

void Launch::undo(const std::vector<Worker>& workers) {
  for (const Worker& worker : workers) {
    for (const auto& [tensor, offset, data, undefined, bytes] : worker.backups) {
      std::memcpy(tensor->data + offset, data.data(), bytes);
      for (unsigned k = 0; tensor->undefined != nullptr && k < bytes; ++k)
        tensor->undefined[offset + k] = (undefined >> k) & 1;
    }
  }
}

// Every run gives what running the clusters in order would. Those that can see each other's work do
// run so, and the rest start again if they race, or fail an assertion.
sim::Outcome Launch::run(const CodeStore& store) {
  const bool is_in_order = code_->has_atomics || code_->has_fence;
  std::vector<Worker> workers =
      attempt(is_in_order ? 1 : static_cast<std::uint64_t>(omp_get_max_threads()));
  if (is_parallel_ && std::ranges::any_of(workers, [](const Worker& one) {
        return must_run_in_order(one.failure);
      })) {
    undo(workers);
    workers = attempt(1);
  }

  sim::Outcome outcome;
  std::vector<sim::Fault> faults;
  std::map<std::uint64_t, std::string> printed;
  for (Worker& worker : workers) {
    faults.insert(faults.end(), worker.faults.all().begin(), worker.faults.all().end());
    printed.merge(worker.printed);
    try {
      if (worker.failure) std::rethrow_exception(worker.failure);
    } catch (const Error& error) {
      outcome.failure = error;
    }
  }
  for (const auto& [rank, text] : printed) std::fwrite(text.data(), 1, text.size(), stdout);
  if (!printed.empty()) std::fflush(stdout);
  if (faults.empty() && !outcome.failure) check_workspace();
  for (sim::Fault& fault : faults) {
    if (is_triton())
      fault.notes.push_back(
          {fault.remark.site, "the kernel itself passed: this is in Iron's code for it"});
  }
  outcome.findings = sim::findings_of(std::move(faults), code_->sites, store, *options_);
  return outcome;
}

}  // namespace iron::device::cuda_sim
