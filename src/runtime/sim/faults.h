// Counting faults while a launch runs, and turning them into findings afterwards.
#pragma once

#include <iron/finding.h>

#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/sim/host_kernel.h"
#include "runtime/sim/image.h"

namespace iron::device::sim {

struct Remarked {
  std::uint32_t site;
  std::string message;
};

struct Fault {
  FindingKind kind;  ///< Its class, if it has one
  std::uint32_t
      subject;  ///< A region or a variable. Faults on one line fold only if this is equal.
  Remarked remark;
  std::optional<Remarked> other = {};
  std::vector<Remarked> notes = {};
  std::uint64_t rank = 0;  ///< Of the first group that had it
  std::uint64_t count = 1;
};

/// One worker's faults, in the order that they first happened
class Faults {
 public:
  void begin_group(std::uint64_t rank) { rank_ = rank; }

  /// Count a fault. Only for the first of its kind does `describe` get a `Fault` to fill in.
  template <class Describe>
  void add(FindingKind kind, std::uint32_t subject, std::uint32_t site, std::uint32_t other_site,
           const Describe& describe) {
    const std::uint64_t key =
        (((((std::uint64_t{subject} << 16) | site) << 16) | other_site) << 5) |
        static_cast<unsigned>(kind);
    const auto [place, is_new] = places_.try_emplace(key, faults_.size());
    if (!is_new) {
      ++faults_[place->second].count;
      return;
    }
    describe(faults_.emplace_back(
        Fault{.kind = kind, .subject = subject, .remark = {site, {}}, .rank = rank_}));
  }

  const std::vector<Fault>& all() const { return faults_; }

 private:
  std::uint64_t rank_ = 0;
  std::vector<Fault> faults_;
  std::unordered_map<std::uint64_t, std::size_t> places_;
};

/// Put all the workers' faults in order, drop those that are allowed, and fold repeats
std::vector<Finding> findings_of(std::vector<Fault> faults, std::span<const host::Site> sites,
                                 const CodeStore& store, const Options& options);

}  // namespace iron::device::sim
