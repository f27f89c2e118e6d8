#include "harness/test/testing.h"

#include "harness/setup/tuning_context.h"
#include "harness/workload/transfer.h"
#include "support/errors.h"

namespace iron::runner {

detail::SetupData test_setup(const KernelTest& test, DType dtype, Draws& draws) {
  const auto tunings = ensure_tuning_scope(dtype);
  detail::SetupData setup = detail::Access::data(draws.set_up(test, dtype));
  draws.check_all_used();
  if (setup.expected.empty() && !setup.allows_weak_check) {
    throw usage_error("this test expects nothing, so it could never fail: add .expected(...)");
  }
  for (const BufferSource& expected : setup.expected) {
    const BufferSource* input = detail::find_buffer(setup.buffers, expected.name());
    if (input == nullptr ||
        (input->size() == expected.size() && input->dtype() == expected.dtype()))
      continue;
    throw usage_error("'{}' goes in as {} {} elements, and is expected as {} {}", expected.name(),
                      input->size(), to_string(input->dtype()), expected.size(),
                      to_string(expected.dtype()));
  }
  if (!setup.tolerance) setup.tolerance = {test.tolerance(dtype)};
  measure::check_tolerance(*setup.tolerance);
  return setup;
}

Verdict run_test(Workload& workload, const events::Subject& subject, WeakCheck* weak_check) {
  workload.allocate();
  workload.warn_of_unbound({});
  if (weak_check != nullptr) weak_check->add(workload);
  workload.launch();
  Verdict verdict(subject);
  verdict.take_findings(workload.backend());
  workload.backend().synchronize({});

  for (const BufferSource& expected : workload.setup().expected) {
    std::vector<std::byte> want(expected.size_bytes());
    expected.copy_to(want);
    const HostBytes got(workload.buffer(expected.name()), workload.backend().info());
    verdict.compare(expected.name(), got.get(), want, expected.dtype(),
                    workload.setup().tolerance.value_or(measure::Tolerance()));
  }
  return verdict;
}

}  // namespace iron::runner
