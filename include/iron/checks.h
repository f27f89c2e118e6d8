#pragma once

#include <iron/finding.h>

#include <cstdint>
#include <string>
#include <vector>

namespace iron {

/// How `sim` schedules and checks launches. Each builder call returns a copy.
///
/// ```cpp
/// Device::open("sim").set_checks(Checks().seed(7).allow(FindingKind::misaligned));
/// ```
class IRON_API Checks {
 public:
  /// Pick a schedule. 0, the default, runs groups and threads in order.
  [[nodiscard]] Checks seed(std::uint64_t seed) const;

  /// Leave one more kind of finding unreported
  [[nodiscard]] Checks allow(FindingKind kind) const;

  /// Leave the findings in a baseline file unreported. Throws an `Error` if it cannot be read.
  [[nodiscard]] Checks baseline(const std::string& file) const;

  /// Stop a launch once one of its groups has run for this long. The default is 20 seconds.
  ///
  /// This also holds for `.metal` kernels on `cpu`.
  [[nodiscard]] Checks timeout(double seconds) const;

  std::uint64_t seed() const { return seed_; }
  const std::vector<FindingKind>& allowed() const { return allowed_; }
  const std::vector<std::string>& known_fingerprints() const { return known_; }
  double timeout() const { return seconds_; }

 private:
  std::uint64_t seed_ = 0;
  std::vector<FindingKind> allowed_;
  std::vector<std::string> known_;
  double seconds_ = 20;
};

}  // namespace iron
