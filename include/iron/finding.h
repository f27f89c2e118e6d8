// What the simulator's checker reports.
#pragma once

#include <iron/detail/api.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace iron {

/// A kind of finding, or one of the finer classes within a kind. Either can be allowed.
enum class FindingKind : std::uint8_t {
  out_of_bounds,
  data_race,
  uninitialized_read,
  barrier_divergence,
  inactive_lane,
  misaligned,
  limit,
  index_overflow,
  deadlock,
  undefined_result,
  fast_math,
  api_misuse,

  // The classes.
  member_overrun,
  dangling_pointer,
  same_value_race,
  simdgroup_race,
  missing_coherent,
  returned_before_barrier,
  threadgroup_length,
  nan_test,
  missing_barrier,
  host_race,
  not_resident,
  freed_in_use,
};

/// Return the kind that a class belongs to. A kind is its own.
IRON_API FindingKind general_kind(FindingKind kind);

/// Return the name of a kind, such as "data-race"
IRON_API std::string_view to_string(FindingKind kind);

/// Return the kind with this name, or throw an `Error` that lists the names
IRON_API FindingKind parse_finding_kind(std::string_view name);

/// A place in a kernel's source, and what happened there
struct Remark {
  std::string file;
  unsigned line = 0;
  unsigned column = 0;  ///< 0 if it is not known
  std::string message;
  std::string source;  ///< The text of the line, if the file could be read
};

/// One fault in a kernel, however many threads ran into it
struct Finding {
  FindingKind kind;
  Remark remark;
  std::optional<Remark> other;  ///< The other side of a race
  std::vector<Remark> notes;
  std::uint64_t count = 1;
  std::optional<FindingKind> finer_class = {};
  std::string fingerprint = {};  ///< Names it in a baseline, and stays the same if its lines move
};

/// Return a finding as a compiler would show it, on several lines
IRON_API std::string to_string(const Finding& finding);

}  // namespace iron
