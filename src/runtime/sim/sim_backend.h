#pragma once

#include "runtime/backend.h"

namespace iron::device {

DeviceInfo describe_sim(int ordinal, const CodeStore& store);
std::shared_ptr<Backend> open_sim(int ordinal, std::shared_ptr<const CodeStore> store);

struct GroupSample {
  std::uint64_t groups;
  double seconds_for_each;
};

/// Have `sim` run only the first and last groups of each grid, until its checks are next set
///
/// A GPU may run any groups before the rest, so what is found in these is real.
void sample_groups(Backend& sim, GroupSample sample);

}  // namespace iron::device
