#include "runtime/triton/checker/races.h"

#include <bit>

namespace iron::device::triton_checker {
namespace {

constexpr unsigned bit_of(Use use) { return 1U << static_cast<unsigned>(use); }

// Plain writes are checked apart from these.
constexpr unsigned rivals_of(Use use) {
  if (use == Use::read) return bit_of(Use::atomic_write);
  return use == Use::atomic_write ? bit_of(Use::read) : 0;
}

bool follows(const Program& program, const Access& earlier) {
  if (earlier.program == program.number) return true;
  const auto logs = program.clock.seen.logs();
  return !logs.empty() &&
         cuda_sim::ReleaseLog::covers(logs, earlier.program, only_actor, earlier.time);
}

}  // namespace

Races::Races(std::size_t granule, std::size_t steps, bool has_fences)
    : granule_bits_(static_cast<unsigned>(std::countr_zero(granule))),
      has_fences_(has_fences),
      nodes_(1),
      latest_(steps) {}

// An element that is not aligned runs on into the spare cells.
void Races::turn_to(std::uintptr_t page_number) {
  std::vector<Cell>& page = pages_[page_number];
  page.resize((std::size_t{1} << page_bits) + sizeof(Word));
  page_ = page.data();
  page_number_ = page_number;
}

const Access* Races::find_unordered(const Program& program, NodeId list, unsigned uses) const {
  for (; (nodes_[list].uses & uses) != 0; list = nodes_[list].next) {
    const Access& earlier = nodes_[list].access;
    if ((bit_of(earlier.use) & uses) != 0 && !follows(program, earlier)) return &earlier;
  }
  return nullptr;
}

// Of writes with one value, it is enough to come after any.
bool Races::follows_write(const Program& program, Cell cell) const {
  if (cell.write == 0 || follows(program, nodes_[cell.write].access)) return true;
  for (NodeId id = cell.others; (nodes_[id].uses & bit_of(Use::write)) != 0; id = nodes_[id].next) {
    if (nodes_[id].access.use == Use::write && follows(program, nodes_[id].access)) return true;
  }
  return false;
}

// Without fences, two programs' accesses of one kind stand for all: any program differs from one.
Races::NodeId Races::prepend(const Access& access, NodeId list) {
  constexpr unsigned farthest = 8;
  unsigned alike = 0;
  for (NodeId id = list, k = 0; id != 0 && k < farthest; id = nodes_[id].next, ++k) {
    const Access& old = nodes_[id].access;
    if (old.use != access.use) continue;
    if ((old.program == access.program && old.time == access.time) ||
        (!has_fences_ && ++alike == 2))
      return list;
  }
  NodeId& latest = latest_[access.step];
  if (nodes_[latest].access != access || nodes_[latest].next != list) {
    latest = static_cast<NodeId>(nodes_.size());
    nodes_.push_back({access, list, nodes_[list].uses | bit_of(access.use)});
  }
  return latest;
}

Races::Change Races::change_for(const Program& program, const Access& access, Cell cell,
                                bool repeats) {
  Change change{cell, cell, repeats};
  const Access& written = nodes_[cell.write].access;
  if (access.use != Use::write) {
    change.rival = follows_write(program, cell)
                       ? find_unordered(program, cell.others, rivals_of(access.use))
                       : &written;
    change.after.others = prepend(access, cell.others);
    return change;
  }
  change.after = {prepend(access, 0), 0};
  if (repeats && cell.write != 0 && (nodes_[cell.others].uses & bit_of(Use::atomic_write)) == 0) {
    change.after.others = prepend(written, cell.others);
  } else {
    change.rival = find_unordered(program, cell.write, ~0U);
    if (change.rival == nullptr) change.rival = find_unordered(program, cell.others, ~0U);
  }
  return change;
}

void Races::release(const Program& program, std::uintptr_t address) {
  if (!program.clock.before_fence.is_empty())
    logs_[address].add(program.number, only_actor, program.clock);
}

void Races::observe(std::uintptr_t address, cuda_sim::Knowledge& knowledge) const {
  if (const auto found = logs_.find(address); found != logs_.end())
    knowledge.learn({&found->second, found->second.size()});
}

void Races::synchronize(Program& program, std::uintptr_t address) {
  observe(address, program.clock.seen);
  const Access* written = find_unordered(program, cell_at(address).write, ~0U);
  if (written != nullptr) {
    cuda_sim::Clock clock;
    clock.before_fence.learn(only_actor, written->time);
    plain_logs_.emplace_back().add(written->program, only_actor, clock);
    program.clock.seen.learn({&plain_logs_.back(), 1});
  }
}

}  // namespace iron::device::triton_checker
