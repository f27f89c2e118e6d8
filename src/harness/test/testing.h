// Running one test.
#pragma once

#include <iron/registry.h>

#include "harness/job/verdict.h"
#include "harness/setup/draws.h"
#include "harness/test/weak_check.h"
#include "harness/workload/workload.h"
#include "measure/records/records.h"

namespace iron::runner {

/// The shape of a property test's results
inline constexpr std::string_view drawn_shape = "drawn";

/// Return what a test asks for, with its tolerance settled. Throws an `Error` if it can check
/// nothing.
detail::SetupData test_setup(const KernelTest& test, DType dtype, Draws& draws);

/// Launch a compiled test, and compare its buffers with what it expects. No finding is sent yet.
Verdict run_test(Workload& workload, const events::Subject& subject,
                 WeakCheck* weak_check = nullptr);

}  // namespace iron::runner
