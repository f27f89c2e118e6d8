#include "metal_host/core/hazards.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "metal_host/core/page_guards.h"

namespace iron::metal_host {
namespace {

namespace sim = device::sim;

constexpr unsigned any_write = sim::plain_write | sim::atomic_write;
constexpr unsigned any_use = sim::plain_read | any_write;

const char* verb_for(sim::Use use) { return use == sim::plain_read ? "reads" : "writes"; }

// Metal holds a pass back until those before it on its queue are done with a tracked resource that
// either may write. It tracks a heap as a whole.
bool share_a_tracked_resource(const Pass& first, const Pass& second) {
  std::map<const Allocation*, bool> tracked;
  for (const auto& [resource, use] : first.uses) {
    if (resource->outermost().is_tracked) tracked[&resource->outermost()] |= use.may_write();
  }
  for (const auto& [heap, use] : first.heaps) {
    if (heap->is_tracked) tracked.try_emplace(heap.get());
  }
  const auto conflicts = [&](const Allocation& allocation, bool may_write) {
    const auto found = tracked.find(&allocation);
    return found != tracked.end() && (found->second || may_write);
  };
  return std::ranges::any_of(second.uses,
                             [&](const auto& use) {
                               return conflicts(use.first->outermost(), use.second.may_write());
                             }) ||
         std::ranges::any_of(second.heaps,
                             [&](const auto& heap) { return conflicts(*heap.first, false); });
}

bool covers(const Barrier& barrier, const Resource& resource) {
  return (resource.texture ? barrier.covers_textures : barrier.covers_buffers) ||
         std::ranges::any_of(barrier.resources, [&](const ResourceRef& one) {
           return one->contains(resource.start());
         });
}

const Resource* holder_of(const std::vector<ResourceRef>& resources, std::uintptr_t address) {
  const auto found = std::ranges::find_if(
      resources, [&](const ResourceRef& one) { return one->contains(address); });
  return found != resources.end() ? found->get() : nullptr;
}

std::string describe_byte(const Resource* resource, std::uintptr_t address) {
  return resource != nullptr
             ? formatted("byte {} of {}", address - resource->start(), resource->describe())
             : "a byte";
}

Party access_of(const Origin& origin, const Footprint::Byte& byte, std::string_view rest) {
  return {formatted("{} {} {}", origin.describe(), verb_for(byte.use), rest), &origin, byte.site};
}

bool is_resident(const Allocation* allocation, const Pass& pass, std::size_t command,
                 const ResidencySets& sets) {
  if (allocation == nullptr) return false;
  return std::ranges::any_of(pass.heaps,
                             [&](const auto& heap) {
                               return heap.first.get() == allocation &&
                                      heap.second.readable_from <= command;
                             }) ||
         std::ranges::any_of(sets, [&](const auto& set) { return set->contains(allocation); }) ||
         is_resident(allocation->parent.get(), pass, command, sets);
}

// A pointer in a buffer may lead only to what is resident, or what the encoder has bound or
// declared by then.
void check_residency(const Origin& origin, const Footprint& footprint, const Resource& resource,
                     const Pass& pass, std::size_t command, const ResidencySets& sets) {
  const auto touched = footprint.find(resource.start(), resource.bytes, any_use);
  if (!touched || is_resident(&resource, pass, command, sets) ||
      is_resident(&resource, pass, command, ResidencySet::requested()))
    return;
  const auto written = footprint.find(resource.start(), resource.bytes, any_write);
  const Footprint::Byte byte = written.value_or(*touched);
  bool is_declared = false;
  for (const auto& [used, use] : pass.uses) {
    if (!used->contains(byte.address) || use.readable_from > command) continue;
    if (!written || (use.writable_from && *use.writable_from <= command)) return;
    is_declared = true;
  }
  report(
      FindingKind::not_resident, is_declared ? "usage" : "missing",
      access_of(origin, byte,
                formatted("{} through an argument buffer, {}", resource.describe(),
                          is_declared
                              ? "and useResource does not give it MTLResourceUsageWrite"
                              : "with no useResource or useHeap before it, and no residency set")));
}

}  // namespace

WorkId Hazards::add_point(std::vector<WorkId> after) {
  work_.emplace(++last_, Work{std::move(after)});
  return last_;
}

WorkId Hazards::begin_pass(std::shared_ptr<const Pass> pass, const void* queue,
                           std::vector<WorkId> after) {
  for (const auto& fence : pass->awaited)
    std::ranges::copy(fence->updates, std::back_inserter(after));
  unordered_.clear();
  barriers_.clear();
  // Work follows only what is earlier, so one walk back finds all that this follows.
  std::set<WorkId> ancestors(after.begin(), after.end());
  for (const auto& [id, earlier] : std::views::reverse(work_)) {
    if (ancestors.erase(id) == 0) {
      if (!earlier.pass) continue;
      if (earlier.queue != queue || !share_a_tracked_resource(*pass, *earlier.pass)) {
        unordered_.push_back(&earlier);
        continue;
      }
      after.push_back(id);
    }
    ancestors.insert(earlier.after.begin(), earlier.after.end());
  }
  ++last_;
  for (const auto& fence : pass->updated) {
    std::erase_if(fence->updates, [&](WorkId id) { return !is_in_flight(id); });
    fence->updates.push_back(last_);
  }
  work_.emplace(last_, Work{std::move(after), queue, std::move(pass)});
  return last_;
}

void Hazards::add_barrier(const Barrier& barrier) { barriers_.push_back(&barrier); }

void Hazards::add_command(const Origin& origin, Footprint footprint, const ResidencySets& sets) {
  Command command{&origin, std::move(footprint), barriers_.size()};
  note_resources(command, sets);
  if (current().pass->is_concurrent) check_within_pass(command);
  for (const Work* other : unordered_) {
    for (const Command& earlier : other->commands) {
      const auto bytes = command.footprint.find_conflict(earlier.footprint);
      if (!bytes) continue;
      report_race(
          current(), command, earlier, *bytes,
          other->queue != current().queue
              ? "on another queue, with no event in between"
              : "in another encoder, with no fence or event in between, and Metal does not track this use");
    }
  }
  current().commands.push_back(std::move(command));
}

void Hazards::note_resources(const Command& command, const ResidencySets& sets) {
  Work& work = current();
  const Origin& origin = *command.origin;
  std::vector<ResourceRef> candidates;
  if (origin.pipeline && origin.pipeline->kernel().follows_pointers())
    candidates = addressed_resources();
  const std::size_t place = work.commands.size() + command.barriers_before;
  for (const ResourceRef& resource : candidates)
    check_residency(origin, command.footprint, *resource, *work.pass, place, sets);
  for (const auto& [resource, use] : work.pass->uses) candidates.push_back(resource);

  const std::map<std::uintptr_t, unsigned> pages = command.footprint.pages();
  for (const ResourceRef& resource : candidates) {
    const auto touched = command.footprint.find(resource->start(), resource->bytes, any_use);
    if (!touched) continue;
    if (std::ranges::count(work.resources, resource) == 0) work.resources.push_back(resource);
    if (resource->is_released) {
      report(FindingKind::freed_in_use, "before",
             access_of(origin, *touched,
                       formatted("{}, which was released before the command buffer ran",
                                 resource->describe())));
    }
    if (resource->is_private) continue;
    // The host's own memory may share its first and last pages with anything.
    const std::uintptr_t slack = resource->has_own_pages ? page_bytes - 1 : 0;
    const std::uintptr_t end = resource->start() + resource->bytes + slack;
    for (auto page = pages.lower_bound(resource->start() - slack);
         page != pages.end() && page->first + page_bytes <= end; ++page) {
      if ((page->second & (sim::plain_read | sim::plain_write)) != 0)
        work.pages[page->first] |= (page->second & sim::plain_write) != 0;
      if ((page->second & sim::atomic_write) != 0) work.pages[page->first] = true;
    }
  }
}

void Hazards::check_within_pass(const Command& command) {
  const Work& work = current();
  std::vector<ResourceRef> uncovered = work.resources;
  for (auto earlier = work.commands.rbegin(); earlier != work.commands.rend(); ++earlier) {
    const auto between = std::span(barriers_).subspan(earlier->barriers_before);
    std::erase_if(uncovered, [&](const ResourceRef& resource) {
      return std::ranges::any_of(
          between, [&](const Barrier* barrier) { return covers(*barrier, *resource); });
    });
    if (uncovered.empty()) return;
    for (const ResourceRef& resource : uncovered) {
      if (const auto bytes = command.footprint.find_conflict(earlier->footprint, resource->start(),
                                                             resource->bytes)) {
        report_race(work, command, *earlier, *bytes,
                    "in a concurrent encoder, with no memory barrier for it in between");
        break;
      }
    }
  }
}

void Hazards::report_race(const Work& work, const Command& later, const Command& earlier,
                          std::pair<Footprint::Byte, Footprint::Byte> bytes,
                          std::string_view remedy) {
  const std::string place =
      describe_byte(holder_of(work.resources, bytes.first.address), bytes.first.address);
  report(FindingKind::missing_barrier, "",
         access_of(*later.origin, bytes.first,
                   formatted("{}, which races with {}", place, earlier.origin->describe())),
         access_of(*earlier.origin, bytes.second, formatted("it here, {}", remedy)));
}

void Hazards::retire(WorkId id) {
  for (std::vector<WorkId> pending{id}; !pending.empty();) {
    const auto node = work_.extract(pending.back());
    pending.pop_back();
    if (node) std::ranges::copy(node.mapped().after, std::back_inserter(pending));
  }
}

std::map<std::uintptr_t, bool> Hazards::busy_pages() const {
  std::map<std::uintptr_t, bool> pages;
  for (const auto& [id, work] : work_) {
    for (const auto& [page, is_written] : work.pages) pages[page] |= is_written;
  }
  return pages;
}

bool Hazards::check_host(std::uintptr_t address, bool is_write) const {
  for (const auto& [id, work] : work_) {
    for (const Command& command : work.commands) {
      const auto byte = command.footprint.find(address, 1, is_write ? any_use : any_write);
      if (!byte) continue;
      report(FindingKind::host_race, is_write ? "write" : "read",
             {formatted("the host {} {} before it has waited for {}", is_write ? "writes" : "reads",
                        describe_byte(holder_of(work.resources, address), address),
                        command.origin->describe()),
              nullptr, 0, HostCall::here()},
             access_of(*command.origin, *byte, "it here"));
      return true;
    }
  }
  return false;
}

void Hazards::check_release(const ResourceRef& resource) const {
  for (const auto& [id, work] : work_) {
    if (std::ranges::count(work.resources, resource) == 0) continue;
    for (const Command& command : work.commands) {
      const auto byte = command.footprint.find(resource->start(), resource->bytes, any_use);
      if (!byte) continue;
      return report(
          FindingKind::freed_in_use, "during",
          {formatted("the host releases {} before it has waited for {}, which does not retain it",
                     resource->describe(), command.origin->describe()),
           nullptr, 0, HostCall::here()},
          access_of(*command.origin, *byte, "it here"));
    }
  }
}

}  // namespace iron::metal_host
