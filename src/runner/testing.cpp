#include "runner/testing.h"

#include <algorithm>

#include "support/errors.h"
#include "support/numbers.h"

namespace iron::runner {

detail::SetupData test_setup(const KernelTest& test, DType dtype) {
  detail::SetupData setup = test.setup(dtype).data();
  if (std::ranges::none_of(setup.expected,
                           [](const BufferSource& buffer) { return buffer.size() > 0; })) {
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

events::Test run_test(Workload& workload, const events::Subject& subject) {
  workload.allocate();
  workload.launch();
  workload.backend().synchronize({});

  double max_error = 0;
  std::vector<std::string> mismatches;
  for (const BufferSource& expected : workload.setup().expected) {
    std::vector<std::byte> got(expected.size_bytes());
    std::vector<std::byte> want(expected.size_bytes());
    workload.buffer(expected.name()).read(got);
    expected.copy_to(want);
    const DType dtype = expected.dtype();
    const auto found = measure::compare(got, want, dtype,
                                        workload.setup().tolerance.value_or(measure::Tolerance()));
    max_error = std::max(max_error, found.max_error);
    if (found.differing == 0) continue;

    const std::uint64_t wrong = read_element(got, dtype, found.worst);
    const std::uint64_t right = read_element(want, dtype, found.worst);
    measure::poison(want, dtype);
    const bool unwritten = dtype != boolean && wrong == read_element(want, dtype, found.worst);
    mismatches.push_back(formatted(
        "{} of {} elements differ; the worst is {}[{}]: got {}{}, want {}", found.differing,
        expected.size(), expected.name(), found.worst, number_text(dtype, wrong),
        unwritten ? " (perhaps never written)" : "", number_text(dtype, right)));
  }
  return {subject, mismatches.empty(), max_error, join(mismatches, "\n")};
}

}  // namespace iron::runner
