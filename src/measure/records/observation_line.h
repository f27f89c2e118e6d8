// A short cut between observations and text, since a stream can hold millions of them.
#pragma once

#include "measure/records/records.h"

namespace iron::events {

/// Return what the general writer would, or nothing if some text needs escaping
std::optional<std::string> write_plain_observation(const Observation& observation);

/// Read a line laid out as that one writes it. For any other, return nothing.
std::optional<Observation> read_plain_observation(std::string_view line);

/// The fields of an observation, for both the general code and the short cut
template <class Fields, class Record>
void list_observation(Fields& f, Record& r) {
  // clang-format off
  f("name", r.subject.name)("dtype", r.subject.dtype)("device", r.subject.device)
   ("shape", r.subject.shape)("implementation", r.implementation)("phase", r.phase)
   ("dataset", r.dataset)("repetition", r.repetition)("block", r.block)("position", r.position)
   ("iterations", r.iterations)("time_us", r.time_us)("valid", r.valid)("reason", r.reason)
   ("clock_mhz", r.clock_mhz);
  // clang-format on
}

}  // namespace iron::events
