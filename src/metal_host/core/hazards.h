// Happens-before between commands, and between them and the host.
//
// Commands run as soon as they can, in order. But a real GPU could still be doing any of them until
// the host learns otherwise, so each stays in flight until then, with the bytes that it touched.
#pragma once

#include <map>

#include "metal_host/core/execute.h"

namespace iron::metal_host {

class Hazards {
 public:
  /// Add a point that follows this work, such as a signal
  WorkId add_point(std::vector<WorkId> after);

  /// Start a pass that follows this work, and what its fences and tracked resources order it after
  WorkId begin_pass(std::shared_ptr<const Pass> pass, const void* queue, std::vector<WorkId> after);

  /// Add a command of that pass, and report its races with those before it
  void add_command(const Origin& origin, Footprint footprint, const ResidencySets& sets);
  void add_barrier(const Barrier& barrier);

  /// The host has learned that this work is done, and so is all that it follows
  void retire(WorkId id);

  bool is_in_flight(WorkId id) const { return work_.contains(id); }

  /// Return the pages that the host must not write, each with whether it must not read it either
  std::map<std::uintptr_t, bool> busy_pages() const;

  /// Report the host's touch if it races, and return whether it does
  bool check_host(std::uintptr_t address, bool is_write) const;

  /// Report it if the GPU may still be using this resource
  void check_release(const ResourceRef& resource) const;

 private:
  struct Command {
    const Origin* origin;
    Footprint footprint;
    std::size_t barriers_before;
  };
  struct Work {
    std::vector<WorkId> after;
    const void* queue = nullptr;
    std::shared_ptr<const Pass> pass = {};
    std::vector<Command> commands = {};
    std::vector<ResourceRef> resources = {};  // Those that it touched.
    std::map<std::uintptr_t, bool> pages = {};
  };

  Work& current() { return work_.rbegin()->second; }
  void note_resources(const Command& command, const ResidencySets& sets);
  void check_within_pass(const Command& command);
  static void report_race(const Work& work, const Command& later, const Command& earlier,
                          std::pair<Footprint::Byte, Footprint::Byte> bytes,
                          std::string_view remedy);

  std::map<WorkId, Work> work_;
  WorkId last_ = 0;
  std::vector<const Work*> unordered_;    // With the current pass.
  std::vector<const Barrier*> barriers_;  // In the current pass.
};

}  // namespace iron::metal_host
