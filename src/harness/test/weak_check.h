// Telling whether a test that passed could have failed.
#pragma once

#include <map>
#include <set>
#include <string>

#include "harness/workload/workload.h"

namespace iron::runner {

/// Return why matching these elements would show nothing, or "". Zeros may be what is wanted.
std::string weakness_of(std::string_view name, std::span<const std::byte> want, DType dtype,
                        const measure::Tolerance& tolerance);

/// Gathers the cases of one test. A property test's may be weak, as long as not all of them are.
class WeakCheck {
 public:
  /// Take a case that is about to run. Its buffers must be allocated.
  void add(const Workload& workload);

  /// Return why those cases prove nothing, or ""
  std::string problem() const;

 private:
  void add_result(const Workload& workload, const BufferSource& expected);

  bool has_result_ = false;
  std::string without_result_;
  std::map<std::string, std::string> weaknesses_;  // By buffer.
  std::set<std::string> checked_;                  // Those that some case tells from zeros.
};

}  // namespace iron::runner
