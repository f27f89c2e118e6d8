#include "runtime/cuda_sim/reporter.h"

#include "support/errors.h"

namespace iron::device::cuda_sim {
namespace {

using sim::Fault;

// Faults on one line fold only if their subjects are equal. Most have an array's number.
constexpr std::uint32_t first_instruction_subject = 1 << 16;
constexpr std::uint32_t of_sums = 1 << 17;
constexpr std::uint32_t of_left_operand = of_sums + 1;
constexpr std::uint32_t of_group_end = of_sums + 2;

// Returns PTX's name for an instruction that is a warp's, or that goes on after its thread has.
const char* ptx_name(ir::Opcode code) {
  using enum ir::Opcode;
  switch (code) {
    case async_copy: return "cp.async";
    case tma_load: return "TMA load";
    case tma_store: return "TMA store";
    case tma_add: return "TMA reduction";
    case wgmma: return "wgmma";
    case wgmma_wait: return "wgmma.wait_group";
    case mma: return "mma";
    case load_matrices: return "ldmatrix";
    case store_matrices: return "stmatrix";
    case elect: return "elect";
    case take_registers:
    case give_up_registers: return "setmaxnreg";
    default: return nullptr;
  }
}

const char* missing_wait(ir::Opcode code) {
  using enum ir::Opcode;
  switch (code) {
    case async_copy: return "and nothing in between waits for that copy";
    case tma_load: return "and nothing in between waits for the mbarrier's phase that counts it";
    case tma_store:
    case tma_add: return "and nothing in between waits for that store";
    case wgmma: return "and nothing in between waits for that product";
    default: return "with no barrier in between";
  }
}

const char* action_on_mbarrier(ir::Opcode code) {
  using enum ir::Opcode;
  switch (code) {
    case mbarrier_init: return "initializes";
    case mbarrier_wait: return "waits at";
    case tma_load: return "has a TMA load signal";
    case async_arrive: return "has its copies signal";
    default: return "arrives at";
  }
}

}  // namespace

const char* verb(Use use, bool is_past) {
  constexpr std::array present{"reads", "writes", "atomically reads", "atomically writes"};
  constexpr std::array past{"read", "wrote", "atomically read", "atomically wrote"};
  return (is_past ? past : present).at(static_cast<std::size_t>(use));
}

std::string Reporter::who(const Access& access) const {
  const std::string thread =
      launch_->name_of(access.cluster, access.first_thread + first_of(access.lanes));
  const char* name = ptx_name(instruction(access.instruction).code);
  return name == nullptr ? thread : formatted("the {} of {}", name, thread);
}

std::string Reporter::name_of(std::size_t array) const {
  const Array& described = launch_->code().arrays[array];
  if (described.space == ir::Space::device) return described.name;
  return formatted("the {} array of line {}",
                   described.space == ir::Space::shared ? "shared" : "local", described.line);
}

std::string Reporter::element(std::size_t array, std::int64_t offset) const {
  const Array& described = launch_->code().arrays[array];
  const auto size = static_cast<std::int64_t>(size_of(described.dtype));
  const std::int64_t index = (offset / size) - (offset % size < 0 ? 1 : 0);
  return described.space == ir::Space::device
             ? formatted("{}[{}]", described.name, index)
             : formatted("element {} of {}", index, name_of(array));
}

void Reporter::out_of_bounds(const Agent& agent, const Memory& memory, std::int64_t offset,
                             std::uint64_t bytes) const {
  const std::uint32_t site = instruction(agent.access.instruction).site;
  faults_->add(FindingKind::out_of_bounds, memory.array, site, 0, [&](Fault& fault) {
    fault.remark.message = formatted(
        "{} {} {}{}, and {} has {} ({})", who(agent.access), verb(agent.access.use),
        bytes > memory.element_bytes ? formatted("{} bytes from ", bytes) : "",
        element(memory.array, offset),
        memory.array <= launch_->code().workspace() ? name_of(memory.array) : "it",
        counted(memory.bytes / memory.element_bytes, "element"), counted(memory.bytes, "byte"));
  });
}

void Reporter::misaligned(const Agent& agent, const Memory& memory, std::int64_t offset,
                          std::uint64_t alignment) const {
  const std::uint32_t site = instruction(agent.access.instruction).site;
  faults_->add(FindingKind::misaligned, memory.array, site, 0, [&](Fault& fault) {
    fault.remark.message = formatted(
        "{} {} at {}, which is {} past the boundary of {} that it needs", who(agent.access),
        verb(agent.access.use), element(memory.array, offset),
        counted((memory.address + static_cast<std::uint64_t>(offset)) % alignment, "byte"),
        alignment);
  });
}

void Reporter::race(const Agent& later, const Conflict& conflict, const Memory& memory,
                    std::int64_t offset) const {
  const Access& earlier = conflict.earlier;
  const Instruction& other = instruction(earlier.instruction);
  const std::uint32_t site = instruction(later.access.instruction).site;
  faults_->add(FindingKind::data_race, memory.array, site, other.site, [&](Fault& fault) {
    const char* lack = missing_wait(other.code);
    if (earlier.cluster != cluster_) lack = "and no fence and atomic order the two groups";
    if (conflict.lacks_only_proxy_fence) lack = "with no proxy fence in between";
    fault.remark.message =
        formatted("{} {} {}, which races with {}", who(later.access), verb(later.access.use),
                  element(memory.array, offset), who(earlier));
    fault.other = {other.site,
                   formatted("{} {} it here, {}", who(earlier), verb(earlier.use, true), lack)};
  });
}

void Reporter::before_predecessor(const Agent& agent, const Memory& memory,
                                  std::int64_t offset) const {
  const std::uint32_t site = instruction(agent.access.instruction).site;
  faults_->add(FindingKind::data_race, memory.array, site, 0, [&](Fault& fault) {
    fault.remark.message =
        formatted("{} {} {} without waiting for the launch before, which may still be running",
                  who(agent.access), verb(agent.access.use), element(memory.array, offset));
  });
}

void Reporter::undefined_value(const Origin& origin, const Instruction& user,
                               const char* use) const {
  const bool is_lane = origin.array == Origin::other_lane;
  FindingKind kind =
      origin.offset < 0 ? FindingKind::out_of_bounds : FindingKind::uninitialized_read;
  if (is_lane) kind = FindingKind::inactive_lane;
  faults_->add(kind, origin.array, instruction(origin.instruction).site, 0, [&](Fault& fault) {
    if (is_lane) {
      fault.remark.message =
          formatted("{} (lane {}) takes a value from lane {}, which is not active",
                    who(origin.thread), origin.thread % simd_size, origin.offset);
    } else {
      fault.remark.message =
          formatted("{} reads {}, which {}",
                    who({cluster_, origin.instruction, 0, 1, 0, origin.thread, Use::read}),
                    element(origin.array, origin.offset),
                    origin.offset < 0 ? "is before its start" : "nothing has written");
    }
    fault.notes.push_back({user.site, formatted("the undefined value {}", use)});
  });
}

void Reporter::sums_in_flight(const Warp& warp, const Instruction& instruction) const {
  faults_->add(FindingKind::data_race, of_sums, instruction.site, 0, [&](Fault& fault) {
    fault.remark.message = formatted("{} uses the sums of a wgmma that it has not waited for",
                                     who(warp.first_thread + first_of(warp.active)));
  });
}

void Reporter::operand_in_flight(const Warp& warp, const Instruction& instruction) const {
  faults_->add(FindingKind::data_race, of_left_operand, instruction.site, 0, [&](Fault& fault) {
    fault.remark.message =
        formatted("{} refills the registers that the last round's wgmma may still be reading",
                  who(warp.first_thread));
  });
}

void Reporter::incomplete_warp(const Warp& warp, const Instruction& instruction) const {
  misuse(FindingKind::inactive_lane, instruction, warp.first_thread + first_of(warp.active),
         formatted("runs {} with only {} of the {} lanes active: lane {} is not",
                   ptx_name(instruction.code), std::popcount(warp.active), simd_size,
                   std::countr_one(warp.active)));
}

void Reporter::uneven_products(const Warp& warp, const Warp& leader) const {
  const Products& own = warp.run.products;
  const Products& other = leader.run.products;
  const Products& more = own.latest > other.latest ? own : other;
  misuse(FindingKind::barrier_divergence, instruction(more.latest_by_instruction.begin()->first),
         warp.first_thread,
         formatted("starts {}, and {}, in the same warpgroup, starts {}",
                   counted(own.latest, "wgmma"), who(leader.first_thread), other.latest));
}

void Reporter::divergent_barrier(const Event& waiter, Actor absent, const char* absence,
                                 const Instruction* elsewhere) const {
  faults_->add(FindingKind::barrier_divergence, 0, waiter.instruction->site, 0, [&](Fault& fault) {
    fault.remark.message = formatted("{} waits at this barrier, and {} {}", who(waiter.thread()),
                                     who(absent), absence);
    if (elsewhere != nullptr)
      fault.notes.push_back({elsewhere->site, formatted("{} waits here", who(absent))});
  });
}

void Reporter::early_use(const Event& use, const Mbarrier& barrier, const Event& earlier,
                         const char* what) const {
  const std::uint32_t other = earlier.instruction->site;
  faults_->add(
      FindingKind::data_race, barrier.array, use.instruction->site, other, [&](Fault& fault) {
        fault.remark.message =
            formatted("{} {} the mbarrier in {}, and may do so {}", who(use.thread()),
                      action_on_mbarrier(use.instruction->code),
                      element(barrier.array, barrier.offset), what);
        fault.other = {
            other, formatted("{} {} it here, and nothing in between waits for that",
                             who(earlier.thread()), action_on_mbarrier(earlier.instruction->code))};
      });
}

void Reporter::late_use(const Event& use, const Mbarrier& barrier, const Event& completion) const {
  const std::uint32_t other = completion.instruction->site;
  faults_->add(
      FindingKind::data_race, barrier.array, use.instruction->site, other, [&](Fault& fault) {
        fault.remark.message =
            formatted("{} {} the mbarrier in {} during phase {}, and may miss that phase",
                      who(use.thread()), action_on_mbarrier(use.instruction->code),
                      element(barrier.array, barrier.offset), barrier.phases);
        fault.other = {other, formatted("{} ends the phase here, and nothing makes that come later",
                                        who(completion.thread()))};
      });
}

void Reporter::outlives_group(const Event& event, unsigned rank) const {
  faults_->add(FindingKind::data_race, of_group_end, event.instruction->site, 0, [&](Fault& fault) {
    const char* name = ptx_name(event.instruction->code);
    fault.remark.message =
        formatted("the {} of {} uses the shared memory of {}, which may have ended by then",
                  name != nullptr ? name : "arrival", who(event.thread()),
                  launch_->name_of_group(cluster_, rank));
  });
}

// A warp at a barrier is mostly waiting for one that waits for something else, so that comes first.
void Reporter::deadlock(std::vector<Wait> waits) const {
  std::ranges::stable_partition(waits, [](const Wait& wait) {
    return wait.instruction->code == ir::Opcode::mbarrier_wait ||
           wait.instruction->code == ir::Opcode::take_registers;
  });
  faults_->add(FindingKind::deadlock, 0, waits.front().instruction->site, 0, [&](Fault& fault) {
    for (auto first = waits.begin(), next = first; first != waits.end(); first = next) {
      std::vector<std::string> indices;
      for (; next != waits.end() && next->instruction == first->instruction &&
             next->warp->group == first->warp->group && next->what == first->what;
           ++next)
        indices.push_back(std::to_string(next->warp->index));
      const bool is_one = indices.size() == 1;
      fault.notes.push_back(
          {first->instruction->site,
           formatted("{} {} of {} {} {}", is_one ? "warp" : "warps", join(indices),
                     launch_->name_of_group(cluster_, first->warp->group->rank),
                     is_one ? "waits" : "wait", first->what)});
    }
    fault.remark.message = "no warp can go on: " + fault.notes.front().message;
    fault.notes.erase(fault.notes.begin());
  });
}

void Reporter::misuse(FindingKind kind, const Instruction& instruction, Actor thread,
                      const std::string& what) const {
  const auto subject = first_instruction_subject + static_cast<std::uint32_t>(instruction.code);
  faults_->add(kind, subject, instruction.site, 0,
               [&](Fault& fault) { fault.remark.message = formatted("{} {}", who(thread), what); });
}

}  // namespace iron::device::cuda_sim
