// The words of each finding.
#pragma once

#include "runtime/sim/faults.h"
#include "runtime/sim/launch.h"
#include "runtime/sim/source_lines.h"

namespace iron::device::sim {

/// One thread's access
struct Event {
  std::uint64_t group;
  std::uint32_t thread;
  std::uint32_t site;
  unsigned uses;
};

/// Some bytes, counted from the start of a region
struct Extent {
  std::size_t region;
  std::int64_t offset;
  std::uint64_t bytes;
};

/// Where an undefined value came to matter
struct Consequence {
  std::uint32_t site;
  const char* what;  ///< "decides this branch"
};

class Reporter {
 public:
  explicit Reporter(const Launch& launch) : launch_(&launch), lines_(*launch.image().store) {}

  Faults& faults() { return faults_; }

  void wild_access(const Event& event, std::uint64_t pointer);
  void out_of_bounds(const Event& event, const Extent& extent, std::uint64_t region_bytes);
  void wrapped_index(const Event& event, const Extent& extent, std::uint32_t product_site);
  void write_to_table(const Event& event, const Extent& extent);
  void texel_outside(const Event& event, std::size_t region, const host::Triple& texel);
  void index_outside(const Event& event, std::int64_t index, std::uint64_t length);
  void misaligned(const Event& event, const Extent& extent, unsigned alignment);
  void race(FindingKind kind, const Event& later, const Event& earlier, const Extent& extent,
            Space space);

  void race_with_atomic_read(const Event& write, const Extent& extent);

  void unwritten_read(const Event& event, const Extent& extent,
                      std::optional<Consequence> consequence);
  void unassigned_variable(const Event& event, std::uint32_t variable, const char* what);
  void unspecified_result(const Event& event, host::Unspecified reason,
                          std::optional<Consequence> consequence);
  void inactive_source(const Event& event, std::uint32_t lane,
                       std::optional<Consequence> consequence);
  void incomplete_simd_group(const Event& event, std::uint32_t active_lanes);

  /// `elsewhere` is where the absent thread waits, unless it has returned
  void divergent_barrier(const Event& event, bool is_simd, std::uint32_t absent_thread,
                         std::optional<std::uint32_t> elsewhere);

 private:
  std::string who(const Event& event) const { return launch_->name_of(event.group, event.thread); }
  std::string region_name(std::size_t region);
  bool is_array(std::size_t region) const;
  std::string length(std::size_t region, std::uint64_t bytes) const;
  std::string element(const Extent& extent);

  const Launch* launch_;
  Faults faults_;
  SourceLines lines_;
};

}  // namespace iron::device::sim
