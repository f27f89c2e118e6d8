// It is part of the records' format, so what reads them has it too.
#include <iron/tune/space.h>

#include <algorithm>

namespace iron::tune {

std::string candidate_id(const Candidate& candidate) {
  std::vector<Constants::Entry> entries = candidate.entries();
  std::ranges::sort(entries, {}, &Constants::Entry::first);
  std::string id;
  for (const auto& [name, value] : entries)
    id.append(id.empty() ? "" : ",").append(name).append("=").append(value.to_string());
  return id;
}

}  // namespace iron::tune
