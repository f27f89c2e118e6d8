// The tuning file. docs/reference/formats.md describes it.
#pragma once

#include <map>
#include <mutex>

#include "runtime/tuning/tuning_data.h"
#include "support/files.h"

namespace iron::detail {

/// What a kernel is launched with, or a part of that
struct KernelLaunch {
  std::string kernel;  ///< Its entry name
  Constants constants = {};
  std::optional<Dim3> group = {};
};

/// What a setup made of a candidate, besides giving the kernel its own values
struct SetupEffects {
  Dim3 group;
  std::vector<std::string> derived;          ///< The `Constant`s that change with the candidate
  std::vector<KernelLaunch> followers = {};  ///< What changes with it in other kernels' launches
};

struct StoredWinner {
  TuningKey key;
  std::string device;  ///< Its kind
  std::string hardware;
  std::vector<std::size_t> shape = {};
  Constants config = {};
  bool is_default = false;
  double speedup = 1;
  Constants others = {};  ///< The kernel's other `Constant`s, with which the fingerprint was taken
  std::string fingerprint = {};
  std::string bench = {};
  std::optional<SetupEffects> effects = {};
};

/// Return how far apart two shapes are in volume, and then in the side that differs most
std::pair<double, double> distance(const std::vector<std::size_t>& a,
                                   const std::vector<std::size_t>& b);

/// Return a device's description, less its driver
std::string hardware_of(const DeviceInfo& device);

class WinnerList {
 public:
  WinnerList() = default;
  WinnerList(std::string_view text, std::string name);

  const std::vector<StoredWinner>& all() const { return winners_; }

  /// Return the one whose shape is nearest, or null. A key with no dtype matches any.
  const StoredWinner* nearest(const TuningKey& key, const DeviceInfo& device,
                              const std::vector<std::size_t>& shape,
                              std::optional<double> reach) const;

  /// Return a warning if the kernel has changed since this winner was found, or else ""
  std::string staleness(const StoredWinner& winner, const Kernel& kernel) const;

  /// Return a warning if a key's gains were all found on other hardware, or else ""
  std::string mismatch(const TuningKey& key, const DeviceInfo& device) const;

  std::string stale(const StoredWinner& winner, std::string_view reason) const;

 private:
  std::string name_;
  std::vector<StoredWinner> winners_;
  mutable std::mutex mutex_;
  mutable std::map<const StoredWinner*, bool> is_current_;
};

/// Give a winner the fingerprint that says it was found for this kernel
void take_fingerprint(StoredWinner& winner, const Kernel& kernel);

/// Return a file's winners, or none if there is no such file
Winners load_if_present(const Path& path);

/// Put these in the file. Of those with their key and hardware, they replace the ones at their
/// shapes, and any others that `is_replaced`. Returns whether one that stays disagrees.
bool replace_winners(const Path& path, const Path& lock, const std::vector<StoredWinner>& winners,
                     const std::function<bool(const StoredWinner&)>& is_replaced);

}  // namespace iron::detail
