// The tests and benches of a project.
#pragma once

#include <iron/error.h>
#include <iron/registry.h>

#include <optional>
#include <string>
#include <vector>

#include "harness/setup/scoped_value.h"
#include "requests/parts.h"

namespace iron::runner {

/// One test, or one bench, at one dtype
struct Job {
  std::string name;
  DType dtype;
  const KernelTest* test = nullptr;
  const KernelBench* bench = nullptr;
  SourceLine line = {};  ///< Where it was registered

  // Under `--against`, benches of one name are paired by shape. `bench` is null if this checkout
  // has none.
  std::vector<const KernelBench*> earlier = {};    ///< Those of its name in the other checkout
  std::vector<const KernelBench*> namesakes = {};  ///< Those in this one, itself among them
};

class NothingSelected : public Error {
 public:
  explicit NothingSelected(const std::string& reason) : Error(Kind::usage, reason) {}
};

/// Return the selected tests, in the same order in every process, or throw `NothingSelected`
std::vector<Job> select_tests(const requests::Selection& selection);

/// Do the same for benches. Call it once if there is another checkout, since it loads that.
std::vector<Job> select_benches(const requests::Selection& selection,
                                const std::optional<requests::OtherCheckout>& against = {});

/// Return every test, or every bench, whatever was selected
std::vector<Job> all_tests();
std::vector<Job> all_benches();

/// Set what `current_device`, `run_seed` and the default `KernelTest::tolerance` return
void set_job_context(const DeviceInfo& device, double default_tolerance, std::uint64_t seed);

/// Have `current_device` return this one for as long as the result lasts
[[nodiscard]] ScopedValue<std::optional<DeviceInfo>> set_up_for(const DeviceInfo& device);

/// Return the `--seed` of this run
std::uint64_t run_seed();

}  // namespace iron::runner
